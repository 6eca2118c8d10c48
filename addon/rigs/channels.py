"""From local poses to the values of Blender's channels, in each bone's own rotation mode, keyed on every frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import Bone, Object

from ...lmaik_core.maths.euler import to_euler
from ...lmaik_core.maths.rotations import Array, compose, continuous, dot, inverse, norm, rotate, to_quaternion
from ..blender.actions import Channel
from ..blender.bones import bone_path
from ..blender.curves import LINEAR, Curve
from ..blender.offsets import euler_order
from .character import Character
from .local_pose import LocalPose


class Series(NamedTuple):
    column: int  # in the local pose
    transform: str
    values: Array  # (frames, channels)


def channel_values(rig: Object, character: Character, pose: LocalPose) -> list[Series]:
    axes = character.axes[[character.index[name] for name in pose.names]]
    quaternions = to_quaternion(pose.turns)
    mirrored = np.sign(np.linalg.det(axes[0]))
    quaternions[..., 1:] = rotate(inverse(axes * mirrored), quaternions[..., 1:])
    quaternions = continuous(quaternions)
    moves = abs(pose.shifts).max(axis=(0, 2)) > 2e-5 * character.body.leg_length

    series = []
    eulers: dict[str, list[int]] = {}
    for column, name in enumerate(pose.names):
        bone = rig.pose.bones[name]
        if moves[column] or (pose.parents[column] < 0 and not bone.bone.use_connect):
            series.append(Series(column, "location", pose.shifts[:, column] @ location_axes(character, bone.bone)))
        if bone.rotation_mode == "QUATERNION":
            series.append(Series(column, "rotation_quaternion", quaternions[:, column]))
        elif bone.rotation_mode == "AXIS_ANGLE":
            series.append(Series(column, "rotation_axis_angle", _axis_angles(quaternions[:, column])))
        else:
            eulers.setdefault(bone.rotation_mode, []).append(column)
        if name in pose.scales:
            series.append(Series(column, "scale", pose.scales[name][:, None].repeat(3, axis=1)))
    for mode, columns in eulers.items():
        order = euler_order(mode)
        angles = to_euler(compose(compose(inverse(axes[columns]), pose.turns[:, columns]), axes[columns]), order)
        series += [
            Series(column, "rotation_euler", angles[:, i, np.argsort(order)]) for i, column in enumerate(columns)
        ]
    return sorted(series, key=lambda one: one[:2])


def location_axes(character: Character, bone: Bone) -> Array:
    """A shift in the core's world, times this, is the bone's location."""
    if bone.use_local_location or bone.parent:
        return (
            character.axes[character.index[(bone if bone.use_local_location else bone.parent).name]] / character.scale
        )
    return character.standing[:3, :3] / character.scale**2


def _axis_angles(quaternions: Array) -> Array:
    """The angle changes sign, and the axis does not, as a bone passes through its rest."""
    vectors = quaternions[:, 1:] + (0, 1e-9, 0)
    axes = continuous(vectors / norm(vectors)[:, None])
    return np.column_stack([np.unwrap(2 * np.arctan2(dot(axes, vectors), quaternions[:, 0])), axes])


def dense_curves(names: Sequence[str], series: list[Series], frames: Array) -> dict[Channel, Curve]:
    """A key on every frame, joined by straight lines."""
    channels = [(names[one.column], channel) for one in series for channel in channels_of(names, one)]
    keys = np.empty((len(channels), len(frames), 2), np.float32)
    keys[..., 0] = frames
    np.concatenate([one.values.T for one in series], out=keys[..., 1])
    modes = np.full(len(frames), LINEAR, np.uint8)
    return {channel: Curve(name, points, modes) for (name, channel), points in zip(channels, keys, strict=True)}


def channels_of(names: Sequence[str], series: Series) -> list[Channel]:
    path = bone_path(names[series.column]) + series.transform
    return [(path, index) for index in range(series.values.shape[1])]
