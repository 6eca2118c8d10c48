"""The armature that a clip was made for, in this file or from a BVH file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import MAX_FILE_BYTES
from ..blender.actions import active_action, all_curves, playing_strips
from ..blender.bones import bone_path, owner_path
from ..blender.groups import put
from ..blender.objects import armatures, is_present


def performer_of(rig: Object, action: Action) -> Object:
    """The armature that a clip was made for: the one with most of its bones, and of those one that plays it."""
    paths = {owner_path(fcurve.data_path) for fcurve in all_curves(action)}

    def fit(armature: Object) -> tuple[int, bool, bool]:
        plays = action in [active_action(armature), *(strip.action for strip in playing_strips(armature))]
        return sum(bone_path(name) in paths for name in armature.data.bones.keys()), plays, armature == rig  # noqa: SIM118

    performer = max([rig, *filter(is_present, armatures())], key=fit)
    if not fit(performer)[0]:
        raise LmaikError(f"'{action.name}' moves the bones of no armature in this file; choose a character's clip")
    return performer


@contextmanager
def imported_bvh(context: Context, path: Path) -> Iterator[tuple[Object, Action]]:
    """A file's armature and its clip. Blender's own importer reads it, and all that it adds is removed again."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise LmaikError(f"There is no file '{path}' that can be read")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise LmaikError(f"'{path.name}' is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    with path.open("rb") as file:
        if b"HIERARCHY" not in file.read(100).upper():
            raise LmaikError(f"'{path.name}' is not a BVH file")
    if "bvh" not in dir(bpy.ops.import_anim):
        raise LmaikError("Turn on the BioVision Motion Capture (BVH) add-on in the Preferences first")
    with _leaving_no_trace(context):
        try:
            bpy.ops.import_anim.bvh(filepath=str(path), use_fps_scale=True)
        except RuntimeError as error:
            raise LmaikError(f"Blender cannot read '{path.name}' as a BVH file") from error
        performer = context.view_layer.objects.active
        if not (action := performer and active_action(performer)):
            raise LmaikError(f"'{path.name}' has no frames")
        _stand_if_z_up(context, performer)
        yield performer, action


def _stand_if_z_up(context: Context, performer: Object) -> None:
    """The importer takes Y for up, so a file that Blender itself has exported arrives lying down."""
    heads: list[Any] = [bone.head_local[:] for bone in performer.data.bones]
    _, length, height = np.ptp(heads, axis=0)
    if length > 2 * height:
        performer.rotation_euler.x -= np.pi / 2
        context.view_layer.update()


@contextmanager
def _leaving_no_trace(context: Context) -> Iterator[None]:
    """In Object Mode with nothing selected. Afterwards new objects are gone, and all else is as it was."""

    def blocks() -> set[Any]:
        return {*bpy.data.objects, *bpy.data.armatures, *bpy.data.actions}

    layer, frame = context.view_layer, context.scene.frame_current
    before, selected, active, folder = (
        blocks(),
        context.selected_objects,
        layer.objects.active,
        layer.active_layer_collection,
    )
    mode = active.mode if active else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    layer.objects.active, layer.active_layer_collection = None, layer.layer_collection
    try:
        yield
    finally:
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        bpy.data.batch_remove(blocks() - before)
        put(context.scene, "frame_current", frame)
        layer.objects.active, layer.active_layer_collection = active, folder
        for obj in selected:
            obj.select_set(True)
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)
