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
from ..rotations import Array, X, between, cross, dot, from_axes, from_rotvec, inverse, norm, reject, rotate, unit
from ..shot import POLES
from .aim import target_path
from .clearance import elbow_escape
from .plan import Plan
from .pose import Pose
from .reach import STRAIGHTEST
from .signals import lerp, smooth
from .style import pole_bias


def bend_limbs(body: Body, plan: Plan, pose: Pose, joints: Array) -> None:
    rotations = pose.rotations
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
    poles = _swivel(body, plan, pose, joints, starts + centres, radii, poles, cross(aim, poles))
    for limb, name in enumerate(POLES):
        if (target := target_path(plan.timeline, name)) is not None:
            poles[:, limb] = unit(reject(target - starts[:, limb], aim[:, limb]) + 1e-3 * poles[:, limb])

    middles, hinges = centres + radii * poles, cross(poles, aim)
    # Captured wrists are noisy, and what is learned from them is often cocked; keep their twist and half their bend.
    wrists = inverse(rotations[:, ELBOWS]) @ rotations[:, HANDS]
    wrists = from_axes(wrists[..., 0] + 1.2 * X, wrists[..., 1])
    bones = limb_rotations(np.stack([middles, distance[..., None] * aim - middles]), hinges)
    rotations[:, UPPER], rotations[:, LOWER] = bones
    rotations[:, HANDS] = rotations[:, ELBOWS] @ wrists


def _swivel(
    body: Body, plan: Plan, pose: Pose, joints: Array, centres: Array, radii: Array, poles: Array, sideways: Array
) -> Array:
    """Turn each pole round its circle: for the style, to keep knees over their feet, and elbows out of the torso."""
    timeline = plan.timeline
    bias = pole_bias(lerp(timeline.sliders, timeline.frame_ticks), pose.rotations)
    bias[:, LEGS] += 0.4 * smooth(pose.planted, 0.1 * timeline.fps)[..., None] * pose.rotations[:, FEET, :, 2]
    angles = dot(bias, sideways)[..., None]
    for _ in range(3):
        cos, sin = np.cos(angles), np.sin(angles)
        elbows, travel = centres + radii * (cos * poles + sin * sideways), radii * (cos * sideways - sin * poles)
        if not (escape := elbow_escape(body, joints, elbows[:, ARMS], travel[:, ARMS])).any():
            break
        # Blurred in time, since neighbouring frames may otherwise leave by opposite sides.
        angles[:, ARMS, 0] += smooth(escape, 0.06 * timeline.fps)
    return np.cos(angles) * poles + np.sin(angles) * sideways


def share_twist(pose: Pose) -> None:
    """Roll each forearm half way towards its hand, so that the wrist does not collapse."""
    wrists = inverse(pose.rotations[:, ELBOWS]) @ pose.rotations[:, HANDS]
    twist = np.arctan2(wrists[..., 2, 1] - wrists[..., 1, 2], wrists[..., 1, 1] + wrists[..., 2, 2])
    # The share returns to nothing at half a turn, where the twist changes sign.
    share = 0.5 * twist * (1 - (twist / np.pi) ** 6)
    pose.rotations[:, ELBOWS] = pose.rotations[:, ELBOWS] @ from_rotvec(share[..., None] * X)
