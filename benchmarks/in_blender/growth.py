"""Whether ten times the poses or takes cost about ten times as long."""

import tempfile
from functools import partial
from typing import Any

import bpy
import numpy as np
from bl_ext.user_default.lmaik.addon.blender.actions import all_curves
from bl_ext.user_default.lmaik.addon.blender.curves import read_keys

from ..timing import Rows, at_most, typical
from .scenes import key_stroll, mannequin, ops

_POSE_FRAMES = 5  # from one pose to the next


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


def growth() -> Rows:
    _export_all(1)  # loads the networks and the exporter
    yield at_most("Key Pose among 600 poses that move fingers", _key_pose(600), "60 poses", _key_pose(60), 12)
    yield at_most("Export of 200 takes", _export_all(200), "20 takes", _export_all(20), 12)
