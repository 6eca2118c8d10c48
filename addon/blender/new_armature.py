"""Making an armature object from a skeleton."""

from typing import Literal

import bpy
from bpy.types import Context, Object

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.rig.skeleton import Skeleton
from .objects import select_only


def _set_mode(context: Context, rig: Object, mode: Literal["EDIT", "OBJECT"]) -> None:
    with context.temp_override(active_object=rig):  # its scene need not be the one in the window
        bpy.ops.object.mode_set(mode=mode)


def add_armature(context: Context, name: str, skeleton: Skeleton, z_axes: Array) -> Object:
    """A new armature at the origin, left active. The skeleton is in the armature's axes; `z_axes` roll its bones."""
    armature = bpy.data.armatures.new(name)
    rig = bpy.data.objects.new(name, armature)
    collection = context.collection
    # Edit Mode needs an object that is visible, and a linked collection takes none.
    if collection.library or collection.override_library or not context.view_layer.active_layer_collection.is_visible:
        collection = context.scene.collection
    collection.objects.link(rig)
    context.view_layer.update()
    select_only(context, rig)
    _set_mode(context, rig, "EDIT")
    bones = [armature.edit_bones.new(bone_name) for bone_name in skeleton.names]
    for bone, parent, head, tail, z in zip(
        bones, skeleton.parents, skeleton.heads, skeleton.tails, z_axes, strict=True
    ):
        bone.head, bone.tail = head, tail
        bone.parent = bones[parent] if parent >= 0 else None
        bone.align_roll(z)
    _set_mode(context, rig, "OBJECT")
    return rig
