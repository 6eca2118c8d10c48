"""Set Up: mapping a rig's bones and giving it empties to key."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Context, Object, Scene

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.rig.figure import FEET, JOINTS
from ...lmaik_core.rig.skeleton import ROLES, BoneMap
from ...lmaik_core.shot import EFFECTORS, POLES
from .character import Character, read_character, stored_map
from .poses import current_motion
from .rigs import armatures, empties_of, forget_armatures, in_scene, require_editable, settings_of
from .transforms import to_blender

# A shape and a size, in leg lengths, by the last word of a target's name.
_LOOKS: dict[str, Any] = {
    "hand": ("SPHERE", 0.09),
    "foot": ("CUBE", 0.08),
    "hips": ("SPHERE", 0.26),
    "at": ("PLAIN_AXES", 0.1),
    "elbow": ("CONE", 0.04),
    "knee": ("CONE", 0.04),
}


def label(target: str) -> str:
    return target.replace("_", " ").title()


def set_up(context: Context, rig: Object) -> None:
    """Keeps the mapping and the empties that the rig already has. A copy of a rig gets copies of the empties."""
    scene = context.scene
    empties = empties_of(rig, scene)
    # Before the first Set Up, a blank role is one that the animator has left for it to find.
    character = map_rig(context, rig, {role: name for role, name in stored_map(rig).items() if name or empties})
    forget_armatures()
    others = [other for other in armatures() if other != rig and in_scene(other, scene)]
    shared = {empty for other in others for empty in empties_of(other, scene).values()}
    for target, empty in empties.items():
        if empty in shared:
            setattr(settings_of(rig), target, _own_copy(empty, _collection(scene, rig)))
    for target in EFFECTORS:
        if target not in empties:
            add_empty(context, rig, character, target)


def map_rig(context: Context, rig: Object, chosen: BoneMap) -> Character:
    """Store the bone of every role, finding those that `chosen` leaves out."""
    require_editable(rig)
    context.view_layer.update()
    character = read_character(rig, np.array(rig.matrix_world), chosen)
    bones = settings_of(rig).bones
    for role in ROLES:
        setattr(bones, role, character.body.bone_map.get(role, ""))
    return character


def add_empty(context: Context, rig: Object, character: Character, target: str) -> Object:
    empty = bpy.data.objects.new(label(target), None)
    shape, size = _LOOKS[target.rpartition("_")[2]]
    empty.empty_display_type, empty.empty_display_size = shape, size * character.body.leg_length
    empty.show_in_front = empty.show_name = True
    empty.location = to_blender(_starting_place(rig, character, target)).tolist()
    _collection(context.scene, rig).objects.link(empty)
    setattr(settings_of(rig), target, empty)
    return empty


def _starting_place(rig: Object, character: Character, target: str) -> Array:
    """On its joint as the rig is posed now; or, for a direction, where the rest pose has it relative to that joint."""
    body, motion = character.body, current_motion(rig, character)
    role = target.replace("elbow", "forearm").replace("knee", "shin") if target in POLES else target
    joint = JOINTS.index("head" if target == "look_at" else role)
    hips = body.bones.index(body.skeleton.names.index(body.bone_map["hips"]))
    joints = body.joints(motion)[0]
    joints[FEET, 1] = joints[FEET, 1].min()  # keyed where an imported stride left it, a foot would hang in the air
    return joints[joint] + motion.turns[0, hips] @ (body.rest_position(target) - body.rest[joint])


def _collection(scene: Scene, rig: Object) -> Collection:
    """Where the rig's other empties are, or a new collection for them."""
    name = f"{rig.name} Targets"
    if name in scene.collection.children:
        return scene.collection.children[name]
    collection = bpy.data.collections.new(name)
    scene.collection.children.link(collection)
    return collection


def _own_copy(empty: Object, collection: Collection) -> Object:
    copy = empty.copy()
    if copy.animation_data and copy.animation_data.action:
        copy.animation_data.action = copy.animation_data.action.copy()
    collection.objects.link(copy)
    return copy
