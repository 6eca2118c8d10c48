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
from ..rotations import Array, X, between, cross, dot, from_rotvec, inverse, norm, reject, rotate, unit
from ..shot import POLES
from .aim import target_path
from .plan import Plan
from .pose import Pose
from .reach import STRAIGHTEST, away_from_spine, torso_radius
from .signals import lerp
from .style import pole_bias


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
    poles[:, ARMS] = _clear_torso(
        poles[:, ARMS], aim[:, ARMS], (starts + centres)[:, ARMS], radii[:, ARMS], joints, torso_radius(body)
    )
    for limb, name in enumerate(POLES):
        if (target := target_path(plan.timeline, name)) is not None:
            poles[:, limb] = unit(reject(target - starts[:, limb], aim[:, limb]) + 1e-3 * poles[:, limb])

    middles, hinges = centres + radii * poles, cross(poles, aim)
    wrists = inverse(rotations[:, ELBOWS]) @ rotations[:, HANDS]
    bones = limb_rotations(np.stack([middles, distance[..., None] * aim - middles]), hinges)
    rotations[:, UPPER], rotations[:, LOWER] = bones
    rotations[:, HANDS] = rotations[:, ELBOWS] @ wrists


def _clear_torso(poles: Array, aim: Array, centres: Array, radii: Array, joints: Array, clearance: float) -> Array:
    """Swivel each elbow round its circle until it is out of the torso, by damped Newton steps."""
    for _ in range(3):
        outwards = away_from_spine(centres + radii * poles, joints)
        depth = np.maximum(clearance - norm(outwards), 0)[..., None]
        if not depth.any():
            break
        sideways = cross(aim, poles)
        gain = radii * dot(sideways, unit(outwards))[..., None]
        poles = unit(poles + sideways * depth * gain / (gain**2 + 0.08**2))
    return poles


def share_twist(pose: Pose) -> None:
    """Roll each forearm half way towards its hand, so that the wrist does not collapse."""
    wrists = inverse(pose.rotations[:, ELBOWS]) @ pose.rotations[:, HANDS]
    twist = np.arctan2(wrists[..., 2, 1] - wrists[..., 1, 2], wrists[..., 1, 1] + wrists[..., 2, 2])
    # The share returns to nothing at half a turn, where the twist changes sign.
    share = 0.5 * twist * (1 - (twist / np.pi) ** 6)
    pose.rotations[:, ELBOWS] = pose.rotations[:, ELBOWS] @ from_rotvec(share[..., None] * X)
