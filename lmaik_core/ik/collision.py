"""Keeping legs from each other and from the belly, and limbs out of the ground."""

from dataclasses import replace

import numpy as np

from ..maths.layout import outer, pick, zeros
from ..maths.rotations import (
    LEVEL,
    MIRROR,
    Array,
    Y,
    between,
    compose,
    cross,
    dot,
    from_rotvec,
    from_yaw,
    norm,
    raised,
    reject,
    rotate,
    unit,
)
from ..maths.signals import fade, locked, runs, saturate, smooth, soft_limit, widen
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import HANDS, HEAD, HIPS, KNEES, LEGS, SPINE, THIGHS
from ..rig.volumes import Volumes, penetration, place_capsules
from .clearance import HAND_LENGTH
from .elbows import Circles
from .feet import Feet
from .time_scales import QUICK, SLOW

_MARGIN = 0.03  # m into the ground, by which an elbow or a knee is wholly turned aside
_WIDEST_SWIVEL = np.array([-0.3, -0.3, 0.3, 0.3])  # the cosine from straight down, for each limb
_KNEELING = 0.07, 0.035  # m over the floor
_SHINS_APART, _FEET_APART = 1.8, (0.095, 0.56)  # radii, and their bounds in m, while one foot passes the other
_PASSING = 0.75, 0.3  # m between the feet along it
_KNEES_PASSING, _UNCROSSED, _STRAIGHT_KNEE = (0.45, 0.25), (-0.04, 0.02), 0.05  # m
_PASSING_MARGIN = 0.3  # of that width
_FULL_SLACK = 0.125  # that counts as wholly free
_SAY_OF_AN_END, _SAY_OF_OUTWARDS = 0.2, 0.1  # in which side a joint takes, against 1 for the side that it comes by
_RAISED_THIGH = -0.6  # the cosine from the spine's upward line, past which a thigh may meet the belly
_SPREADS = np.radians(np.linspace(0, 50, 6))
_THIGH_PROBES = np.array([0.65, 1])[:, None]  # shares of the way from hip to knee
_SOFT = 0.02, 0.06  # m that flesh gives, and from which it stops a thigh
_SHORTEST_HAND = 3  # times its radius, as a cartoon's fist is


def clear_feet(body: Body, plan: Plan, feet: Feet) -> Feet:
    """A swinging foot goes round the other, on its own side."""
    apart = _apart(plan.timeline.volumes)
    heading, across = from_yaw(plan.yaws), feet.ankles[:, 0] - feet.ankles[:, 1]
    left, fps = heading[..., 0], plan.timeline.fps
    toed_in = -MIRROR * dot(rotate(feet.rotations, body.toe_offsets / body.scale), left[:, None])
    width = dot(across, left) - toed_in.max(axis=1, initial=0)
    lacking = -soft_limit(-width, -apart, _PASSING_MARGIN * apart) - width
    lacking *= fade(norm(reject(across, left)), *_PASSING)
    free = saturate(plan.slack[:, LEGS] / _FULL_SLACK) * plan.planned * (1 - feet.toes_planted)
    pushes = free * outer(smooth(lacking, QUICK * fps / 2) / np.maximum(free.sum(axis=1), 1), MIRROR)
    return replace(feet, ankles=feet.ankles + pushes[..., None] * left[:, None])


def spread_knees(volumes: Volumes, joints: Array, rotations: Array, legs: Circles, poles: Array, fps: float) -> Array:
    """The legs' poles (frames, 2, 3), turned outwards as far as takes each thigh round the belly and the chest."""
    hips, trunk = joints[:, THIGHS], volumes.on(slice(SPINE, HEAD + 1))
    thighs = unit(legs.centres + legs.radii * poles - hips)
    if not len(near := np.flatnonzero((dot(thighs, rotations[:, None, SPINE, :, 1]) > _RAISED_THIGH).any(axis=1))):
        return poles
    outwards = MIRROR * dot(cross(legs.aim, poles), rotations[:, None, HIPS, :, 0])

    def depths(rows: Array, spreads: Array) -> Array:
        """(rows, 2, spreads): how far each thigh would be in the trunk."""
        own, starts = Circles(*(pick(values, rows)[:, :, None] for values in legs)), pick(hips, rows)[:, :, None]
        knees = own.centres + own.radii * own.swivel(pick(poles, rows)[:, :, None], outer(outwards[rows], spreads))
        probes = starts[..., None, :] + _THIGH_PROBES * (knees - starts)[..., None, :]
        found = penetration(trunk, place_capsules(trunk, pick(joints, rows), pick(rotations, rows)), probes)[1]
        return found.max(axis=(-2, -1), initial=-1) + volumes.girth(THIGHS)

    if not len(inside := near[depths(near, _SPREADS[:1]).max(axis=(1, 2)) > _SOFT[0]]):
        return poles
    angles, blur = zeros(*outwards.shape), QUICK * fps
    tried = depths(inside, _SPREADS)
    blocked = fade(tried - np.maximum(tried.min(axis=-1, keepdims=True), 0), *_SOFT)
    # A knee goes on turning until its thigh is as clear as it can be.
    angles[inside] = np.minimum.accumulate(blocked, axis=-1)[..., :-1] @ np.diff(_SPREADS)
    return legs.swivel(poles, smooth(widen(angles, blur), blur) * outwards)


def part_knees(plan: Plan, legs: Circles, poles: Array, ankles: Array) -> Array:
    """The legs' poles (frames, 2, 3), turned outwards where the knees would knock. Crossed legs are left so."""
    left, knees = from_yaw(plan.yaws)[..., 0], legs.centres + legs.radii * poles
    across, blur = knees[:, 0] - knees[:, 1], QUICK * plan.timeline.fps
    passing = fade(norm(reject(across, left)), *_KNEES_PASSING)
    lacking = np.maximum(_apart(plan.timeline.volumes) - dot(across, left), 0) * passing
    if not (lacking := lacking * fade(dot(ankles[:, 0] - ankles[:, 1], left), *_UNCROSSED)).any():
        return poles
    # The more bent knee gives way more.
    shares = legs.radii / ((legs.radii**2).sum(axis=1, keepdims=True) + _STRAIGHT_KNEE**2)
    pushes = smooth(widen(lacking, blur), blur)[:, None, None] * shares
    return unit(poles + pushes * reject(MIRROR[:, None] * left[:, None], legs.aim))


def _apart(volumes: Volumes) -> float:
    """How near the legs' centre lines may come."""
    return float(np.clip(_SHINS_APART * volumes.girth(KNEES), *_FEET_APART))


def steady_knees(legs: Circles, poles: Array, lowest: Array, planted: Array, fps: float) -> Array:
    """The legs' poles (frames, 2, 3). A knee that bears weight stays put as the hips sway over it."""
    knees = legs.centres + legs.radii * poles
    if not (bearing := planted * fade(knees[..., 1] - lowest, *_KNEELING)).any():
        return poles
    still = locked(knees, np.minimum(bearing[1:], bearing[:-1]), QUICK * fps)
    return unit(legs.radii * poles + reject((still - knees) * LEVEL, legs.aim))


def above_ground(poles: Array, aim: Array, heights: Array, radii: Array, outwards: Array, fps: float) -> Array:
    """The limbs' poles (frames, 4, 3), turned aside as far as will keep each elbow and knee on top of the ground.

    A joint is somewhere on a circle of that radius, square to its limb's `aim`, whose centre is that height too high.
    """
    if not (depths := np.minimum(heights + radii * poles[..., 1], 0.0)).any():
        return poles
    down = unit(reject(-Y, aim))
    across = cross(aim, down)
    angles, sides = np.arctan2(dot(poles, across), dot(poles, down)), np.zeros_like(depths)
    # One side for as long as a joint is down, or it would pass through the ground: that by which it comes and goes.
    for limb in range(depths.shape[1]):
        for start, stop in runs(depths[:, limb] < 0):
            coming, going = angles[start, limb], angles[stop - 1, limb] * (1 if stop < len(angles) else _SAY_OF_AN_END)
            out = _SAY_OF_OUTWARDS * across[start, limb] @ outwards[start, limb]
            sides[start:stop, limb] = np.copysign(1, coming + going + out)
    needed = np.arccos((heights / (1e-9 - radii * down[..., 1])).clip(_WIDEST_SWIVEL, 1))
    pushes = sides * np.maximum(needed - sides * angles, 0) * fade(depths, 0, -_MARGIN)
    blur = QUICK * fps
    pushes = smooth(widen(np.maximum(pushes, 0), blur) - widen(np.maximum(-pushes, 0), blur), blur)
    return rotate(from_rotvec(pushes[..., None] * aim), poles)


def lift_fingers(volumes: Volumes, rotations: Array, heights: Array, fps: float) -> Array:
    """The hands' rotations, tipped up where their fingers would go through the ground, and from a moment before.

    `heights` (frames, 2) are the wrists' over the ground.
    """
    hands, blur = rotations[:, HANDS], QUICK * fps
    fingers = hands[..., 0] * MIRROR[:, None]
    length = max(HAND_LENGTH, _SHORTEST_HAND * volumes.hand_radius)
    pitches = np.arcsin(((volumes.palm_depth / 2 - heights) / length).clip(-1, 0))
    rise = np.maximum(np.sin(np.maximum(pitches, smooth(widen(pitches, blur), blur))), fingers[..., 1])
    if not (lacking := rise - fingers[..., 1]).any():
        return hands
    # Fingers that point straight down go the way that they mostly point, or else the way that puts the palm down.
    ahead = fingers + 2 * lacking[..., None] * smooth(hands[..., 1] + fingers, SLOW * fps)
    return compose(between(fingers, raised(ahead, rise)), hands)
