"""Keys for a foot that has none: it stays planted until the other keys carry the body away."""

from dataclasses import dataclass

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, cross, from_yaw, norm, to_yaw, unit
from ..maths.signals import wrap
from ..rig.body import Body
from ..rig.figure import ARMS, AT_EASE, FEET, HIPS_PATH, LEGS, ON_FLOOR
from .keys import Keys
from .timeline import Timeline

_SECONDS_APART = 0.7  # of a path that is keyed on every frame
# How far the hips, or the other foot, may go from the middle of the stance before it has to follow.
_HIPS_SLACK, _FOOT_SLACK = 0.3, 0.55
_TURN_SLACK = np.radians(55)
_TIPTOE = 0.9  # the highest that hips can be with the feet on the floor
_STRIDE = 1.3
_AT_HAND = np.array([[0.2, 0, 0.28], [-0.2, 0, 0.28]])


@dataclass(frozen=True, eq=False)
class _Stance:
    frame: int
    centre: Array
    yaw: float


def key_free_feet(body: Body, timeline: Timeline, keys: Keys, keyed_left: Array) -> Keys:
    """`keyed_left` (frames, 3) points to the body's left where rotation keys say so, and is zero elsewhere."""
    footprint = (body.rest[FEET] - body.stance) @ body.facing * LEVEL / body.scale
    if timeline.travel is not None and norm(timeline.travel * LEVEL) > _HIPS_SLACK:
        frames, places = _stride_through_loop(timeline, keys, footprint)
    else:
        stances = _follow(body, keys, _telling_frames(keys, timeline.fps), keyed_left, footprint)
        frames = [stance.frame for stance in stances]
        places = np.array([stance.centre + footprint @ from_yaw(np.array(stance.yaw)).T for stance in stances])

    positions, mask = keys.positions.copy(), keys.mask.copy()
    for side in np.flatnonzero(~keys.keyed[LEGS]):
        positions[frames, LEGS.start + side], mask[frames, LEGS.start + side] = places[:, side], True
    return Keys(positions, mask)


def _telling_frames(keys: Keys, fps: float) -> list[int]:
    """Every key that stands alone, the top of every jump, and a sample of any denser keys."""
    keyed = np.flatnonzero(keys.mask.any(axis=1)).tolist() or [0, len(keys.mask) - 1]
    heights = keys.lines[:, HIPS_PATH, 1] * keys.keyed[HIPS_PATH]
    frames = [0]
    for before, frame, after in zip(keyed, keyed[1:], keyed[2:], strict=False):
        apex = heights[frame] > max(heights[before], heights[after], _TIPTOE)
        sampled = min(frame - frames[-1], keyed[-1] - frame) >= _SECONDS_APART * fps
        if apex or sampled or max(frame - before, after - frame) >= 0.2 * fps:
            frames.append(frame)
    return [*frames, keyed[-1]]


def _follow(body: Body, keys: Keys, frames: list[int], keyed_left: Array, footprint: Array) -> list[_Stance]:
    """The stance wherever it stops, starts or changes course."""
    hand_slack = 0.15 + body.limb_lengths[ARMS].mean() / body.scale
    centre, yaw = np.zeros(3), float(to_yaw(body.facing[:, 0]))
    stances: list[_Stance] = []
    moving = False
    for frame in frames:
        points = keys.lines[frame]
        # A raised foot is kicking and not leading, and hips that sink may be going back to a seat.
        leads = keys.keyed & np.array([1, 1, *(points[LEGS, 1] < 2 * ON_FLOOR), 1], bool)
        hips_slack = _HIPS_SLACK + min(max(0.75 - points[HIPS_PATH, 1], 0), 0.3)
        slack = np.array([hand_slack, hand_slack, _FOOT_SLACK, _FOOT_SLACK, hips_slack])
        strain = (norm((points - centre) * LEVEL) / slack)[leads].max(initial=0)
        was_moving, moving = moving, strain > (0.5 if moving else 1)

        left = keyed_left[frame]
        if not left.any() and keys.keyed[ARMS].all() and norm((points[0] - points[1]) * LEVEL) > 0.36:
            left = points[0] - points[1]  # hands nearer than that may be folded
            # One hand ahead of the other twists the chest, and is no reason to step.
            left = left * (moving or left @ from_yaw(np.array(yaw))[:, 0] < -0.1)
        turn = float(wrap(to_yaw(left) - yaw)) if left.any() else 0.0
        if moving or abs(turn) > (_TURN_SLACK if stances else 0):
            yaw += turn
        if moving:
            way = (_place_under(points, leads, footprint, yaw) - centre) * LEVEL
            if stances and not left.any() and not keys.keyed[ARMS].all() and norm(way) > 1.5:
                yaw = float(to_yaw(cross(Y, way)))
            centre = _place_under(points, leads, footprint, yaw)
        hips = points[HIPS_PATH, 1] * keys.keyed[HIPS_PATH]
        centre = centre * LEVEL + Y * (hips > _TIPTOE) * (hips - AT_EASE[HIPS_PATH, 1])
        stances.append(_Stance(frame, centre, yaw))
        if moving and was_moving and len(stances) > 2 and _carries_on(*stances[-3:]):
            del stances[-2]
    return stances


def _carries_on(first: _Stance, middle: _Stance, last: _Stance) -> bool:
    """Whether a walk goes straight through the middle stance at an even speed, and so needs no stop there."""
    share = (middle.frame - first.frame) / (last.frame - first.frame)
    straight = unit(middle.centre - first.centre) @ unit(last.centre - middle.centre) > 0.9
    return bool(straight and norm(first.centre + share * (last.centre - first.centre) - middle.centre) < 0.25)


def _place_under(points: Array, leads: Array, footprint: Array, yaw: float) -> Array:
    """The middle of a comfortable stance for the points that lead the body."""
    if leads[HIPS_PATH]:
        return points[HIPS_PATH]
    limbs, offsets = (LEGS, footprint) if leads[LEGS].any() else (ARMS, _AT_HAND)
    return (points[limbs] - offsets @ from_yaw(np.array(yaw)).T)[leads[limbs]].mean(axis=0)


def _stride_through_loop(timeline: Timeline, keys: Keys, footprint: Array) -> tuple[list[int], Array]:
    """The same stride at the start of every turn, so that each turn takes the same even number of steps."""
    assert timeline.travel is not None
    travel, start, period = timeline.travel, timeline.baked.start, timeline.period
    yaw = float(to_yaw(cross(Y, travel)))
    step = travel / max(round(float(norm(travel)) / _STRIDE), 1) / 2
    stride = _place_under(keys.lines[start], keys.keyed, footprint, yaw) * LEVEL + np.outer((0.5, -0.5), step)
    frames = sorted({0, *range(start % period, timeline.frames, period), timeline.frames - 1})
    laps = (np.array(frames) - start) / period
    return frames, stride + footprint @ from_yaw(np.array(yaw)).T + laps[:, None, None] * travel
