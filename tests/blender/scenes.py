"""Building scenes as an animator would, and measuring them through Blender's own evaluation."""

import json
import os
import subprocess
from importlib import import_module

import bpy
import numpy as np
from humanoid import human
from mathutils import Matrix, Vector

EXTENSION = "bl_ext.user_default.lmaik"
EFFECTORS = ("left_hand", "right_hand", "left_foot", "right_foot")
LIMBS = [
    f"{side}_{part}" for side in ("left", "right") for part in ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
]
BODY = ["hips", "chest", "head", *LIMBS]
FRAMES = range(1, 51)
MM = 0.001


def module(name):
    return import_module(f"{EXTENSION}.{name}")


def record_of(action):
    return module("addon.takes.record").Record(action)


def reset():
    bpy.ops.wm.read_homefile(use_empty=True)


def in_another_blender(script, *arguments, **environment):
    """Run a script in the background, and return what it prints."""
    command = [*json.loads(os.environ["LMAIK_BLENDER"]), "--background", "--python-exit-code", "1", "--python", script]
    options = {"env": os.environ | environment, "stdout": subprocess.PIPE, "text": True, "timeout": 300, "check": True}
    return subprocess.run([*command, "--", *arguments], **options).stdout


def activate(obj):
    bpy.context.view_layer.objects.active = obj
    obj.select_set(True)
    return obj


def make_rig(bones=None, *, rename=str, transform=None, edit=None):
    """`transform` is applied to the bones themselves, and `edit` is called with each edit bone."""
    bones = bones or human()
    rig = bpy.data.objects.new("Hero", bpy.data.armatures.new("Hero"))
    bpy.context.scene.collection.objects.link(rig)
    activate(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    made = {name: rig.data.edit_bones.new(rename(name)) for name in bones}
    for name, (parent, head, tail) in bones.items():
        made[name].head, made[name].tail = ((transform or Matrix()) @ point for point in (head, tail))
        made[name].parent = made.get(parent)
    for bone in made.values() if edit else ():
        edit(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def add_empty(name="Prop", location=(0, 0, 0)):
    empty = bpy.data.objects.new(name, None)
    empty.location = location
    bpy.context.scene.collection.objects.link(empty)
    return empty


def add_route(*points):
    curve = bpy.data.curves.new("Route", "CURVE")
    curve.dimensions, line = "3D", curve.splines.new("POLY")
    line.points.add(len(points) - 1)
    line.points.foreach_set("co", [value for point in points for value in (*point, 1)])
    bpy.context.scene.collection.objects.link(route := bpy.data.objects.new("Route", curve))
    return route


def push_down(rig, start=1):
    """As the NLA Editor's button does, with the strip moved to begin on a frame."""
    data = rig.animation_data
    strip = data.nla_tracks.new().strips.new(data.action.name, start, data.action)
    data.action = None
    return strip


def key(holder, path, values):
    for frame, value in values.items():
        setattr(holder, path, value)
        holder.keyframe_insert(path, frame=frame)


def skin_of(rig):
    return next(child for child in rig.children if child.type == "MESH")


def rest_head(rig, role):
    return np.array(rig.matrix_world @ rig.data.bones[getattr(rig.lmaik.bones, role)].head_local)


def key_shot(rig):
    """Set up, and key a reach and a step that fit the rig. Returns {effector: {frame: world position}}."""
    activate(rig)
    bpy.ops.lmaik.setup()
    left_hip, right_hip = rest_head(rig, "left_thigh"), rest_head(rig, "right_thigh")
    feet = [rest_head(rig, foot) for foot in EFFECTORS[2:]]
    arm = 1.8 * np.linalg.norm(rest_head(rig, "left_forearm") - rest_head(rig, "left_upper_arm"))
    up, left = np.array([0, 0, 1]), (left_hip - right_hip) / np.linalg.norm(left_hip - right_hip)
    forward = np.cross(left, up)
    step = 0.3 * np.linalg.norm(left_hip - feet[0]) * forward
    shoulders = [rest_head(rig, f"{side}_upper_arm") for side in ("left", "right")]
    hang = [
        at + arm * (0.35 * out - 0.8 * up + 0.15 * forward) for at, out in zip(shoulders, (left, -left), strict=True)
    ]
    keys = {
        "left_hand": {1: hang[0], 50: hang[0] + step / 2},
        "right_hand": {1: hang[1], 25: shoulders[1] + arm * (0.7 * forward + 0.3 * up), 50: hang[1] + step / 2},
        "left_foot": {1: feet[0], 50: feet[0]},
        "right_foot": {1: feet[1], 12: feet[1], 32: feet[1] + step, 50: feet[1] + step},
    }
    set_keys(rig, keys)
    return keys


def set_keys(rig, keys):
    with module("addon.live.watch").suspended():
        for target, positions in keys.items():
            empty = getattr(rig.lmaik, target) or add_empty(target)
            setattr(rig.lmaik, target, empty)
            empty.animation_data_clear()
            key(empty, "location", positions)


def bake_same_shot(rig, keys, transform=None):
    activate(rig)
    bpy.ops.lmaik.setup()
    move = transform or Matrix()
    set_keys(rig, {name: {frame: move @ Vector(at) for frame, at in track.items()} for name, track in keys.items()})
    bpy.ops.lmaik.bake()
    undo = np.array(move.inverted())
    return heads(rig, BODY) @ undo[:3, :3].T + undo[:3, 3]


def walk_keys(distance=2.0, end=50):
    return {
        foot: {1: (x, 0.015, 0.08), end: (x, 0.015 - distance, 0.08)}
        for foot, x in zip(EFFECTORS[2:], (0.09, -0.09), strict=True)
    }


def matrices(rig, names=None, frames=FRAMES):
    """World matrices (frames, bones, 4, 4) of bones, given by name or by role."""
    names = [getattr(rig.lmaik.bones, name, name) for name in names] if names else rig.pose.bones.keys()
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        found.append([rig.matrix_world @ rig.pose.bones[name].matrix for name in names])
    return np.array(found)


def heads(rig, names=None, frames=FRAMES):
    return matrices(rig, names, frames)[..., :3, 3]


def turns(rig, names, frames=FRAMES):
    """World turns (frames, bones, 3, 3) from rest, which are what moves a skin."""
    rest = [rig.matrix_world @ rig.data.bones[getattr(rig.lmaik.bones, name, name)].matrix_local for name in names]
    return (matrices(rig, names, frames) @ np.linalg.inv(rest))[..., :3, :3]


def gap(a, b):
    return np.linalg.norm(np.subtract(a, b), axis=-1).max()


def degrees(a, b):
    return np.degrees(np.arccos(np.clip((np.einsum("...ij,...ij", a, b) - 1) / 2, -1, 1)))


def key_miss(rig, bones=None):
    """The furthest that a wrist or ankle is from its empty, on any frame where that has a key."""
    misses = []
    for effector, bone in zip(EFFECTORS, bones or EFFECTORS, strict=True):
        empty = getattr(rig.lmaik, effector)
        for frame in {point.co.x for curve in curves(empty).values() for point in curve.keyframe_points}:
            misses.append(gap(heads(rig, [bone], [frame])[0, 0], empty.matrix_world.translation))
    return max(misses)


def bake_and_miss(rig):
    activate(rig)
    assert bpy.ops.lmaik.bake() == {"FINISHED"}
    return key_miss(rig)


def action_curves(action):
    if action is None:
        return {}
    bags = (
        [bag for layer in action.layers for bag in layer.strips[0].channelbags]
        if bpy.app.version >= (4, 4)
        else [action]
    )
    return {(curve.data_path, curve.array_index): curve for bag in bags for curve in bag.fcurves}


def curves(obj):
    return action_curves(obj.animation_data and obj.animation_data.action)


def contents(action):
    return {
        channel: [point.co[:] for point in curve.keyframe_points] for channel, curve in action_curves(action).items()
    }


def keyed_bones(rig):
    return {path.split('"')[1] for path, _ in curves(rig) if path.startswith("pose")}


def play_action(obj, action):
    obj.animation_data_create().action = action
    if action and bpy.app.version >= (4, 4):
        obj.animation_data.action_slot = action.slots[0]


def add_clip(rig, name, amount=0.4):
    """An action that moves, turns and scales every bone, as an imported one may. It is left playing."""
    play_action(rig, None)
    for bone in rig.pose.bones:
        key(bone, "location", {1: (0, 0.1 * amount, 0), 20: (0.1 * amount, 0, 0)})
        key(bone, "rotation_quaternion", {1: (1, amount, 0, 0), 20: (1, 0, 0, amount)})
        key(bone, "scale", {1: [1 + 0.1 * amount] * 3})
    rig.animation_data.action.name = name
    bpy.context.scene.frame_set(1)
    return rig.animation_data.action


def walk_clip(rig, name="Walk", distance=2.0):
    """An ordinary action, with keyed fingers and a stretching head, on a rig that keeps no take."""
    activate(rig)
    bpy.ops.lmaik.setup()
    set_keys(rig, walk_keys(distance))
    bpy.ops.lmaik.bake()
    clip = rig.lmaik.action
    bpy.ops.lmaik.remove_take()
    clip.name = name
    play_action(rig, clip)
    finger = next(bone for bone in rig.pose.bones if bone.name.endswith("LeftHandIndex1"))
    key(finger, "rotation_quaternion", {1: (1, 0, 0, 0), 50: (1, 0.7, 0, 0)})
    key(rig.pose.bones[rig.lmaik.bones.head], "scale", {1: (1, 1, 1), 25: (1, 1.3, 1), 50: (1, 1, 1)})
    return clip


def reopen(folder):
    """Save and open the file again. Returns the active object, as every earlier reference is now stale."""
    path = str(folder / "saved.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.wm.open_mainfile(filepath=path)
    return bpy.context.view_layer.objects.active


def update():
    bpy.context.view_layer.update()


def select_only(*objects):
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    return activate(objects[0])


def take_contents(rig):
    """The baked curves of each take, by its name."""
    update()
    return {take.name: contents(take.action) for take in rig.lmaik.takes}


def bring_in(path, collection, how):
    """Append, link or override a collection of another file, as the File menu does. Returns its character."""
    before = set(bpy.context.scene.objects)
    importer = bpy.ops.wm.append if how == "append" else bpy.ops.wm.link
    importer(directory=f"{path}/Collection/", filename=collection, instance_collections=how == "override")
    update()
    if how == "override":
        bpy.ops.object.make_override_library()
        update()
    rig = next(obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE" and obj not in before)
    return select_only(rig)


def scene_state():
    """Everything that a failed operator must leave alone."""
    bpy.context.view_layer.update()
    objects = {
        obj.name: (
            np.array(obj.matrix_world).round(5).tolist(),
            obj.animation_data and obj.animation_data.action and obj.animation_data.action.name,
            obj.lmaik.action and obj.lmaik.action.name,
            obj.pose and [np.array(bone.matrix_basis).round(5).tolist() for bone in obj.pose.bones],
        )
        for obj in bpy.data.objects
    }
    actions = {action.name: (action.use_fake_user, action.users, contents(action)) for action in bpy.data.actions}
    return objects, actions, bpy.data.collections.keys(), bpy.context.scene.frame_current
