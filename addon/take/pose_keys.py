"""Pose keys. They are an ordinary action with a key for every bone on each of their frames, which no rig plays."""

from math import ceil

import numpy as np
from bpy.types import Action, FCurve, Object

from ...lmaik_core.edit.spread import REACH_SECONDS, spread
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from ..scene.actions import action_bag, by_channel, clip_curves, curve_bag, new_action, new_curve, read_keys
from ..scene.character import bone_path
from ..scene.quiet import put
from ..scene.ranges import pose_frames
from ..scene.rigs import active_take, settings_of
from ..scene.transforms import rotation_property, sample
from .local_pose import Layout
from .offsets import by_path

_SAME = 1e-4  # of a channel


def key_pose(rig: Object, frame: int) -> None:
    bag = action_bag(rig, _own_copy(rig))
    fcurves = by_channel(bag.fcurves)
    for bone in rig.pose.bones:
        for name in ("location", rotation_property(bone), "scale"):
            for index, value in enumerate(getattr(bone, name)):
                channel = (bone_path(bone.name) + name, index)
                (fcurves.get(channel) or new_curve(bag, channel, bone.name)).keyframe_points.insert(frame, value)


def remove_pose(rig: Object, frame: int) -> None:
    if frame not in pose_frames(rig):
        raise LmaikError(f"Frame {frame} has no pose key")
    for fcurve in clip_curves(rig, _own_copy(rig)):
        for point in reversed([point for point in fcurve.keyframe_points if abs(point.co.x - frame) <= 0.5]):
            fcurve.keyframe_points.remove(point)


def key_other_bones(rig: Object, layout: Layout, fps: float) -> None:
    """Fingers, props and tails get ordinary keys in the take, where the poses have them otherwise than it does."""
    frames, bag = np.array(pose_frames(rig)), curve_bag(rig)
    posed, own = by_channel(clip_curves(rig, settings_of(rig).poses)), by_channel(bag.fcurves)
    bones = {bone_path(name): name for name in rig.pose.bones.keys() if name not in {*layout.keyed, *layout.quiet}}  # noqa: SIM118
    for path, indices in by_path(posed).items():
        if (bone := bones.get(path.rpartition(".")[0] + ".")) is None:
            continue
        wanted = np.array([sample(posed[path, index], frames) for index in indices])
        now = [
            sample(own[path, index], frames) if (path, index) in own else [rig.path_resolve(path)[index]] * len(frames)  # type: ignore[index]
            for index in indices
        ]
        if path.endswith("quaternion"):  # the short way round
            wanted *= np.copysign(1, (wanted * now).sum(axis=0))
        for index, values in zip(indices, wanted, strict=True) if abs(wanted - now).max() > _SAME else ():
            _pass_through(own.get((path, index)) or new_curve(bag, (path, index), bone), frames, values, fps)


def _pass_through(fcurve: FCurve, frames: Array, values: Array, fps: float) -> None:
    """The keys nearby go part of the way along, or a curve with one on every frame would jump for a single frame."""
    reach = ceil(REACH_SECONDS * fps)
    around = np.arange(frames[0] - reach, frames[-1] + reach + 1)
    is_posed, changes = np.isin(around, frames), np.zeros(len(around))
    changes[is_posed] = values - sample(fcurve, frames)
    shifts = np.interp(read_keys(fcurve)[:, 0], around, spread(changes, is_posed, fps), left=0, right=0)
    for point, shift in zip(fcurve.keyframe_points, shifts.tolist(), strict=True):
        point.co_ui.y += shift
    for frame, value in zip(frames.tolist(), values.tolist(), strict=True):
        fcurve.keyframe_points.insert(frame, value)


def _own_copy(rig: Object) -> Action:
    """The pose keys in an action that no other take or character shares."""
    settings, take = settings_of(rig), active_take(rig)
    old = settings.poses
    if old is None:
        new = new_action(f"{take.name} Poses", rig)
    elif old.library or old.users > 1 + (take.stored.poses == old):
        new = old.copy()
    else:
        return old
    put(settings, "poses", new)
    put(take.stored, "poses", new)
    return new
