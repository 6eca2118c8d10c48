"""Keeping the limbs out of the floor, and the arms out of the torso: a capsule from the hips to the neck."""

import numpy as np

from ..maths.rotations import LEVEL, MIRROR, Array, Y, between, cross, dot, from_rotvec, norm, reject, rotate, unit
from ..maths.signals import runs, saturate, smooth, smoothstep, soft_limit
from ..rig.body import Body
from ..rig.figure import ARMS, HANDS, HEAD, HIPS, NECK, SHOULDERS, SPINE
from .plan import Plan
from .pose import Pose

_HAND_LENGTH = 0.17
_KNEE_RADIUS = 0.05


def clear_hands(body: Body, plan: Plan, pose: Pose, joints: Array) -> None:
    """Away from its keys, push each hand out of the torso, its own shoulder and the head."""
    hands, may_move = pose.targets[:, ARMS], np.minimum(4 * plan.pin.slack[:, ARMS], 1.0)
    spine = pose.rotations[:, None, SPINE]
    usual_side = MIRROR[:, None] * spine[..., 0] + spine[..., 2]

    def push(away: Array, radius: Array | float, fade: float, bias: float) -> Array | float:
        if not np.count_nonzero(near := np.maximum(radius + fade - norm(away), 0.0)):
            return 0.0
        # Out by the side that the hand has been on and is going to: the nearest would flip as it passed the middle.
        side = unit(smooth(away, 0.15 * plan.timeline.fps) + bias * usual_side)
        inside = -dot(away, side)
        return may_move * ((inside - soft_limit(inside, -radius, 0.04)) * smoothstep(near / fade))[..., None] * side

    hands += push(_away_from_spine(hands, joints), _radius(body), 0.15, 0.05)
    hands += push(hands - (joints[:, HEAD, None] + joints[:, -1:]) / 2, 0.18, 0.08, 0.05)
    hands += push(hands - joints[:, SHOULDERS], 0.42 * body.limb_lengths[ARMS] / body.scale, 0.08, 0.07)


def elbow_escape(body: Body, joints: Array, elbows: Array, travel: Array) -> Array:
    """A damped Newton step (frames, 2), in radians of swivel, that takes each elbow out of the torso.

    `travel` is how each elbow moves for one radian.
    """
    outwards = _away_from_spine(elbows, joints)
    distances = norm(outwards)
    if not np.count_nonzero(depths := np.maximum(_radius(body) - distances, 0.0)):
        return depths
    gain = dot(travel, outwards) / np.maximum(distances, 0.08)
    return depths * gain / (gain**2 + 0.1**2)


def spread_knees(plan: Plan, pose: Pose, centres: Array, radii: Array, aim: Array, poles: Array) -> Array:
    """The legs' poles (frames, 2, 3), turned aside as far as will keep each knee on top of the floor.

    A knee is somewhere on the circle with that centre and radius, square to its leg's `aim`.
    """
    if not np.count_nonzero(centres[..., 1] - radii < plan.timeline.floor + _KNEE_RADIUS):
        return poles
    # Raised feet may be lifted, and not on a stair.
    floor = np.minimum(plan.frame_ground, 0.0) + (plan.timeline.floor + _KNEE_RADIUS)
    heights = centres[..., 1] - floor[:, None]
    if not np.count_nonzero(depths := np.minimum(heights + radii * poles[..., 1], 0.0)):
        return poles
    down = unit(reject(-Y, aim))
    across = cross(aim, down)
    angles = np.arctan2(dot(poles, across), dot(poles, down))
    # One side for as long as a knee is down, or it would pass through the floor: that by which it comes and goes.
    outwards, sides = dot(across, pose.rotations[:, None, HIPS, :, 0]) * MIRROR, np.zeros(angles.shape)
    for leg in (0, 1):
        for start, stop in runs(depths[:, leg] < 0):
            coming, going = angles[start, leg], angles[stop - 1, leg] * (1 if stop < len(angles) else 0.2)
            sides[start:stop, leg] = np.copysign(1, coming + going + 0.1 * outwards[start, leg])
    needed = np.arccos((heights / (1e-9 - radii * down[..., 1])).clip(0.3, 1))
    pushes = sides * np.maximum(needed - sides * angles, 0) * smoothstep(depths / -0.03)
    return rotate(from_rotvec(smooth(pushes, 0.06 * plan.timeline.fps)[..., None] * aim), poles)


def lift_fingers(plan: Plan, pose: Pose) -> None:
    """Tip up a hand whose fingers would go through the floor."""
    fingers = pose.rotations[:, HANDS, :, 0] * MIRROR[:, None]
    floor = plan.frame_ground[:, None] + (plan.timeline.floor + 0.015)
    rise = np.minimum((floor - pose.targets[:, ARMS, 1]) / _HAND_LENGTH, 0)
    if np.count_nonzero(rise > fingers[..., 1]):
        rise = np.maximum(rise, fingers[..., 1])[..., None]
        # Fingers that point straight down give way forwards.
        ahead = unit((fingers + 2 * (rise - fingers[..., 1:2]) * pose.rotations[:, None, HIPS, :, 2]) * LEVEL)
        pose.rotations[:, HANDS] = between(fingers, ahead * np.sqrt(1 - rise**2) + rise * Y) @ pose.rotations[:, HANDS]


def _radius(body: Body) -> float:
    """How near the spine an elbow or a wrist may come, judged from the width of the shoulders."""
    return max(0.85 * body.half_width / body.scale, 0.13)


def _away_from_spine(points: Array, joints: Array) -> Array:
    """The vector to each point (frames, n, 3) from the nearest place on the line from hips to neck."""
    points, spine = points - joints[:, HIPS, None], (joints[:, NECK] - joints[:, HIPS])[:, None]
    return points - saturate(dot(points, spine) / dot(spine, spine))[..., None] * spine
