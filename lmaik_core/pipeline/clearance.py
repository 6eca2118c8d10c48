"""Keeping the arms out of the floor and the torso, which is taken as a capsule from the hips to the neck."""

import numpy as np

from ..rig.body import Body
from ..rig.figure import ARMS, HANDS, HEAD, HIPS, NECK, SHOULDERS, SPINE
from ..rotations import LEVEL, MIRROR, Array, Y, between, dot, norm, unit
from .plan import Plan
from .pose import Pose
from .signals import saturate, smooth, smoothstep, soft_limit

_HAND_LENGTH = 0.17


def clear_hands(body: Body, plan: Plan, pose: Pose, joints: Array) -> None:
    """Away from its keys, push each hand out of the torso, its own shoulder and the head."""
    hands, may_move = pose.targets[:, ARMS], np.minimum(4 * plan.pin.slack[:, ARMS], 1.0)
    radius, outwards = _radius(body), _away_from_spine(hands, joints)
    # Out by the side that the hand has been on and is going to: the nearest side would flip as it passed the spine.
    spine = pose.rotations[:, None, SPINE]
    side = unit(smooth(outwards, 0.15 * plan.timeline.fps) + 0.05 * (MIRROR[:, None] * spine[..., 0] + spine[..., 2]))
    inside = -dot(outwards, side)
    depth = (inside - soft_limit(inside, -radius, 0.04)) * smoothstep((radius + 0.15 - norm(outwards)) / 0.15)
    hands += may_move * depth[..., None] * side

    head = (joints[:, HEAD, None] + joints[:, -1:]) / 2
    for centres, clearance in ((head, 0.2), (joints[:, SHOULDERS], 0.45 * body.limb_lengths[ARMS] / body.scale)):
        away = hands - centres
        distances = norm(away)
        if np.count_nonzero(depth := np.maximum(clearance - distances, 0.0)):
            hands += may_move * (depth / (distances + 0.05))[..., None] * away


def elbow_escape(body: Body, joints: Array, elbows: Array, travel: Array) -> Array:
    """A damped Newton step (frames, 2), in radians of swivel, that takes each elbow out of the torso.

    `travel` is how each elbow moves for one radian.
    """
    outwards = _away_from_spine(elbows, joints)
    distances = norm(outwards)
    gain = dot(travel, outwards) / np.maximum(distances, 0.08)
    return np.maximum(_radius(body) - distances, 0) * gain / (gain**2 + 0.1**2)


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
