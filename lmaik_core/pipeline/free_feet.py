"""Keys for a foot that has none: it stays planted until the other keys carry the body away."""

import numpy as np

from ..rig.body import Body
from ..rig.figure import ARMS, FEET, HIPS_PATH, LEGS
from ..rotations import Array, Y, cross, from_axes, norm, unit
from .keys import Keys

_FLAT = np.array([1.0, 0.0, 1.0])
_SECONDS_APART = 0.7
# How far the hips, or the other foot, may go from the middle of the stance before it has to follow.
_HIPS_SLACK, _FOOT_SLACK = 0.3, 0.55


def key_free_feet(body: Body, keys: Keys, fps: float) -> Keys:
    frames = [0]
    for frame in np.flatnonzero(keys.mask.any(axis=1)):
        if frame - frames[-1] >= _SECONDS_APART * fps:
            frames.append(int(frame))
    if len(frames) > 1 and len(keys.mask) - 1 - frames[-1] < _SECONDS_APART * fps:
        frames.pop()
    frames.append(len(keys.mask) - 1)
    frames, stances = _follow(body, keys, frames)

    positions, mask = keys.positions.copy(), keys.mask.copy()
    for side in np.flatnonzero(~keys.keyed[LEGS]):
        positions[frames, LEGS.start + side], mask[frames, LEGS.start + side] = stances[:, side], True
    return Keys(positions, mask)


def _follow(body: Body, keys: Keys, frames: list[int]) -> tuple[list[int], Array]:
    """The frames at which the stance stops or starts, and where both feet are on each."""
    footprint = (body.rest[FEET] - body.rest[FEET].mean(axis=0)) @ body.facing * _FLAT / body.scale
    hand_slack = 0.15 + body.limb_lengths[ARMS].mean() / body.scale
    slack = np.array([hand_slack, hand_slack, _FOOT_SLACK, _FOOT_SLACK, _HIPS_SLACK])
    centre, facing = np.zeros(3), body.facing
    kept: list[int] = []
    stances: list[Array] = []
    moving = False
    for frame, points in zip(frames, keys.line(np.array(frames, float)) * _FLAT, strict=True):
        strain = (norm(points - centre) / slack)[keys.keyed].max(initial=0)
        was_moving, moving = moving, strain > (0.6 if moving else 1)
        if keys.keyed[ARMS].all() and (moving or not kept):
            across = points[0] - points[1]
            if norm(across) > 0.25 and (moving or across @ facing[:, 0] < 0):
                facing = from_axes(across + 0.5 * facing[:, 0] * (across @ facing[:, 0] > 0), Y)
        if moving:
            goal = _place_under(points, keys.keyed, footprint @ facing.T, facing)
            if kept and not keys.keyed[ARMS].all() and norm(goal - centre) > 1.5:
                facing = from_axes(cross(Y, goal - centre), Y)
            # A walk that carries straight on needs no stop here.
            if was_moving and len(kept) > 1 and unit(goal - centre) @ unit(centre - stances[-2].mean(axis=0)) > 0.95:
                share = (kept[-1] - kept[-2]) / (frame - kept[-2])
                if norm(stances[-2].mean(axis=0) * (1 - share) + goal * share - centre) < 0.25:
                    del kept[-1], stances[-1]
            centre = goal
        kept.append(frame)
        stances.append(centre + footprint @ facing.T)
    return kept, np.array(stances)


def _place_under(points: Array, keyed: Array, footprint: Array, facing: Array) -> Array:
    """The middle of a comfortable stance for the keyed points."""
    if keyed[HIPS_PATH]:
        return points[HIPS_PATH]
    if keyed[LEGS].any():
        return (points[LEGS] - footprint)[keyed[LEGS]][0]
    at_hand = np.array([[0.2, 0, 0.28], [-0.2, 0, 0.28]]) @ facing.T
    return (points[ARMS] - at_hand)[keyed[ARMS]].mean(axis=0)
