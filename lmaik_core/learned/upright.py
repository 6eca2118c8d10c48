"""Side steps and backward steps with the back as straight as capture has it.

In most of the training capture, feet that are far apart or go backwards belong to a body that stoops to do something.
"""

import numpy as np

from ..manners.cycle import travel
from ..maths.rotations import on_ground
from ..maths.signals import fade, smooth, soft_limit
from ..plan.plan import Plan
from ..rig.figure import ARMS, AT_EASE, LEGS
from ..rig.pose import Pose
from .features import RATE, Viewpoint
from .style import lean, leant_back, trunk_of
from .ticks import Ticks

_STEEPEST = (1.3, 2.5), np.radians([5.5, 15])  # by m/s, from ACCAD's side steps and its walks and runs backwards
_ASTRAY = 0.0, 0.35  # m/s by which the speed exceeds its forward part
_KEYED_LOW = 0.05, 0.3  # m under its standing height: such a key asks for the stoop
_SECONDS = 0.25


def upright(plan: Plan, ticks: Ticks, view: Viewpoint, pose: Pose) -> Pose:
    way = on_ground(travel(view))
    depths = AT_EASE[:, 1] + plan.level[:, None] - plan.lines[..., 1]
    depths[:, ARMS] += _KEYED_LOW[1]  # a hand that is keyed where it hangs has a say already
    low = plan.weights * fade(depths, *_KEYED_LOW)
    low[:, LEGS] = 0
    unasked = smooth(ticks.sample(plan.planned.min(axis=1) * (1 - low.max(axis=1))), _SECONDS * RATE)
    share = fade(abs(way) - way.real, *_ASTRAY) * fade(abs(np.angle(way)), np.pi / 8, np.pi / 3) * unasked
    leans, steepest = lean(trunk_of(pose.rotations)), np.interp(abs(way), *_STEEPEST)
    return leant_back(pose, ticks.closed(share) * (leans - soft_limit(leans, steepest, steepest / 2)))
