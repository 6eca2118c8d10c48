"""Few keys on Bezier curves, in place of a key on every frame."""

import numpy as np
from bpy.types import Object

from ...lmaik_core.edit.reduce import Curves, reduce_keys
from ...lmaik_core.maths.rotations import IDENTITY, Array, cross, inverse, norm, to_rotvec
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.figure import JOINTS
from ...lmaik_core.rig.skeleton import SIDES
from ...lmaik_core.shot import ROTATED, Shot
from ..blender.actions import Channel
from ..blender.curves import Curve, as_bezier
from ..blender.offsets import to_rotations
from ..rigs.channels import Series, channels_of, location_axes
from ..rigs.character import Character, path_bones
from ..rigs.local_pose import LocalPose
from .shots import STEERED

# On a body with 83 cm legs, in metres: how exactly holds and contacts are kept, and a bone's reach past its head.
_PINNED, _TIP = 0.001, 0.1
_NUDGE = 1e-5


def reduced_curves(
    rig: Object, character: Character, pose: LocalPose, series: list[Series], allowed: Array, frames: Array
) -> dict[Channel, Curve]:
    """Curves that keep each keyed bone's head within its `allowed` distance (frames, bones)."""
    values, effects = np.zeros((len(series), len(frames), 4)), np.zeros((len(series), len(frames), 3, 4))
    for row, one in enumerate(series):
        width = one.values.shape[1]
        values[row, :, :width], effects[row, ..., :width] = one.values, _effects(rig, character, pose, one)
    bones = np.array([one.column for one in series])
    shifts = np.array([not one.transform.startswith("rotation") for one in series])
    kept, slopes = reduce_keys(
        Curves(values, effects, bones, shifts), pose.parents, pose.heads, allowed, _TIP * character.body.scale
    )

    curves = {}
    for row, one in enumerate(series):
        name, rows = pose.names[one.column], kept[row]
        for index, channel in enumerate(channels_of(pose.names, one)):
            curves[channel] = as_bezier(name, frames[rows], values[row, rows, index], slopes[row, rows, index])
    return curves


def allowed_errors(character: Character, pose: LocalPose, shot: Shot, motion: Motion, tolerance: float) -> Array:
    """(frames, keyed bones): nothing on an animator's key, next to nothing in a hold or a contact, else `tolerance`."""
    body, count = character.body, len(motion.heads)
    joints, pinned = body.joints(motion), min(tolerance, _PINNED * body.scale)
    allowed = np.full((count, len(pose.names)), tolerance)
    bones = dict(zip(STEERED, path_bones(body), strict=True))
    bones |= {target: body.bone_map.get(target, "") for target in ROTATED if target in shot.tracks.keys() - bones}
    for target, bone in bones.items():
        path = joints[:, JOINTS.index(target)]
        limits = np.full(count, tolerance)
        still = norm(np.diff(path, axis=0)) < 1e-6 * body.scale
        limits[1:][still] = limits[:-1][still] = pinned
        side, _, part = target.partition("_")
        if part == "foot" and motion.contacts is not None:
            limits[motion.contacts[:, SIDES.index(side)]] = pinned
        if track := shot.tracks.get(target):
            keys = track.frames[(track.frames >= shot.frame_start) & (track.frames <= shot.frame_end)]
            limits[keys.astype(int) - shot.frame_start] = 0 if len(keys) < count else pinned
        allowed[:, [posed == bone for posed in pose.stands_for]] = limits[:, None]
    allowed[[row for key in shot.poses if 0 <= (row := key.frame_start - shot.frame_start) < count]] = 0
    return allowed


def _effects(rig: Object, character: Character, pose: LocalPose, series: Series) -> Array:
    """(frames, 3, channels): how the bone shifts or turns in the world for a small change in each channel."""
    bone, values = rig.pose.bones[pose.names[series.column]], series.values
    parent_turns = pose.world_turns[:, series.column] @ inverse(pose.turns[:, series.column])
    if series.transform == "scale":  # of a whole limb
        return IDENTITY * character.body.leg_length
    if series.transform == "location":
        return parent_turns @ np.linalg.inv(location_axes(character, bone.bone)).T
    if series.transform == "rotation_quaternion":
        w, vector = values[:, :1, None], values[:, None, 1:]
        local = 2 * np.concatenate([-vector, w * IDENTITY + cross(vector, IDENTITY)], axis=1)
    else:
        nudged = values[:, None] + _NUDGE * np.eye(values.shape[1])
        turned = to_rotations(bone.rotation_mode, nudged) @ inverse(to_rotations(bone.rotation_mode, values[:, None]))
        local = to_rotvec(turned) / _NUDGE
    return parent_turns @ character.axes[character.index[bone.name]] @ inverse(local)
