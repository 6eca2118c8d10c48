"""Closed-form two-bone IK. Each limb is a hinge, and bends as near to the drafted pose as its target allows."""

import numpy as np

from ..maths.layout import copy
from ..maths.rotations import (
    IDENTITY,
    MIRROR,
    Array,
    between,
    compose,
    cross,
    dot,
    from_axes,
    from_rotvec,
    inverse,
    norm,
    reject,
    rotate,
    unit,
)
from ..maths.signals import fade, mix, runs, smooth, soft_limit
from ..plan.plan import Aim, Plan
from ..rig.body import Body
from ..rig.figure import (
    ARMS,
    CHEST,
    ELBOWS,
    ENDS,
    FEET,
    HANDS,
    HINGES,
    HIPS,
    LEGS,
    LIMB_PATHS,
    LOWER,
    SHOULDERS,
    UPPER,
    limb_rotations,
)
from ..rig.pose import Pose
from ..shot import POLES
from .aim import aim_path
from .collision import above_ground, lift_fingers, part_knees, spread_knees, steady_knees
from .contacts import MIDDLES, PALMS
from .draft import Draft
from .elbows import Circles, clear_elbows
from .gather import LONGEST, Goals
from .time_scales import BRISK, INSTANT

_ELBOWS_AT_EASE = np.array([[0.2, -0.35, -0.1], [-0.2, -0.35, -0.1]])
_FOLDED = 0.72, 0.42  # of an arm's length
_SOLE_DOWN = 0.5, 0.85  # the cosine of a foot's tilt
_KNEES_OVER_TOES = 0.4  # radians of swivel for each radian that a planted foot is turned
# The share of its length over which a limb that is not held eases into full reach.
_GIVE, _GIVES_FROM_SLACK = np.array([0.015, 0.015, 0.004, 0.004]), 0.125
_CLOSEST_FOLD = 0.1  # of the shorter bone
_STEADY_WRIST = 0.3 * IDENTITY  # settles a wrist that the sketch is unsure of
# How much the drafted elbow and the drafted hinge say of an arm's bend: when it is straight, and when it is folded.
_SAYS = (0.6, 1.0), (2.1, 0.3)
_SIDES = np.tile(MIRROR, 2)[:, None]


def solve_limbs(body: Body, plan: Plan, draft: Draft, trunk: Pose, joints: Array, goals: Goals) -> tuple[Pose, Array]:
    """From a pose and its joints to those with the limbs in place. The toes' joints are left behind."""
    fps = plan.timeline.fps
    starts, upper, lower = joints[:, UPPER], body.upper_lengths / body.scale, body.lower_lengths / body.scale
    limbs = goals.ends - mix(starts, draft.joints[:, UPPER], goals.carried)
    aim, longest = unit(limbs), np.minimum(LONGEST * (upper + lower) + 1e-4, upper + lower - 1e-9)
    give = _GIVE * longest * fade(plan.slack[:, LIMB_PATHS], 0, _GIVES_FROM_SLACK) + 1e-9
    distance = np.maximum(soft_limit(norm(limbs), longest, give), _shortest(upper, lower))
    circles = _circles(starts, aim, distance, upper, lower)

    poles = _drafted_poles(trunk.rotations, joints, aim, distance / longest)
    poles = _swivelled(plan, trunk, joints, goals, circles, poles)
    heights = circles.centres[..., 1] - goals.contacts.lowest[:, MIDDLES]
    outwards = _SIDES * trunk.rotations[:, None, HIPS, :, 0]
    poles = above_ground(poles, aim, heights, circles.radii[..., 0], outwards, fps)
    poles = _towards_keys(plan.aims, starts, aim, poles)

    middles, ends = circles.centres + circles.radii * poles, starts + distance[..., None] * aim
    rotations, hinges = copy(trunk.rotations), cross(poles, aim)
    wrists = smooth(compose(inverse(rotations[:, ELBOWS]), rotations[:, HANDS]), INSTANT * fps) + _STEADY_WRIST
    rotations[:, UPPER] = limb_rotations((middles - starts) / upper[:, None], hinges)
    rotations[:, LOWER] = limb_rotations((ends - middles) / lower[:, None], hinges)
    rotations[:, HANDS] = compose(rotations[:, ELBOWS], from_axes(wrists[..., 0], wrists[..., 1]))
    over_ground = ends[:, ARMS, 1] - goals.contacts.points[:, PALMS, 1]
    rotations[:, HANDS] = lift_fingers(plan.timeline.volumes, rotations, over_ground, fps)
    rotations[:, FEET] = goals.feet.rotations
    joints = copy(joints)
    joints[:, LOWER], joints[:, ENDS] = middles, ends
    return Pose(rotations, trunk.root), joints


def rebend_limbs(joints: Array, rotations: Array, ends: Array, keyed: dict[str, Aim]) -> tuple[Array, Array]:
    """The turns (frames, 4, 3, 3) of each upper and lower bone that take a finished pose's limbs to new `ends`.

    A limb keeps its own lengths, side and twist, so one that is there already does not turn at all.
    """
    starts, upper, lower = joints[:, UPPER], joints[:, LOWER] - joints[:, UPPER], joints[:, ENDS] - joints[:, LOWER]
    above, below, spans = norm(upper), norm(lower), norm(upper + lower)
    old_aim, aim, longest = unit(upper + lower), unit(ends - starts), (1 + LONGEST) / 2 * (above + below)
    distance = norm(ends - starts).clip(np.minimum(_shortest(above, below), spans), np.maximum(longest, spans))
    circles, swing = _circles(0 * starts, aim, distance, above, below), between(old_aim, aim)

    # A straight limb does not show its side, so the more it has to bend, the more its hinge decides.
    aside, by_hinge = reject(upper, old_aim), cross(old_aim, rotate(rotations[:, UPPER], HINGES))
    poles = rotate(swing, unit(aside + 3 * np.maximum(circles.radii - norm(aside)[..., None], 0) * by_hinge))
    if keyed.keys() & set(POLES):
        own, poles = poles, _towards_keys(keyed, starts, aim, poles)
        swivels = np.arctan2(dot(cross(own, poles), aim), dot(own, poles))
        swing = compose(from_rotvec(swivels[..., None] * aim), swing)
    middles = circles.centres + circles.radii * poles
    return (
        compose(between(unit(rotate(swing, upper)), unit(middles)), swing),
        compose(between(unit(rotate(swing, lower)), unit(distance[..., None] * aim - middles)), swing),
    )


def _shortest(upper: Array, lower: Array) -> Array:
    return abs(upper - lower) + _CLOSEST_FOLD * np.minimum(upper, lower)


def _circles(starts: Array, aim: Array, distance: Array, upper: Array, lower: Array) -> Circles:
    along = (upper**2 - lower**2 + distance**2) / (2 * distance)
    return Circles(starts + along[..., None] * aim, np.sqrt(np.maximum(upper**2 - along**2, 0))[..., None], aim)


def _towards_keys(keyed: dict[str, Aim], starts: Array, aim: Array, poles: Array) -> Array:
    """The poles, turned towards their targets as far as those count."""
    poles = copy(poles)
    for limb, name in enumerate(POLES):
        if pole := keyed.get(name):
            own, sideways = poles[:, limb], cross(aim[:, limb], poles[:, limb])
            wanted = aim_path(pole) - starts[:, limb] + 1e-3 * own
            angles = np.arctan2(dot(wanted, sideways), dot(wanted, own))
            for start, stop in runs(pole.weights > 0):  # the short way round, each time that it counts
                angles[start:stop] = np.unwrap(angles[start:stop])
            angles = (pole.weights * angles)[:, None]
            poles[:, limb] = np.cos(angles) * own + np.sin(angles) * sideways
    return poles


def _drafted_poles(rotations: Array, joints: Array, aim: Array, extension: Array) -> Array:
    """The side (frames, 4, 3) to which each limb bends."""
    # A nearly straight limb shows its side only in its hinge, which is carried over to the new aim.
    old_aim = unit(joints[:, ENDS] - joints[:, UPPER])
    hinges, halfway = rotate(rotations[:, UPPER], HINGES), old_aim + aim
    poles = cross(aim, hinges - (dot(hinges, halfway) / (dot(aim, halfway) + 1e-12))[..., None] * old_aim)
    # A folded arm's aim swings wildly as the hand passes the shoulder, but its elbow stays put, and mostly down.
    elbows = unit(joints[:, ELBOWS] - joints[:, SHOULDERS]) + rotate(rotations[:, None, CHEST], _ELBOWS_AT_EASE)
    straight, bent = (elbow * elbows + hinge * poles[:, ARMS] for elbow, hinge in _SAYS)
    poles[:, ARMS] = mix(straight, bent, fade(extension[:, ARMS], *_FOLDED))
    return unit(reject(poles, aim))


def _swivelled(plan: Plan, trunk: Pose, joints: Array, goals: Goals, circles: Circles, poles: Array) -> Array:
    """Turn each pole round its circle: to keep knees over their feet, and elbows out of the body."""
    fps, sideways = plan.timeline.fps, cross(circles.aim[:, LEGS], poles[:, LEGS])
    planted = smooth(goals.feet.planted * fade(goals.feet.rotations[..., 1, 1], *_SOLE_DOWN), BRISK * fps)
    angles = _KNEES_OVER_TOES * planted * dot(goals.feet.rotations[..., 2], sideways)
    arms, legs = (Circles(*(values[:, limbs] for values in circles)) for limbs in (ARMS, LEGS))
    knees, volumes = legs.swivel(poles[:, LEGS], angles), plan.timeline.volumes
    knees = spread_knees(volumes, joints, trunk.rotations, legs, knees, fps)
    knees = part_knees(plan, legs, knees, goals.feet.ankles)
    knees = steady_knees(legs, knees, goals.contacts.lowest[:, MIDDLES][:, LEGS], goals.feet.planted, fps)
    elbows = clear_elbows(volumes, joints, trunk.rotations, arms, poles[:, ARMS], fps)
    return np.concatenate([elbows, knees], axis=1)


def share_twist(pose: Pose) -> Pose:
    """Roll each forearm half way towards its hand, so that the wrist does not collapse."""
    forearms = pose.rotations[:, ELBOWS]
    wrists = compose(inverse(forearms), pose.rotations[:, HANDS])
    twist = np.arctan2(wrists[..., 2, 1] - wrists[..., 1, 2], wrists[..., 1, 1] + wrists[..., 2, 2])
    # The share returns to nothing at half a turn, where the twist changes sign.
    share = (0.5 * twist * (1 - (twist / np.pi) ** 6))[..., None]
    rotations = copy(pose.rotations)
    rotations[:, ELBOWS] = from_axes(
        forearms[..., 0], np.cos(share) * forearms[..., 1] + np.sin(share) * forearms[..., 2]
    )
    return Pose(rotations, pose.root)
