"""Whether ten times the poses, takes, moves, props or characters cost about ten times as long."""

import tempfile
from functools import partial
from typing import Any

import bpy
import numpy as np
from bl_ext.user_default.lmaik.addon.blender.actions import all_curves
from bl_ext.user_default.lmaik.addon.blender.curves import read_keys

from ..timing import Rows, at_most, typical
from .scenes import carry_a_box, key_stroll, mannequin, ops, rebake

_CARRY_FRAMES = 140
_POSE_FRAMES = 5  # from one pose to the next
_MOVES, _MOVE_FRAMES = ("punch", "kick", "nod", "jump"), 60


def _key_pose(count: int) -> float:
    rig = mannequin()
    rig.lmaik.live = False
    ops.lmaik.key_pose()
    frames = 1 + _POSE_FRAMES * np.arange(count)
    for fcurve in all_curves(rig.lmaik.poses):
        values = np.full(count, read_keys(fcurve)[0, 1])
        if "Proximal" in fcurve.data_path and fcurve.data_path.endswith("quaternion") and fcurve.array_index == 3:
            values += 0.3 * np.sin(frames)
        points: Any = fcurve.keyframe_points
        points.add(count - 1)
        points.foreach_set("co", np.column_stack([frames, values]).reshape(-1))
        fcurve.update()
    ops.lmaik.bake()
    bpy.context.scene.frame_set(3)
    return typical(ops.lmaik.key_pose)


def _export_all(count: int) -> float:
    key_stroll(mannequin(), 50)
    ops.lmaik.bake()
    for _ in range(count - 1):
        ops.lmaik.new_take(copy=True)
    with tempfile.TemporaryDirectory() as folder:
        return typical(partial(ops.lmaik.export, filepath=f"{folder}/all.glb", takes="ALL"))


def _bake_moves(count: int) -> float:
    rig = mannequin()
    rig.lmaik.live = False
    for number in range(count):
        ops.lmaik.add_move(name=_MOVES[number % len(_MOVES)], frame_start=1 + _MOVE_FRAMES * number)
    return typical(partial(rebake, rig))


def _bake_props(count: int) -> float:
    rig = mannequin()
    rig.lmaik.live = False
    for number in range(count):
        carry_a_box(rig, 1 + _CARRY_FRAMES * number, number)
    return typical(partial(rebake, rig))


def _bake_each(count: int) -> float:
    rigs = [key_stroll(mannequin(), 50)]
    while len(rigs) < count:
        ops.lmaik.add_mannequin()
        rigs.append(key_stroll(bpy.context.object, 50))
        rigs[-1].location.x = len(rigs)  # so that no cache takes it for another

    def bake() -> None:
        for rig in rigs:
            bpy.context.view_layer.objects.active = rig
            ops.lmaik.bake()

    bake()
    for rig in rigs:
        rig.lmaik.live = True
    return typical(bake)


def growth() -> Rows:
    _export_all(1)  # loads the networks and the exporter
    for what, seconds, count, things in (
        ("Key Pose among", _key_pose, 600, "poses that move fingers"),
        ("Export of", _export_all, 200, "takes"),
        ("Bake of", _bake_moves, 40, "moves"),
        ("Bake of", _bake_props, 20, "props that are fetched and put down"),
        ("Bake of each of", _bake_each, 10, "live characters"),
    ):
        yield at_most(f"{what} {count} {things}", seconds(count), f"{count // 10} of them", seconds(count // 10), 11)
