"""The gaps between foot keys, and which of them are jumps, walks or single steps."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from ..maths.layout import stack
from ..maths.rotations import LEVEL, Array, Y, norm
from ..maths.signals import changes, fade, larger_step
from ..rig.figure import HIGHEST_HEEL, ON_FLOOR
from .keys import SHUFFLE, PathKeys

GRAVITY = 9.81  # m/s^2
LONGEST_STRIDE = 1.5  # m: one foot does not go further without the other

_LONG_SECONDS = 0.6  # a shorter gap is one movement, which the Interpolator draws unaided
_SHORTEST_WALK_SECONDS = 0.28
_LONGEST_JUMP_SECONDS = 1.5
_MOSTLY = 0.6
_LEAST_STEP = 0.1  # m
_FLAT = 0.025  # m over the ground
_AIRBORNE = 1.5 * ON_FLOOR
_PUSH_SECONDS = 0.08  # added to a jump's fall
_LONGEST_LEAP, _LEAP_SHARE = 0.5, 0.4  # m, and the share of the way, that a jump goes before it must walk on
_PASSING_LIFT, _PASSING_SPEED = 0.12, 0.5  # m, at m/s
_HOLD_SPEED = 0.05  # m/s: a foot that is stiller between two keys bears weight


class Gap(NamedTuple):
    start: float
    end: float

    @property
    def frames(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, eq=False)
class Standing:
    """Both feet wherever either has a key, and how high they stand: on the floor, or on whatever one is held on."""

    feet: list[PathKeys]
    fps: float
    _times: Array
    _ankles: Array  # (times, 2, 3)
    _levels: Array
    _lifts: Array  # (times, 2)

    @staticmethod
    def of(feet: list[PathKeys], fps: float) -> "Standing":
        times = np.union1d(feet[0].times, feet[1].times)
        ankles = stack([foot.at(times) for foot in feet])
        held = stack([np.interp(times, foot.times, _in_a_hold(foot, fps)) for foot in feet]) == 1
        lower = ankles[..., 1].min(axis=1)
        # The lower foot stands where it is held, low or at an end, and where it is no peak and part of no jump.
        stands = held[np.arange(len(times)), ankles[..., 1].argmin(axis=1)] | (lower < _AIRBORNE)
        no_peak = lower[1:-1] < np.maximum(lower[:-2], lower[2:]) + _FLAT
        stands[1:-1] |= no_peak & (times[2:] - times[:-2] > _LONGEST_JUMP_SECONDS * fps)
        stands[[0, -1]] = True
        levels = np.interp(times, times[stands], np.where(lower < _AIRBORNE, np.minimum(lower, 0), lower)[stands])
        return Standing(feet, fps, times, ankles, levels, np.where(held, 0, ankles[..., 1] - levels[:, None]))

    def ankles(self, times: Gap | float) -> Array:
        """(..., 2, 3) at the times of keys."""
        return self._ankles[self._times.searchsorted(times)]

    def lifts(self, times: Gap | float) -> Array:
        """(..., 2): how far each foot is in the air at the times of keys."""
        return self._lifts[self._times.searchsorted(times)]

    def level(self, times: Gap | float) -> Array:
        return self._levels[self._times.searchsorted(times)]

    def distances(self, gap: Gap) -> Array:
        """(2,): how far each foot goes."""
        start, end = self.ankles(gap)
        return norm(end - start)


def _in_a_hold(foot: PathKeys, fps: float) -> Array:
    seconds = np.minimum(changes(foot.times) / fps, 1)
    return larger_step(norm(changes(foot.positions)) < _HOLD_SPEED * seconds)


def open_gaps(foot: PathKeys, fps: float, seconds: float = _LONG_SECONDS) -> list[Gap]:
    """The gaps of at least so many seconds in which a foot goes somewhere, and does not just lift or lower its heel."""
    chosen = (changes(foot.times) >= seconds * fps - 1e-6) & _steps(foot)
    return [*map(Gap, foot.times[:-1][chosen].tolist(), foot.times[1:][chosen].tolist())]


def _steps(foot: PathKeys) -> Array:
    """For each gap, whether the foot leaves its place. A heel goes up or down further than it goes along."""
    moves = changes(foot.positions)
    rises = abs(moves[:, 1])
    return (norm(moves) >= SHUFFLE) & ((norm(moves * LEVEL) >= rises) | (rises > HIGHEST_HEEL[0]))


def with_heels_down(foot: PathKeys) -> PathKeys:
    """A foot that rises where it stands is on its toes, and not on a stair."""
    heights, arrives = foot.positions[:, 1], np.concatenate([[True], _steps(foot)])
    lifts = heights - np.minimum.reduceat(heights, np.flatnonzero(arrives))[arrives.cumsum() - 1]
    return foot._replace(positions=foot.positions - (lifts * fade(lifts, *HIGHEST_HEEL))[:, None] * Y)


def walks(standing: Standing) -> list[Gap]:
    """The gaps that both feet have to cross, by steps. The feet must have been `aligned`."""

    def needs_steps(gap: Gap) -> bool:
        lifts = standing.lifts(gap)
        if gap.frames >= _LONG_SECONDS * standing.fps - 1e-6:
            return max(map(min, lifts.tolist())) < _AIRBORNE
        distances = standing.distances(gap)
        # In a short gap, only a standing pose that is taken to another place would glide.
        return bool(distances.min() > max(_LEAST_STEP, _MOSTLY * distances.max()) and lifts.max() < _FLAT)

    left, right = (set(open_gaps(foot, standing.fps, _SHORTEST_WALK_SECONDS)) for foot in standing.feet)
    return sorted(filter(needs_steps, left & right))


class Landing(NamedTuple):
    """Where a jump that is keyed only at its top meets the ground, on one side of that key."""

    time: float
    ankles: Array
    top: float
    grounded: float  # the time of the feet's next key on that side


def aligned(standing: Standing) -> tuple[Standing, list[Landing]]:
    """With keys added so that both feet start and end each walk together, and on the ground."""
    shared = _overlaps(standing)
    passing = [
        {
            time: _passing(standing, foot, gaps[foot], time)
            for both, gaps in shared
            for time in set(both) - set(gaps[foot])
        }
        for foot in (0, 1)
    ]
    standing = _with_keys(standing, passing)
    landings = [landing for gap, _ in shared for ends in (gap, gap[::-1]) if (landing := _landing(standing, *ends))]
    return _with_keys(standing, [{one.time: one.ankles[foot] for one in landings} for foot in (0, 1)]), landings


def _with_keys(standing: Standing, added: list[dict[float, Array]]) -> Standing:
    if not any(added):
        return standing
    feet = [foot.plus(list(keys), list(keys.values())) for foot, keys in zip(standing.feet, added, strict=True)]
    return Standing.of(feet, standing.fps)


def _overlaps(standing: Standing) -> list[tuple[Gap, tuple[Gap, Gap]]]:
    """Each long time for which both feet are on their way, with the two gaps that share it."""
    lefts, rights = (open_gaps(foot, standing.fps) for foot in standing.feet)
    found, index = [], 0
    for left in lefts:
        while index < len(rights) and rights[index].start < left.end:
            right = rights[index]
            both = Gap(max(left.start, right.start), min(left.end, right.end))
            together = both.frames > _MOSTLY * max(left.frames, right.frames)
            if both.frames >= _LONG_SECONDS * standing.fps and (
                together or max(standing.distances(left)[0], standing.distances(right)[1]) > LONGEST_STRIDE
            ):
                found.append((both, (left, right)))
            if right.end > left.end:
                break
            index += 1
    return found


def _passing(standing: Standing, foot: int, gap: Gap, time: float) -> Array:
    """Where a foot is when only the other has a key: at its own nearby key, or swinging by on a longer way."""
    nearest = min(gap, key=lambda end: abs(end - time))
    other_stays = standing.distances(Gap(nearest, time))[1 - foot] < SHUFFLE
    if other_stays or abs(nearest - time) < _LONG_SECONDS * standing.fps:
        return standing.ankles(nearest)[foot]
    speed = float(standing.distances(gap)[foot]) * standing.fps / gap.frames
    return standing.ankles(time)[foot] + Y * _PASSING_LIFT * min(speed / _PASSING_SPEED, 1)


def _landing(standing: Standing, time: float, other: float) -> Landing | None:
    """If both feet are in the air at one end of a gap: when and where, towards its other end, they meet the ground."""
    if (height := min(standing.lifts(time).tolist())) < _AIRBORNE:
        return None
    fall = (sqrt(2 * height / GRAVITY) + _PUSH_SECONDS) * standing.fps
    if 2 * fall > abs(other - time):
        return None
    top, places = standing.ankles(time), standing.ankles(other)
    way = (places - top) * LEVEL
    if (distance := float(norm(way.mean(axis=0)))) > 2 * _LONGEST_LEAP or standing.lifts(other).min() > ON_FLOOR:
        places = (top + way * min(_LONGEST_LEAP / max(distance, 1e-9), _LEAP_SHARE)) * LEVEL + Y * standing.level(time)
    return Landing(round(time + float(np.copysign(fall, other - time)), 6), places, time, other)
