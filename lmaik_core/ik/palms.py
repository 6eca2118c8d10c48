"""Hands that bear weight."""

import numpy as np

from ..maths.layout import copy
from ..maths.rotations import (
    LEVEL,
    MIRROR,
    continuous,
    from_axes,
    from_quaternion,
    from_yaw,
    inverse,
    norm,
    reject,
    to_quaternion,
    unit,
)
from ..maths.signals import mix, runs, smooth, widen
from ..plan.plan import Plan
from ..rig.figure import ELBOWS, HANDS
from ..rig.pose import Pose
from .contacts import PALMS, Contacts
from .time_scales import GENTLE

_HEADROOM = 0.06  # m
_ON_ITS_BACK = -0.3  # the cosine of its tilt, past which a hand is left so
_SPLAY = 0.35  # how far fingers point outwards, against 1 ahead


def lay_palms(plan: Plan, contacts: Contacts, pose: Pose) -> Pose:
    """A hand that bears weight lies flat, and does not turn while it does."""
    if not (bearing := contacts.bearing(plan)).any():
        return pose
    terrain, heading, rotations = plan.timeline.terrain, from_yaw(plan.yaws), copy(pose.rotations)
    blur = GENTLE * plan.timeline.fps
    for side, sign in enumerate(MIRROR):
        for start, stop in runs(bearing[:, side] > 0):
            bearing[start:stop, side] *= rotations[start:stop, HANDS.start + side, 1, 1].mean() > _ON_ITS_BACK
        weights = np.maximum(bearing, np.minimum(1.1 * smooth(widen(bearing, 1.3 * blur), blur), 1))
        if not len(holds := runs(bearing[:, side] > 0)):
            continue
        # The fingers go on from a forearm that lies low, and otherwise point ahead.
        forearms = sign * rotations[:, ELBOWS.start + side, :, 0] * LEVEL
        ahead = 2 * norm(forearms)[:, None] * forearms + heading[..., 2] + sign * _SPLAY * heading[..., 0]
        fingers = np.array([ahead[start:stop].mean(axis=0) for start, stop in holds])
        normals = terrain.normal_under(contacts.points[holds[:, 0], PALMS.start + side], _HEADROOM)
        frames, edges = np.arange(len(ahead)), (holds - (0, 1)).ravel()
        x, y = (
            np.stack([np.interp(frames, edges, axis) for axis in v.repeat(2, axis=0).T], 1) for v in (fingers, normals)
        )
        hand = rotations[:, HANDS.start + side]
        turns = continuous(to_quaternion(from_axes(sign * reject(x, unit(y)), y) @ inverse(hand)))
        for start, stop in runs(weights[:, side] > 0):  # one way round, however far the hand rolls on its way down
            turns[start:stop] *= np.copysign(1, turns[start:stop, 0] @ weights[start:stop, side])
        rotations[:, HANDS.start + side] = from_quaternion(mix(np.eye(1, 4), turns, weights[:, side])) @ hand
    return Pose(rotations, pose.root)
