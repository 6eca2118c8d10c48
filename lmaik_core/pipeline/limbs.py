"""Closed-form two-bone IK. Each limb is a hinge, and bends as near to the synthesized pose as its target allows."""

import numpy as np

from ..maths.rotations import IDENTITY, Array, cross, dot, from_axes, inverse, norm, reject, rotate, unit
from ..maths.signals import smooth, smoothstep
from ..rig.body import Body
from ..rig.figure import (
    ARMS,
    CHEST,
    ELBOWS,
    ENDS,
    FEET,
    HANDS,
    HINGES,
    LEGS,
    LOWER,
    SHOULDERS,
    UPPER,
    limb_rotations,
)
from ..shot import POLES
from .aim import target_path
from .clearance import elbow_escape, spread_knees
from .plan import Plan
from .pose import Pose
from .reach import longest_reach
from .style import pole_bias

_ESCAPE_ROUNDS = 3
_ELBOWS_AT_EASE = np.array([[0.2, -0.35, -0.1], [-0.2, -0.35, -0.1]])


def bend_limbs(body: Body, plan: Plan, pose: Pose, joints: Array) -> None:
    rotations = pose.rotations
    starts = joints[:, UPPER]
    upper, lower = body.upper_lengths / body.scale, body.lower_lengths / body.scale
    longest = np.minimum(longest_reach(body, plan) + 1e-4, upper + lower - 1e-9)
    limbs = pose.targets - starts
    distance = norm(limbs)
    aim = limbs / (distance + 1e-12)[..., None]
    distance = np.minimum(np.maximum(distance, abs(upper - lower) + 0.1 * np.minimum(upper, lower)), longest)
    along = (upper**2 - lower**2 + distance**2) / (2 * distance)
    centres, radii = along[..., None] * aim, np.sqrt(upper**2 - along**2)[..., None]

    poles = _synthesized_poles(rotations, joints, aim, distance / longest)
    circles = starts + centres
    poles = _swivel(body, plan, pose, joints, circles, radii, poles, cross(aim, poles))
    poles[:, LEGS] = spread_knees(plan, pose, circles[:, LEGS], radii[:, LEGS, 0], aim[:, LEGS], poles[:, LEGS])
    for limb, name in enumerate(POLES):
        if (target := target_path(plan.timeline, name)) is not None:
            poles[:, limb] = unit(reject(target - starts[:, limb], aim[:, limb]) + 1e-3 * poles[:, limb])

    middles, hinges = centres + radii * poles, cross(poles, aim)
    # Captured wrists are noisy, and what is learned from them is often cocked; so keep only part of it.
    wrists = inverse(rotations[:, ELBOWS]) @ rotations[:, HANDS]
    wrists = smooth(wrists, 0.08 * plan.timeline.fps) + 1.5 * IDENTITY
    wrists = from_axes(wrists[..., 0], wrists[..., 1])
    rotations[:, UPPER] = limb_rotations(middles / upper[:, None], hinges)
    rotations[:, LOWER] = limb_rotations((distance[..., None] * aim - middles) / lower[:, None], hinges)
    rotations[:, HANDS] = rotations[:, ELBOWS] @ wrists


def _synthesized_poles(rotations: Array, joints: Array, aim: Array, extension: Array) -> Array:
    """The side (frames, 4, 3) to which each limb bends."""
    # A nearly straight limb shows its side only in its hinge, which is carried over to the new aim.
    old_aim = unit(joints[:, ENDS] - joints[:, UPPER])
    hinges, halfway = rotate(rotations[:, UPPER], HINGES), old_aim + aim
    poles = cross(aim, hinges - (dot(hinges, halfway) / (dot(aim, halfway) + 1e-12))[..., None] * old_aim)
    # A folded arm's aim swings wildly as the hand passes the shoulder, but its elbow stays put, and mostly down.
    folded = smoothstep((0.72 - extension[:, ARMS]) / 0.3)[..., None]
    elbows = unit(joints[:, ELBOWS] - joints[:, SHOULDERS]) + _ELBOWS_AT_EASE @ inverse(rotations[:, CHEST])
    poles[:, ARMS] = (0.6 + 1.5 * folded) * elbows + (1 - 0.7 * folded) * poles[:, ARMS]
    return unit(reject(poles, aim))


def _swivel(
    body: Body, plan: Plan, pose: Pose, joints: Array, centres: Array, radii: Array, poles: Array, sideways: Array
) -> Array:
    """Turn each pole round its circle: for the style, to keep knees over their feet, and elbows out of the torso."""
    timeline = plan.timeline
    bias = pole_bias(timeline, pose.rotations)
    bias[:, LEGS] += 0.4 * smooth(pose.planted, 0.1 * timeline.fps)[..., None] * pose.rotations[:, FEET, :, 2]
    angles = dot(bias, sideways)[..., None]
    # Spread any sudden swivel over a moment, so that an elbow swings round and never flips.
    swivels = np.arctan2(dot(poles[1:], sideways[:-1]), dot(poles[1:], poles[:-1]))[:, ARMS]
    so_far = np.concatenate([np.zeros((1, 2)), swivels.cumsum(axis=0)])
    angles[:, ARMS, 0] += smooth(so_far, 0.09 * timeline.fps) - so_far
    for round_ in range(_ESCAPE_ROUNDS + 1):
        cos, sin = np.cos(angles), np.sin(angles)
        swivelled = cos * poles + sin * sideways
        if round_ == _ESCAPE_ROUNDS:
            break
        elbows, travel = centres + radii * swivelled, radii * (cos * sideways - sin * poles)
        if not np.count_nonzero(escape := elbow_escape(body, joints, elbows[:, ARMS], travel[:, ARMS])):
            break
        # Blurred in time, since neighbouring frames may otherwise leave by opposite sides.
        angles[:, ARMS, 0] += smooth(escape, 0.06 * timeline.fps)
    return swivelled


def share_twist(pose: Pose) -> None:
    """Roll each forearm half way towards its hand, so that the wrist does not collapse."""
    forearms = pose.rotations[:, ELBOWS]
    wrists = inverse(forearms) @ pose.rotations[:, HANDS]
    twist = np.arctan2(wrists[..., 2, 1] - wrists[..., 1, 2], wrists[..., 1, 1] + wrists[..., 2, 2])
    # The share returns to nothing at half a turn, where the twist changes sign.
    share = (0.5 * twist * (1 - (twist / np.pi) ** 6))[..., None]
    cos, sin, y, z = np.cos(share), np.sin(share), forearms[..., 1], forearms[..., 2]
    y[:], z[:] = cos * y + sin * z, cos * z - sin * y
