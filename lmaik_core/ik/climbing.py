"""The lean of a body that climbs. The networks learned on level floors, and would take stairs bolt upright."""

import numpy as np

from ..maths.rotations import dot, from_rotvec, from_yaw
from ..maths.signals import slope, smooth
from ..plan.plan import Plan
from ..rig.figure import CHEST, CLAVICLES, HEAD, SEGMENTS
from ..rig.pose import Pose

_GRADES, _LEANS = np.radians([[-35, 0, 35], [6, 0, 17]])  # forwards on the way down too, to see the steps
_CLIMB_SECONDS = 0.3  # a lean goes with the flight of stairs, and not with each riser
_CREEPING = 0.1  # m/s: a body that is lifted on the spot does not climb
_SHARES = np.zeros((SEGMENTS, 1))
_SHARES[: HEAD + 1, 0] = 0.8, 1, 1, 0.8, 0.5  # from the hips to the head; the arms go on hanging
_SHARES[CLAVICLES] = _SHARES[CHEST]


def lean_into_climb(plan: Plan, pose: Pose) -> Pose:
    if not np.ptp(plan.level):
        return pose
    fps, heading = plan.timeline.fps, from_yaw(plan.yaws)
    rise = smooth(slope(plan.level) * fps, _CLIMB_SECONDS * fps)
    speed = smooth(dot(slope(pose.root), heading[..., 2]) * fps, _CLIMB_SECONDS * fps)
    leans = np.interp(np.arctan2(rise * speed, speed**2 + _CREEPING**2), _GRADES, _LEANS)
    return Pose(from_rotvec((leans[:, None] * heading[..., 0])[:, None] * _SHARES) @ pose.rotations, pose.root)
