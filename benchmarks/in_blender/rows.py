"""The comparisons that are timed in Blender."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import bpy
import numpy as np
from bl_ext.user_default.lmaik.addon.takes.record import Record

from ..timing import LENGTHS, Feature, Rows, at_most, faster, scaling, side_by_side, timed
from .scenes import key_stroll, mannequin, move_a_key, ops, plain_ik, rebake, skinned_rigify


def against_ik() -> Rows:
    for frames, repeats, factor in zip(LENGTHS, (20, 3), (4, 20), strict=True):
        rig = key_stroll(mannequin(), frames)
        ours, theirs = side_by_side(partial(rebake, rig), plain_ik(rig), repeats=repeats)
        yield faster(f"Bake, {frames:,} frames", ours, "Four IK constraints and `nla.bake`", theirs, factor)


def _live_edit(frames: int) -> tuple[Any, Callable[[], None]]:
    """A live take in a scene of its own, so that Live looks at no other, and a function that edits one of its keys."""
    scene = bpy.context.window.scene = bpy.data.scenes.new("Live")
    ops.lmaik.add_mannequin()
    rig = key_stroll(bpy.context.object, frames)
    rig.lmaik.vertical = 0.6  # the same for both lengths, as a crouch costs more
    ops.lmaik.bake()
    rig.lmaik.live = True

    def edit() -> None:
        before = Record(rig.lmaik.action).digest
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            move_a_key(rig)
        assert Record(rig.lmaik.action).digest != before

    return rig, edit


def _played_joints(rig: Any) -> Any:
    joints = np.empty((rig.lmaik.frame_end, len(rig.pose.bones) * 3), np.float32)
    for frame, row in enumerate(joints, start=1):
        bpy.context.scene.frame_set(frame)
        rig.pose.bones.foreach_get("tail", row)
    return joints.reshape(-1, 3)


def live() -> Rows:
    bpy.ops.wm.read_homefile(use_empty=True)
    (_, short), (rig, long) = map(_live_edit, LENGTHS)
    ours, theirs = side_by_side(long, short, repeats=40)
    spliced = _played_joints(rig)
    ops.lmaik.bake()
    millimetres = 1000 * float(np.linalg.norm(_played_joints(rig) - spliced, axis=1).max())
    row = at_most("Live after one key edit, 2,000 frames", ours, "The same at 50 frames", theirs, 3)
    result, target = f"{row.result}; {millimetres:.2f} mm from a full bake", f"{row.target}; within 1 mm"
    yield replace(row, result=result, target=target, met=row.met and millimetres < 1)


def long_bake() -> Rows:
    def short() -> Callable[[], None]:
        ops.lmaik.add_mannequin()
        return partial(rebake, key_stroll(bpy.context.object, 2_000))

    yield scaling("Bake, 20,000 frames", partial(rebake, key_stroll(mannequin(), 20_000)), short)


def first_bake() -> Rows:
    yield Feature("", "", timed(partial(rebake, key_stroll(mannequin(), 50))))


def first_import() -> Rows:
    key_stroll(mannequin(), 50)
    yield Feature("", "", timed(partial(import_module, "torch")))


def against_fbx() -> Rows:
    rig = key_stroll(skinned_rigify(), 500)
    rebake(rig)
    bpy.context.scene.frame_end = 500
    with tempfile.TemporaryDirectory() as folder:
        stock = partial(
            ops.export_scene.fbx,
            filepath=f"{folder}/stock.fbx",
            object_types={"ARMATURE", "MESH"},
            use_armature_deform_only=True,
            add_leaf_bones=False,
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=False,
            bake_anim_simplify_factor=0,
        )
        ours, theirs = side_by_side(partial(ops.lmaik.export, filepath=f"{folder}/take.fbx"), stock, repeats=2)
    yield faster("Export of Rigify, 500 frames", ours, "Blender's FBX export of its deforming bones", theirs, 2)


BENCHMARKS: dict[str, Callable[[], Rows]] = {
    "bake": against_ik,
    "live": live,
    "first-bake": first_bake,
    "first-import": first_import,
    "export": against_fbx,
    "long": long_bake,
}
