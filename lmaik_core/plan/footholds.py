"""Where a foot can stand on a mesh: flat on a slope, and whole on a tread."""

from typing import NamedTuple

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, dot, from_yaw, norm, unit
from ..maths.signals import shortened, widen
from ..rig.body import Body
from .keys import PathKeys
from .terrain import HIGHEST_STEP, Terrain
from .timeline import FOOT_NAMES, Timeline

HEEL, TOE_TIP = 0.05, 0.06  # m behind the ankle, and ahead of the toe's joint

_STEEPEST = np.tan(np.radians(40))
_SOLE_SHARES = np.linspace(0, 1, 5)
_EVEN = 0.01  # m: a sole that is nowhere further off the ground has no need to move
_SEARCH_SPACING, _FARTHEST_SHIFT = 0.0125, 0.24  # m
_DEEPEST_GAP, _GAP_COST = 0.08, 12  # m under a part of the sole, and how many metres of shift a metre of that is worth
_UNEVEN_COST = 1.5  # of a shift that differs from the last one
_ROOM = 0.03  # m that a foot would like to have at each end
_SAME_PLACE = 1e-6  # m


class Footholds(NamedTuple):
    levels: Array  # (n,) of each ankle, and NaN where there is no ground
    normals: Array  # (n, 3)
    gaps: Array  # (n,) the most that each sole is off the ground


def sole_length(body: Body) -> float:
    """From the ankle to the tips of the toes."""
    return float(body.toe_offsets[:, 2].mean()) / body.scale + TOE_TIP


def rest_on(body: Body, terrain: Terrain, ankles: Array, forwards: Array) -> Footholds:
    """How feet lie whose ankles (n, 3) are within a step of the ground: along it, and on its highest point."""
    offsets = (_SOLE_SHARES * (sole_length(body) + HEEL) - HEEL)[:, None] * forwards[:, None]
    slopes = _slopes(terrain, ankles + offsets[:, len(_SOLE_SHARES) // 2])
    levels = terrain.level_under(ankles[:, None] + offsets) - dot(offsets, slopes[:, None])
    highest, normals = np.fmax.reduce(levels, axis=1), unit(Y - slopes)
    gaps = np.nan_to_num(highest - levels.min(axis=1), nan=_DEEPEST_GAP)
    return Footholds(highest + terrain.ankle_height * (1 / normals[:, 1] - 1), normals, gaps)


def _slopes(terrain: Terrain, ankles: Array) -> Array:
    """Level vectors uphill, as long as the rise in a metre. A foot does not lie along a wall."""
    normals = terrain.normal_under(ankles, HIGHEST_STEP - terrain.ankle_height)
    return shortened(-normals * LEVEL / (normals[:, 1:2] + 1e-9), _STEEPEST, _STEEPEST / 10)


class _Stays(NamedTuple):
    """The places of one foot's keys, with the two keys of a hold as one."""

    places: Array  # (stays, 3)
    frames: Array  # (stays,) the middle of each
    held: Array  # (stays,) booleans
    planned: Array  # (stays,) booleans: it is no key of the animator's, and is still to be put on the ground
    of_keys: Array  # (keys,) the stay that each is part of


def on_terrain(body: Body, timeline: Timeline, flat: Timeline, feet: list[PathKeys], yaws: Array) -> list[PathKeys]:
    """Feet that were planned on the `flat` timeline, on the ground. The animator's keys return to where they were."""
    if flat.relief is None:
        return feet
    every, terrain = np.arange(timeline.frames), timeline.terrain
    under = terrain.levels_along((feet[0].at(every) + feet[1].at(every)) / 2, flat.relief)
    left, right = (_stays(timeline, flat, *foot) for foot in zip(FOOT_NAMES, feet, strict=True))
    places, frames, held, planned, _ = map(np.concatenate, zip(left, right, strict=True))
    chosen = np.flatnonzero(planned)[frames[planned].argsort(kind="stable")]
    ankles, forwards = places[chosen] * LEVEL + under[frames[chosen], None] * Y, from_yaw(yaws[frames[chosen]])[..., 2]
    holds = rest_on(body, terrain, ankles, forwards)
    uneven = (holds.gaps > _EVEN) & np.isfinite(holds.levels)
    # A foot that happens to fit its tread keeps in step with those before and after.
    if len(near := np.flatnonzero(uneven.any() and widen(uneven, 1) & held[chosen])):
        ankles[near] += _shifts(body, terrain, ankles[near], forwards[near])[:, None] * forwards[near]
        holds.levels[near] = rest_on(body, terrain, ankles[near], forwards[near]).levels
    levels = np.where(np.isnan(holds.levels), ankles[:, 1], holds.levels)
    places[chosen] = ankles * LEVEL + (levels + places[chosen, 1])[:, None] * Y
    each = left.of_keys, len(left.places) + right.of_keys
    return [foot._replace(positions=places[stays]) for foot, stays in zip(feet, each, strict=True)]


def _stays(timeline: Timeline, flat: Timeline, name: str, foot: PathKeys) -> _Stays:
    starts = np.append(True, norm(np.diff(foot.positions, axis=0)) > _SAME_PLACE)
    first, last = foot.times[starts], foot.times[np.append(starts[1:], True)]
    places, planned = foot.positions[starts], np.ones(len(first), bool)
    if (keys := flat.keys(name)) and (real := timeline.keys(name)):
        after = keys.times.searchsorted(first)
        for key in np.clip([after, after - 1], 0, len(keys.times) - 1):
            same = planned & (norm(keys.positions[key] - places) <= _SAME_PLACE)
            places[same], planned[same] = real.positions[key[same]], False
    middles = ((first + last) / 2).astype(int).clip(0, timeline.frames - 1)
    return _Stays(places, middles, last > first, planned, starts.cumsum() - 1)


def _shifts(body: Body, terrain: Terrain, ankles: Array, forwards: Array) -> Array:
    """How far forwards each footfall in turn should go, for the most of its sole to be on one surface."""
    ahead, behind, reach, room = (
        int(np.ceil(length / _SEARCH_SPACING)) for length in (sole_length(body), HEEL, _FARTHEST_SHIFT, _ROOM)
    )
    along = np.arange(-reach - behind, reach + ahead + 1) * _SEARCH_SPACING
    levels = terrain.level_under(ankles[:, None] + along[:, None] * forwards[:, None])
    levels = np.where(np.isnan(levels), ankles[:, 1:2] - 1, levels)
    soles = np.lib.stride_tricks.sliding_window_view(levels, behind + ahead + 1, axis=1)
    # A sole lies along the usual slope under it, which a riser does not change.
    soles = soles - np.median(np.diff(soles), axis=-1, keepdims=True) * np.arange(soles.shape[-1])
    gaps = np.minimum(soles.max(axis=-1, keepdims=True) - soles, _DEEPEST_GAP).mean(axis=-1)
    shifts = np.arange(-reach, reach + 1) * _SEARCH_SPACING
    costs, chosen = _GAP_COST * (gaps + widen(gaps.T, room).T) + abs(shifts), [0.0]
    # Of two treads, each foot takes the one that keeps the steps even.
    for cost in costs:
        chosen.append(shifts[(cost + _UNEVEN_COST * abs(shifts - chosen[-1])).argmin()])
    return np.array(chosen[1:])
