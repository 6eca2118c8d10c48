"""Mapping a rig's bones, and giving it empties to key."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene
from mathutils import Matrix

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.rig.figure import FEET, JOINTS
from ...lmaik_core.rig.skeleton import ROLES, BoneMap
from ...lmaik_core.shot import POLES
from ..blender.actions import active_action, play_instead
from ..blender.groups import put
from ..blender.objects import is_linked, link_beside, require_editable
from ..blender.transforms import still_world, to_blender
from ..rigs.character import Character, read_character
from ..rigs.poses import current_motion
from ..rigs.settings import settings_of
from .targets import label, stance

# A shape and a size, in leg lengths, by the last word of a target's name.
_LOOKS: dict[str, Any] = {
    "hand": ("SPHERE", 0.09),
    "foot": ("CUBE", 0.08),
    "hips": ("SPHERE", 0.26),
    "chest": ("CUBE", 0.15),
    "head": ("SPHERE", 0.16),
    "at": ("PLAIN_AXES", 0.1),
    "elbow": ("CONE", 0.04),
    "knee": ("CONE", 0.04),
}


def map_rig(context: Context, rig: Object, chosen: BoneMap) -> Character:
    """Store the bone of every role, finding those that `chosen` leaves out."""
    require_editable(rig)
    context.view_layer.update()
    character = read_character(rig, np.array(rig.matrix_world), chosen)
    bones = settings_of(rig).bones
    for role in ROLES:
        put(bones, role, character.body.bone_map.get(role, ""))
    return character


def add_empty(scene: Scene, rig: Object, character: Character, target: str) -> Object:
    empty = bpy.data.objects.new(label(target), None)
    shape, size = _LOOKS[target.rpartition("_")[2]]
    empty.empty_display_type, empty.empty_display_size = shape, size * character.body.leg_length
    empty.show_in_front = empty.show_name = True
    start_afresh(rig, character, target, empty)
    link_beside(scene, rig, empty)
    put(settings_of(rig), target, empty)
    return empty


def start_afresh(rig: Object, character: Character, target: str, empty: Object) -> None:
    """Put an empty that has no keys on its joint, free."""
    hang(empty, rig)
    place = to_blender(_starting_place(rig, character, target))
    empty.matrix_basis = Matrix.LocRotScale(place.tolist(), None, empty.scale[:])
    settings_of(empty).put_at = stance(empty)


def hang(empty: Object, rig: Object) -> None:
    """Let the character carry an empty whose location is in the world. One that is animated would drag it away."""
    world = still_world(rig)
    empty.parent, empty.parent_type = None if world is None else rig, "OBJECT"
    if world is not None:
        empty.matrix_parent_inverse = world.inverted_safe()
    settings_of(empty).waits_to_hang = world is None


def hang_waiting(rig: Object, empties: Iterable[Object], undo: ExitStack) -> None:
    """A clip that moved the rig's object does so no longer once the take has replaced it."""
    for empty in empties:
        if settings_of(empty).waits_to_hang and empty.parent is None and not is_linked(empty):
            undo.callback(setattr, settings_of(empty), "waits_to_hang", True)
            undo.callback(setattr, empty, "parent", None)
            hang(empty, rig)


def own_copy(scene: Scene, rig: Object, block: Any) -> Any:
    """A copy of an action, an empty or a route for this rig alone. An object gets keys and a shape of its own."""
    copy = block.copy()
    if copy.override_library:
        copy = copy.make_local()
    if isinstance(copy, Object):
        if copy.type == "CURVE":
            copy.data = copy.data.copy()
        if keys := active_action(copy):
            play_instead(copy.animation_data, keys.copy())
        link_beside(scene, rig, copy)
    return copy


def make_editable(scene: Scene, rig: Object, empty: Object) -> Object:
    """The empty of a linked character, or a copy of it if it has no override."""
    if empty.library:
        return own_copy(scene, rig, empty)
    if is_linked(empty):
        empty.override_library.is_system_override = False
    return empty


def joint_of(target: str) -> int:
    """The joint that a target is at, or that it directs."""
    role = target.replace("elbow", "forearm").replace("knee", "shin") if target in POLES else target
    return JOINTS.index("head" if target == "look_at" else role)


def _starting_place(rig: Object, character: Character, target: str) -> Array:
    """On its joint as the rig is posed now; or, for a direction, where the rest pose has it relative to that joint."""
    body, motion, joint = character.body, current_motion(rig, character), joint_of(target)
    hips = body.bones.index(body.skeleton.names.index(body.bone_map["hips"]))
    joints = body.joints(motion)[0]
    joints[FEET, 1] = joints[FEET, 1].min()  # keyed where an imported stride left it, a foot would hang in the air
    return joints[joint] + motion.turns[0, hips] @ (body.rest_position(target) - body.rest[joint])
