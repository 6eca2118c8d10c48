"""Keeping hands and elbows out of the body, feet from each other, and limbs out of the ground."""

from dataclasses import replace

import numpy as np

from ..maths.rotations import (
    LEVEL,
    MIRROR,
    Array,
    Y,
    between,
    cross,
    dot,
    from_rotvec,
    from_yaw,
    norm,
    reject,
    rotate,
    unit,
)
from ..maths.signals import fade, runs, saturate, smooth, soft_limit, widen
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import ARMS, HANDS, HIPS, LEGS, SHOULDERS, SPINE
from ..rig.volumes import Volumes, penetration, place_capsules
from .draft import Draft
from .feet import Feet

HAND_LENGTH = 0.17  # m

_MARGIN = 0.03  # m from a surface, at which a hand starts to be turned away
_SIDE_SECONDS, _SWIVEL_SECONDS = 0.15, 0.06
_PUSH_SECONDS = 0.07, 0.04  # the blur of a first push, and of a second for what is left
_USUAL_SIDE = 0.4  # how much the way out favours a hand's own side and the front
_TIGHTEST_ARM = 0.42  # of its length: a hand that came nearer to its shoulder would whip the elbow round
_FEET_APART = 0.11  # m across the heading, while one foot passes the other
_PASSING = 0.75, 0.3  # m between the feet along it
_SWIVEL_DAMPING = 0.1  # m a radian
_FINGER_CLEARANCE = 0.015  # m


def clear_hands(body: Body, plan: Plan, draft: Draft, volumes: Volumes, lowest: Array) -> Array:
    """The hands' targets, pushed out of the body, their own shoulders and the ground wherever keys leave slack."""
    hands, may_move, fps = draft.targets[:, ARMS], saturate(4 * plan.slack[:, ARMS])[..., None], plan.timeline.fps
    if not may_move.any():
        return hands
    spine = draft.pose.rotations[:, None, SPINE]
    usual = _USUAL_SIDE * unit(MIRROR[:, None] * spine[..., 0] + spine[..., 2] / 2)
    fingers = draft.pose.rotations[:, HANDS, :, 0] * MIRROR[:, None] * (HAND_LENGTH / 2)
    capsules = place_capsules(volumes, draft.joints, draft.pose.rotations)
    radii = np.append(
        np.tile(volumes.radii + volumes.hand_radius, 2), _TIGHTEST_ARM * body.limb_lengths[0] / body.scale
    )
    side = None
    for blur in _PUSH_SECONDS:
        away, _ = penetration(volumes, capsules, np.concatenate([hands, hands + fingers], axis=1))
        away = np.concatenate([away[:, :2], away[:, 2:], (hands - draft.joints[:, SHOULDERS])[:, :, None]], axis=2)
        depths = radii - norm(away)
        if depths.max() <= (-_MARGIN if side is None else 0):
            break
        side = _way_out(away / radii[:, None], depths, usual, fps) if side is None else side
        pushes = widen(_to_exit(away, depths, radii, side), blur * fps)
        hands = hands + may_move * smooth(pushes, blur * fps)[..., None] * side
    return hands + may_move * np.maximum(lowest - hands[..., 1], 0)[..., None] * Y


def _way_out(away: Array, depths: Array, usual: Array, fps: float) -> Array:
    """The side that a hand has been on and is going to. The nearest side would flip as it passed the middle."""
    nearness = np.exp(np.minimum(depths, _MARGIN) / (2 * _MARGIN))
    outwards = (away * nearness[..., None]).sum(axis=2) / (nearness.sum(axis=2)[..., None] + 1e-12)
    return unit(smooth(outwards, _SIDE_SECONDS * fps) + usual)


def _to_exit(away: Array, depths: Array, radii: Array, side: Array) -> Array:
    """How far along `side` takes a point out of round shapes, given the vectors (frames, points, shapes, 3) to it."""
    along = dot(away, side[:, :, None])
    exits = np.sqrt(np.maximum((radii + _MARGIN / 2) ** 2 - dot(away, away) + along**2, 0)) - along
    return (np.maximum(exits, 0) * fade(depths, -_MARGIN, _MARGIN / 2)).max(axis=2)


def clear_feet(plan: Plan, feet: Feet) -> Feet:
    """A swinging foot goes round the other, on its own side."""
    heading, across = from_yaw(plan.yaws), feet.ankles[:, 0] - feet.ankles[:, 1]
    left, fps = heading[..., 0], plan.timeline.fps
    width = dot(across, left)
    lacking = -soft_limit(-width, -_FEET_APART * 0.8, 0.25 * _FEET_APART) - width
    lacking *= fade(norm(reject(across, left)), *_PASSING)
    free = saturate(8 * plan.slack[:, LEGS]) * plan.planned * (1 - feet.toes_planted)
    pushes = (
        free
        / np.maximum(free.sum(axis=1, keepdims=True), 1)
        * smooth(lacking, _SWIVEL_SECONDS * fps / 2)[:, None]
        * MIRROR
    )
    return replace(feet, ankles=feet.ankles + pushes[..., None] * left[:, None])


def elbow_escape(volumes: Volumes, capsules: Array, elbows: Array, travel: Array) -> Array:
    """A damped Newton step (frames, 2), in radians of swivel, that takes each elbow out of the body.

    `travel` is how each elbow moves for one radian.
    """
    away, depths = penetration(volumes, capsules, elbows)
    depths = np.maximum(depths + volumes.forearm_radius, 0)
    outwards = unit((away * depths[..., None]).sum(axis=2))
    gain = dot(travel, outwards)
    return depths.max(axis=2) * gain / (gain**2 + _SWIVEL_DAMPING**2)


def above_ground(poles: Array, aim: Array, heights: Array, radii: Array, outwards: Array, fps: float) -> Array:
    """The limbs' poles (frames, 4, 3), turned aside as far as will keep each elbow and knee on top of the ground.

    A joint is somewhere on a circle of that radius, square to its limb's `aim`, whose centre is that height too high.
    """
    if not (depths := np.minimum(heights + radii * poles[..., 1], 0.0)).any():
        return poles
    down = unit(reject(-Y, aim))
    across = cross(aim, down)
    angles, sides = np.arctan2(dot(poles, across), dot(poles, down)), np.zeros(depths.shape)
    # One side for as long as a joint is down, or it would pass through the ground: that by which it comes and goes.
    for limb in range(depths.shape[1]):
        for start, stop in runs(depths[:, limb] < 0):
            coming, going = angles[start, limb], angles[stop - 1, limb] * (1 if stop < len(angles) else 0.2)
            sides[start:stop, limb] = np.copysign(1, coming + going + 0.1 * across[start, limb] @ outwards[start, limb])
    needed = np.arccos((heights / (1e-9 - radii * down[..., 1])).clip(0.3, 1))
    pushes = sides * np.maximum(needed - sides * angles, 0) * fade(depths, 0, -_MARGIN)
    return rotate(from_rotvec(smooth(pushes, _SWIVEL_SECONDS * fps)[..., None] * aim), poles)


def lift_fingers(rotations: Array, wrists: Array, ground: Array) -> Array:
    """The hands' rotations, tipped up where their fingers would go through the ground."""
    fingers = rotations[:, HANDS, :, 0] * MIRROR[:, None]
    rise = np.minimum((ground + _FINGER_CLEARANCE - wrists[..., 1]) / HAND_LENGTH, 0)
    if not (rise > fingers[..., 1]).any():
        return rotations[:, HANDS]
    rise = np.maximum(rise, fingers[..., 1])[..., None]
    # Fingers that point straight down give way forwards.
    ahead = unit((fingers + 2 * (rise - fingers[..., 1:2]) * rotations[:, None, HIPS, :, 2]) * LEVEL)
    return between(fingers, ahead * np.sqrt(1 - rise**2) + rise * Y) @ rotations[:, HANDS]
