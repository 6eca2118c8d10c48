"""Pose keys. They are an ordinary action with a key for every bone on each of their frames, which no rig plays."""

from bpy.types import Action, Object, Scene

from ...lmaik_core.errors import LmaikError
from ..blender.actions import action_bag, by_channel, clip_curves, new_action, new_curve
from ..blender.bones import bone_path
from ..blender.quiet import put
from ..rigs.settings import settings_of
from .nla import pose_under_layers
from .ranges import pose_frames
from .settings import active_take


def key_pose(rig: Object, scene: Scene) -> None:
    pose, bag = pose_under_layers(rig, scene), action_bag(rig, _own_copy(rig))
    fcurves = by_channel(bag.fcurves)
    for (bone, name), values in pose.items():
        for index, value in enumerate(values):
            channel = (bone_path(bone) + name, index)
            (fcurves.get(channel) or new_curve(bag, channel, bone)).keyframe_points.insert(scene.frame_current, value)


def remove_pose(rig: Object, frame: int) -> None:
    if frame not in pose_frames(rig):
        raise LmaikError(f"Frame {frame} has no pose key")
    for fcurve in clip_curves(rig, _own_copy(rig)):
        for point in reversed([point for point in fcurve.keyframe_points if abs(point.co.x - frame) <= 0.5]):
            fcurve.keyframe_points.remove(point)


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
