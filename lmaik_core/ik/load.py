"""A load in the hands: the body leans against it, a laden arm hangs, and the steps grow short and wide."""

import numpy as np

from ..maths.layout import combine, outer, zeros
from ..maths.rotations import LEVEL, Array, Y, between, cross, to_rotvec, unit
from ..maths.signals import fade, shortened, smooth
from ..rig.figure import CHEST, ELBOWS, HANDS, MASS_SHARES, SEGMENTS, SHOULDERS, TRUNK
from .time_scales import SLOW

_LEAN_SHARES = np.array([0.4, 0.9, 1.2, 0.7, 0.3, 1.2, 1.2])[:, None]  # of each segment of the trunk
_LEAN_PER_METRE, _STEEPEST_LEAN = 2.2, np.radians([18, 8])  # for how far the weight is off centre, and with a margin
_LEFT_TO_THE_HIPS = 0.5  # of that distance
_HANGING_LOAD = 0.15  # of the whole weight
_HANGING_WAYS = unit(np.array([[0.18, -1, 0], [-0.18, -1, 0]]))  # clear of the legs
_GAIT = np.array([-0.6, 1.5])  # on a step's length and its breadth, for the load's share of the whole weight


def laden_gaits(gaits: Array, loads: Array) -> Array:
    """`loads` (frames, 2) are as the timeline has them."""
    return gaits * (1 + outer(loads.sum(axis=1), _GAIT))


def off_centre(loads: Array, joints: Array, hands: Array) -> Array:
    """(frames, 3): the level way from the body's own centre of mass to that of the body and its loads."""
    return (loads[..., None] * (hands - combine(MASS_SHARES, joints)[:, None])).sum(axis=1) * LEVEL


def counterpoise(loads: Array, joints: Array, rotations: Array, hands: Array, fps: float) -> tuple[Array, Array]:
    """Rotation vectors (frames, SEGMENTS, 3) and a shift of the root, which bring that centre back."""
    away, turns = smooth(off_centre(loads, joints, hands), SLOW * fps), zeros(len(loads), SEGMENTS, 3)
    upright = fade(rotations[:, CHEST, 1, 1], 0.3, 0.9)[:, None]  # a body that stoops to a load only sits back
    turns[:, TRUNK] = shortened(_LEAN_PER_METRE * upright * cross(away, Y), *_STEEPEST_LEAN)[:, None] * _LEAN_SHARES

    # An arm that is raised is making a gesture, and is left to it.
    arms, left = unit(joints[:, HANDS] - joints[:, SHOULDERS]), unit(rotations[:, CHEST, :, 0] * LEVEL)
    ways = _HANGING_WAYS[:, :1] * left[:, None] + _HANGING_WAYS * Y
    hanging = (fade(loads, 0, _HANGING_LOAD) * fade(arms[..., 1], -0.2, -0.6))[..., None]
    for part, end in ((SHOULDERS, ELBOWS), (ELBOWS, HANDS)):
        turns[:, part] = 0.8 * hanging * to_rotvec(between(unit(joints[:, end] - joints[:, part]), ways))
    turns[:, HANDS] = turns[:, ELBOWS]
    return turns, -_LEFT_TO_THE_HIPS * away
