"""Feet on a mesh. They roll as on a level floor, which is then carried from each foothold to the next."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..maths.layout import outer, stack
from ..maths.rotations import (
    IDENTITY,
    LEVEL,
    Array,
    X,
    Y,
    Z,
    between,
    blend,
    compose,
    dot,
    from_rotvec,
    from_yaw,
    inverse,
    norm,
    rotate,
)
from ..maths.signals import fade, mix, saturate, slope, smooth, soft_limit, widen
from ..plan.footholds import HEEL, TOE_TIP, Footholds, rest_on
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import FEET, LEGS, ON_FLOOR
from .feet import Feet, roll_feet, toe_rotations
from .time_scales import BRISK, GENTLE, QUICK

_CARRIED = 0.15, 0.85  # the shares of a swing between which a foot goes over to its next foothold
_LEAST_LIFT = 0.04  # m over the straight way, in the middle of a swing
_EDGE_CLEARANCE = 0.025  # m, in the middle of a swing
_DESCENDING = 0.03, 0.15  # m/s
_LANDING_LEG, _DEEPEST_DIP = 0.985, 0.1  # of its length, and m
_STRIKING = 0.3  # m: what is higher over a foot than this, it passes under
_STEEPEST_FOOT, _PITCH_MARGIN = ((0.1, 0.3), np.radians([48, 140])), np.radians(10)  # by m over its foothold
_GRAZE = 0.01  # m that a rolling heel or toe may be in the ground


def _footholds(body: Body, plan: Plan) -> Footholds:
    """Under each of the plan's keys. One that is no foot's, or has no ground, gets NaN for a level."""
    keys, count = plan.keys, len(plan.keys.times)
    own = slice(keys.bounds[LEGS.start], keys.bounds[LEGS.stop])
    holds = Footholds(np.full(count, np.nan), np.tile(Y, (count, 1)), np.zeros(count))
    # The two keys of a hold share one foothold.
    places, firsts, each = np.unique(keys.positions[own], axis=0, return_index=True, return_inverse=True)
    forwards = from_yaw(plan.yaws[keys.times[own][firsts].astype(int)])[..., 2]
    for values, found in zip(holds, rest_on(body, plan.timeline.terrain, places, forwards), strict=True):
        values[own] = found[each.ravel()]
    return holds


def groundless_frames(body: Body, plan: Plan) -> list[int]:
    """The baked frames, counted from 0, on which a foot comes to stand where a mesh has no ground."""
    timeline = plan.timeline
    if timeline.terrain.is_level:
        return []
    resting = plan.gaps.freedom[timeline.baked, LEGS] == 0
    missing = np.isnan(_footholds(body, plan).levels)[plan.gaps.ends[0, timeline.baked, LEGS]] & resting
    return np.flatnonzero((np.diff(missing, axis=0, prepend=False) & missing).any(axis=1)).tolist()


def stand_feet(body: Body, plan: Plan, ankles: Array, sketched: Array, planted: Array, toes_rest: Array) -> Feet:
    """`roll_feet`, on any ground."""
    if plan.timeline.terrain.is_level:
        return roll_feet(body, plan, ankles, sketched, planted, toes_rest)
    holds, share, at_ends = _footholds(body, plan), plan.gaps.share[:, LEGS], partial(plan.gaps.at_ends, paths=LEGS)
    keys, lifts = at_ends(plan.keys.positions), at_ends(np.nan_to_num(plan.keys.positions[:, 1] - holds.levels))
    lifts *= fade(lifts, ON_FLOOR / 2, ON_FLOOR)  # a key that is a little off the ground, or in it, stands there
    tilts = at_ends(between(Y, holds.normals))
    levels, way = keys[..., 1] - lifts, (keys[1] - keys[0]) * LEVEL
    progress = saturate((dot(ankles - keys[0], way) + 1e-4 * share) / (dot(way, way) + 1e-4))
    arc = _LEAST_LIFT * np.sin(np.pi * progress) * plan.planned * saturate(3 * plan.slack[:, LEGS])
    heights = np.maximum(ankles[..., 1] - mix(levels[0], levels[1], progress), lifts.min(axis=0) + arc)
    level = replace(plan, level=np.zeros(len(ankles)))
    sketched = _pitched_within(sketched, heights)
    feet = roll_feet(body, level, ankles * LEVEL + outer(heights, Y), sketched, planted, toes_rest)

    carried = fade(progress, *_CARRIED)
    from_keys = [keys[end] + rotate(tilts[end], feet.ankles - keys[end] + outer(levels[end], Y)) for end in (0, 1)]
    tilt = blend(tilts[0], tilts[1], carried)
    return replace(
        feet,
        ankles=mix(from_keys[0], from_keys[1], carried),
        rotations=compose(blend(tilt, IDENTITY, keyed_turns(plan)), feet.rotations),
        footing=(mix(levels[0], levels[1], carried), tilt),
    )


def _pitched_within(feet: Array, heights: Array) -> Array:
    """On the way down, a sketch points a foot that is still on its tread. Past upright, its toes would flip back."""
    pitches = np.arctan2(-feet[..., 1, 2], feet[..., 1, 1])
    kept = soft_limit(pitches, np.interp(heights, *_STEEPEST_FOOT), _PITCH_MARGIN)
    return compose(feet, from_rotvec(outer(kept - pitches, X)))


def keyed_turns(plan: Plan) -> Array:
    """(frames, 2): how far each foot's rotation is keyed, and so is meant as it is."""
    turns = map(plan.turns.get, range(FEET.start, FEET.stop))
    return stack([turn.weights if turn else np.zeros(len(plan.level)) for turn in turns])


def descent_dip(body: Body, plan: Plan, feet: Feet, thighs: Array) -> Array:
    """How far (frames,) to lower the hips on the way down, so that a foot lands on a knee that is not locked."""
    if plan.timeline.terrain.is_level:
        return np.zeros(len(thighs))
    fps, longest = plan.timeline.fps, _LANDING_LEG * body.limb_lengths[LEGS] / body.scale
    lacking = np.maximum(norm(thighs - feet.ankles) - longest, 0).max(axis=1)
    lacking = np.minimum(lacking, _DEEPEST_DIP) * fade(-slope(plan.level) * fps, *_DESCENDING)
    return smooth(widen(lacking, GENTLE * fps), GENTLE * fps)


def clear_steps(body: Body, plan: Plan, feet: Feet) -> Feet:
    """A swinging foot rises over whatever its heel or its toes would strike."""
    terrain, fps = plan.timeline.terrain, plan.timeline.fps
    if terrain.is_level:
        return feet
    from_a_key = plan.gaps.nearest[:, LEGS] / fps
    free = saturate(from_a_key * fps) * plan.gaps.freedom[:, LEGS] * (1 - feet.planted)
    moving, toes = free > 0, rotate(feet.rotations, body.toe_offsets / body.scale)
    # The toes' joint, and their tips and the heel, each as high as it is over the ground when it stands.
    toe_height = np.maximum(terrain.ankle_height + body.toe_offsets[:, 1:2] / body.scale, 0)
    toes = toes - toe_height * Y
    heels = rotate(feet.rotations, -HEEL * Z - terrain.ankle_height * Y)
    tips = toes + TOE_TIP * rotate(rest_toes(body, plan, feet), Z)
    points = (feet.ankles[..., None, :] + np.stack([toes, tips, heels], axis=2))[moving]
    depths = np.full_like(free, -np.inf)
    depths[moving] = (terrain.height_under(points, -np.inf, _STRIKING) - points[..., 1]).max(axis=1)
    airborne = free * (1 - feet.toes_planted)
    room = _EDGE_CLEARANCE * fade(from_a_key, BRISK, 2 * BRISK) * airborne
    lifts = np.maximum(depths + room - _GRAZE, 0)
    eased = smooth(widen(lifts, QUICK * fps), QUICK * fps) * fade(from_a_key, 0, BRISK)
    return replace(feet, ankles=feet.ankles + outer(free * np.maximum(lifts, eased), Y))


def rest_toes(body: Body, plan: Plan, feet: Feet) -> Array:
    """`toe_rotations`, on any ground."""
    if feet.footing is None:
        return toe_rotations(body, feet.rotations, feet.ankles, plan.level, plan.timeline.fps)
    levels, tilts = feet.footing
    ankles, level = feet.ankles - outer(levels, Y), compose(inverse(tilts), feet.rotations)
    return compose(tilts, toe_rotations(body, level, ankles, np.zeros(len(ankles)), plan.timeline.fps))
