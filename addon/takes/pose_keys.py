"""Pose keys. They are an ordinary action with a key for every bone on each of their frames, which no rig plays."""

import numpy as np
from bpy.types import Action, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from ..blender.actions import Channel, action_bag, by_channel, clip_curves, copy_clip, new_action, new_curve
from ..blender.bones import bone_path
from ..blender.curves import read_keys
from ..blender.frames import by_frame
from ..blender.groups import put
from ..blender.values import Values
from ..rigs.settings import settings_of
from .layers import pose_under_layers, take_frame
from .ownership import is_shared, set_aside
from .settings import active_take


def pose_times(rig: Object, poses: Action | None) -> Array:
    """Of every key of a bone, in order."""
    bones = (fcurve for fcurve in clip_curves(rig, poses) if fcurve.data_path.startswith("pose.")) if poses else ()
    distinct = {read_keys(fcurve)[:, 0].tobytes() for fcurve in bones}
    return np.unique(np.frombuffer(b"".join(distinct), np.float32)).astype(float)


def pose_frames(rig: Object) -> list[int]:
    return list(by_frame(pose_times(rig, settings_of(rig).poses).tolist()))


def key_pose(rig: Object, scene: Scene) -> Values:
    """Key the pose on screen, and return it."""
    frame, pose = take_frame(rig, scene), dict[Channel, float]()
    shown, bag = pose_under_layers(rig, scene), action_bag(rig, own_poses(rig))
    fcurves = by_channel(bag.fcurves)
    for (bone, name), values in shown.items():
        for index, value in enumerate(values):
            pose[channel := (bone_path(bone) + name, index)] = value
            (fcurves.get(channel) or new_curve(bag, channel, bone)).keyframe_points.insert(frame, value)
    return pose


def remove_pose(rig: Object, frame: int) -> None:
    if frame not in pose_frames(rig):
        raise LmaikError(f"Frame {frame} has no pose key")
    for fcurve in clip_curves(rig, own_poses(rig)):
        for point in reversed([point for point in fcurve.keyframe_points if abs(point.co.x - frame) <= 0.5]):
            fcurve.keyframe_points.remove(point)


def own_poses(rig: Object) -> Action:
    settings, take = settings_of(rig), active_take(rig)
    if (poses := settings.poses) is None or is_shared(rig, poses):
        poses = copy_clip(rig, poses) if poses else new_action(f"{take.name} Poses", rig)
        set_aside(poses)
        put(settings, "poses", poses)
        put(take.stored, "poses", poses)
    return poses
