"""Closed-form two-bone IK. Each limb is a hinge, and bends as near to the synthesized pose as its target allows."""

import numpy as np

from ..rig.body import Body
from ..rig.figure import (
    ARMS,
    ELBOWS,
    ENDS,
    FEET,
    HANDS,
    HINGES,
    HIPS_PATH,
    LEGS,
    LOWER,
    UPPER,
    limb_rotations,
)
from ..rotations import X, between, cross, from_rotvec, inverse, norm, reject, rotate, unit
from ..shot import POLES
from .aim import target_path
from .plan import Plan
from .pose import Pose
from .reach import STRAIGHTEST, away_from_spine
from .signals import lerp, smoothstep
from .style import pole_bias

_ELBOW_CLEARANCE = 0.16


def bend_limbs(body: Body, plan: Plan, pose: Pose) -> None:
    rotations, joints = pose.rotations, pose.joints(body)
    starts = joints[:, UPPER]
    upper, lower = body.upper_lengths / body.scale, body.lower_lengths / body.scale
    longest = STRAIGHTEST * (upper + lower) + 1e-4
    if plan.keys.keyed[HIPS_PATH]:
        longest[LEGS] = (upper + lower)[LEGS] - 1e-9  # keyed hips cannot dip to spare the knees
    limbs = pose.targets - starts
    aim = unit(limbs)
    distance = np.minimum(np.maximum(norm(limbs), abs(upper - lower) + 0.1 * np.minimum(upper, lower)), longest)
    along = (upper**2 - lower**2 + distance**2) / (2 * distance)
    centres, radii = along[..., None] * aim, np.sqrt(upper**2 - along**2)[..., None]

    # The synthesized hinge, and not its elbow, gives the side to bend to: it is well defined on a straight limb too.
    hinges = rotate(rotations[:, UPPER] + rotations[:, LOWER], HINGES)
    poles = unit(cross(aim, rotate(between(unit(joints[:, ENDS] - starts), aim), hinges)))
    sliders = lerp(plan.timeline.sliders, plan.timeline.frame_ticks)
    poles += pole_bias(sliders, rotations)
    poles[:, LEGS] += 0.5 * pose.planted[..., None] * rotations[:, FEET, :, 2]  # knees track over their feet
    poles = unit(reject(poles, aim))
    for _ in range(2):
        inside = away_from_spine((starts + centres + radii * poles)[:, ARMS], joints)
        push = 1.5 * smoothstep(2 * (1 - norm(inside) / _ELBOW_CLEARANCE))[..., None]
        if not push.any():
            break
        poles[:, ARMS] += push * unit(away_from_spine((starts + centres)[:, ARMS], joints))
        poles = unit(reject(poles, aim))
    for limb, name in enumerate(POLES):
        if (target := target_path(plan.timeline, name)) is not None:
            poles[:, limb] = unit(reject(target - starts[:, limb], aim[:, limb]) + 1e-3 * poles[:, limb])

    middles, hinges = centres + radii * poles, cross(poles, aim)
    wrists = inverse(rotations[:, ELBOWS]) @ rotations[:, HANDS]
    bones = limb_rotations(np.stack([middles, distance[..., None] * aim - middles]), hinges)
    rotations[:, UPPER], rotations[:, LOWER] = bones
    rotations[:, HANDS] = rotations[:, ELBOWS] @ wrists


def share_twist(pose: Pose) -> None:
    """Roll each forearm half way towards its hand, so that the wrist does not collapse."""
    wrists = inverse(pose.rotations[:, ELBOWS]) @ pose.rotations[:, HANDS]
    twist = np.arctan2(wrists[..., 2, 1] - wrists[..., 1, 2], wrists[..., 1, 1] + wrists[..., 2, 2])
    # The share returns to nothing at half a turn, where the twist changes sign.
    share = 0.5 * twist * (1 - (twist / np.pi) ** 6)
    pose.rotations[:, ELBOWS] = pose.rotations[:, ELBOWS] @ from_rotvec(share[..., None] * X)
