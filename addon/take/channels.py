"""From local poses to the values of Blender's channels, in each bone's own rotation mode, and on to curves."""

from typing import NamedTuple

import numpy as np
from bpy.types import Bone, Object

from ...lmaik_core.euler import to_euler
from ...lmaik_core.motion import Motion
from ...lmaik_core.reduce import error_budgets, reduce_keys
from ...lmaik_core.rig.figure import JOINTS
from ...lmaik_core.rig.skeleton import SIDES
from ...lmaik_core.rotations import Array, continuous, dot, norm, to_quaternion
from ...lmaik_core.shot import EFFECTORS, Shot
from ..scene.actions import Channel
from ..scene.character import Character, bone_path
from .curves import BEZIER, LINEAR, Curve
from .local_pose import LocalPose

# The most that a bone turns, in radians, for an error of length one in its channels.
_RADIANS = {"rotation_quaternion": 2, "rotation_euler": 3**0.5, "rotation_axis_angle": 5**0.5, "scale": 1}
# On a body with 83 cm legs, in metres: how exactly keys and holds are kept, and how far a bone reaches past its head.
_PINNED, _TIP = 0.0008, 0.12


class Series(NamedTuple):
    column: int  # in the local pose
    transform: str
    values: Array  # (frames, channels)


def channel_values(rig: Object, character: Character, pose: LocalPose) -> list[Series]:
    axes = character.axes[[character.index[name] for name in pose.names]]
    quaternions = to_quaternion(pose.turns)
    mirrored = np.sign(np.linalg.det(axes[0]))
    quaternions[..., 1:] = (quaternions[..., 1:].swapaxes(0, 1) @ axes).swapaxes(0, 1) * mirrored
    quaternions = continuous(quaternions)
    moves = abs(pose.shifts).max(axis=(0, 2)) > 2e-5 * character.body.leg_length

    series, eulers = [], {}
    for column, name in enumerate(pose.names):
        bone = rig.pose.bones[name]
        if moves[column] or (pose.parents[column] < 0 and not bone.bone.use_connect):
            series.append(Series(column, "location", pose.shifts[:, column] @ _location_axes(character, bone.bone)))
        if bone.rotation_mode == "QUATERNION":
            series.append(Series(column, "rotation_quaternion", quaternions[:, column]))
        elif bone.rotation_mode == "AXIS_ANGLE":
            series.append(Series(column, "rotation_axis_angle", _axis_angles(quaternions[:, column])))
        else:
            eulers.setdefault(bone.rotation_mode, []).append(column)
        if name in pose.scales:
            series.append(Series(column, "scale", pose.scales[name][:, None].repeat(3, axis=1)))
    for mode, columns in eulers.items():
        order = tuple("XYZ".index(letter) for letter in reversed(mode))  # Blender names the innermost axis first
        angles = to_euler(axes[columns].swapaxes(1, 2) @ pose.turns[:, columns] @ axes[columns], order)
        series += [
            Series(column, "rotation_euler", angles[:, i, np.argsort(order)]) for i, column in enumerate(columns)
        ]
    return sorted(series, key=lambda one: one[:2])


def _location_axes(character: Character, bone: Bone) -> Array:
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


def dense_curves(pose: LocalPose, series: list[Series], frames: Array) -> dict[Channel, Curve]:
    """A key on every frame, joined by straight lines."""
    channels = [(pose.names[one.column], channel) for one in series for channel in _channels(pose, one)]
    keys = np.empty((len(channels), len(frames), 2), np.float32)
    keys[..., 0], keys[..., 1] = frames, np.concatenate([one.values.T for one in series])
    modes = np.full(len(frames), LINEAR, np.uint8)
    return {channel: Curve(name, points, modes) for (name, channel), points in zip(channels, keys, strict=True)}


def reduced_curves(
    character: Character, pose: LocalPose, series: list[Series], allowed: Array, frames: Array
) -> dict[Channel, Curve]:
    """Bezier curves that keep each keyed bone's head within its `allowed` distance (frames, bones)."""
    shifts, angles = error_budgets(pose.parents, pose.heads, allowed, _TIP * character.body.scale)
    values, budgets = np.zeros((len(series), len(frames), 4)), np.empty((len(series), len(frames)))
    for row, (column, transform, numbers) in enumerate(series):
        values[row, :, : numbers.shape[1]] = numbers
        budgets[row] = (
            shifts[:, column] / character.scale if transform == "location" else angles[:, column] / _RADIANS[transform]
        )
    keep, slopes = reduce_keys(values, budgets)

    curves = {}
    for row, one in enumerate(series):
        kept = frames[keep[row]]
        spans = np.diff(kept, prepend=kept[0] - 1, append=kept[-1] + 1) / 3
        reaches = np.array([-spans[:-1], spans[1:]])[..., None]
        for index, channel in enumerate(_channels(pose, one)):
            keys = np.column_stack([kept, values[row, keep[row], index]])
            handles = keys + reaches * np.column_stack([np.ones(len(kept)), slopes[row, keep[row], index]])
            modes = np.full(len(kept), BEZIER, np.uint8)
            curves[channel] = Curve(pose.names[one.column], keys.astype(np.float32), modes, handles.astype(np.float32))
    return curves


def allowed_errors(character: Character, pose: LocalPose, shot: Shot, motion: Motion, tolerance: float) -> Array:
    """(frames, keyed bones): nothing on an animator's key, next to nothing in a hold or a contact, else `tolerance`."""
    body, count = character.body, len(motion.heads)
    joints, pinned = body.joints(motion), min(tolerance, _PINNED * body.scale)
    allowed = np.full((count, len(pose.names)), tolerance)
    for target in (*EFFECTORS, "hips"):
        limits = np.full(count, tolerance)
        still = norm(np.diff(joints[:, JOINTS.index(target)], axis=0)) < 1e-6 * body.scale
        limits[1:][still] = limits[:-1][still] = pinned
        side, _, part = target.partition("_")
        if part == "foot" and motion.contacts is not None:
            limits[motion.contacts[:, SIDES.index(side)]] = pinned
        if track := shot.tracks.get(target):
            keys = track.frames[(track.frames >= shot.frame_start) & (track.frames <= shot.frame_end)]
            limits[keys.astype(int) - shot.frame_start] = 0 if len(keys) < count else pinned
        stand_in = {"hand": "forearm", "foot": "shin"}.get(part, "")
        bones = {body.bone_map.get(target) or body.bone_map[f"{side}_{stand_in}"]}
        for column in (column for column, bone in enumerate(pose.stands_for) if bone in bones):
            allowed[:, column] = limits
    return allowed


def _channels(pose: LocalPose, series: Series) -> list[Channel]:
    path = bone_path(pose.names[series.column]) + series.transform
    return [(path, index) for index in range(series.values.shape[1])]
