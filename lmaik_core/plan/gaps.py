"""The gaps between foot keys, and which of them are jumps, walks or single steps."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, norm
from ..rig.figure import ON_FLOOR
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
_HOLD_SECONDS, _HOLD_SPEED = 0.08, 0.05  # a foot that stays so long and so still bears weight


class Gap(NamedTuple):
    start: float
    end: float

    @property
    def frames(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, eq=False)
class Standing:
    """How high the feet's keys stand: on the floor, or on whatever a foot is held on."""

    feet: list[PathKeys]
    fps: float

    def ankles(self, times: Gap | float) -> Array:
        """(..., 2, 3)"""
        return np.stack([foot.at(np.array(times)) for foot in self.feet], axis=-2)

    def level(self, times: Array | float) -> Array:
        return np.interp(times, *self._levels)

    def lifts(self, time: float) -> Array:
        """(2,): how far each foot is in the air."""
        held = [np.interp(time, foot.times, holds) == 1 for foot, holds in zip(self.feet, self._held, strict=True)]
        return np.where(held, 0, self.ankles(time)[:, 1] - self.level(time))

    @cached_property
    def _held(self) -> list[Array]:
        """Whether each key of each foot is part of a hold."""
        steps = [
            norm(np.diff(foot.positions, axis=0)) * self.fps < _HOLD_SPEED * np.minimum(np.diff(foot.times), self.fps)
            for foot in self.feet
        ]
        return [np.append(still, False) | np.append(False, still) for still in steps]

    @cached_property
    def _levels(self) -> tuple[Array, Array]:
        """The times and heights of the keys on which the lower foot stands: it is held, low, or at an end."""
        times = np.union1d(self.feet[0].times, self.feet[1].times)
        heights = np.array([np.interp(times, foot.times, foot.positions[:, 1]) for foot in self.feet])
        held = np.array([np.interp(times, foot.times, on) == 1 for foot, on in zip(self.feet, self._held, strict=True)])
        lower = heights.min(axis=0)
        standing = held[heights.argmin(axis=0), np.arange(len(times))] | (lower < _AIRBORNE)
        standing[[0, -1]] = True
        # So does a key that is no higher than both of its neighbours, and too far from them to be part of one jump.
        no_peak = lower[1:-1] < np.maximum(lower[:-2], lower[2:]) + _FLAT
        standing[1:-1] |= no_peak & (times[2:] - times[:-2] > _LONGEST_JUMP_SECONDS * self.fps)
        return times[standing], np.where(lower < _AIRBORNE, np.minimum(lower, 0), lower)[standing]


def open_gaps(foot: PathKeys, fps: float, seconds: float = _LONG_SECONDS) -> list[Gap]:
    """The gaps of at least so many seconds in which a foot goes somewhere."""
    long = np.diff(foot.times) >= seconds * fps - 1e-6
    moving = norm(np.diff(foot.positions, axis=0)) >= SHUFFLE
    return [Gap(*foot.times[key : key + 2].tolist()) for key in np.flatnonzero(long & moving)]


def walks(feet: list[PathKeys], fps: float) -> list[Gap]:
    """The gaps that both feet have to cross, by steps. They must have been `aligned`."""
    standing = Standing(feet, fps)

    def needs_steps(gap: Gap) -> bool:
        lifts = np.array([standing.lifts(time) for time in gap])
        if gap.frames >= _LONG_SECONDS * fps - 1e-6:
            return bool(lifts.min(axis=1).max() < _AIRBORNE)
        # In a short gap, only a standing pose that is taken to another place would glide.
        near, far = sorted(norm(np.diff(standing.ankles(gap), axis=0)[0]))
        return bool(near > max(_LEAST_STEP, _MOSTLY * far) and lifts.max() < _FLAT)

    left, right = (set(open_gaps(foot, fps, _SHORTEST_WALK_SECONDS)) for foot in feet)
    return sorted(filter(needs_steps, left & right))


class Landing(NamedTuple):
    """Where a jump that is keyed only at its top meets the ground, on one side of that key."""

    time: float
    ankles: Array
    top: float
    grounded: float  # the time of the feet's next key on that side


def aligned(feet: list[PathKeys], fps: float) -> tuple[list[PathKeys], list[Landing]]:
    """With keys added so that both feet start and end each walk together, and on the ground."""
    shared = _overlaps(feet, fps)
    for foot in (0, 1):
        added = {
            time: _passing(feet, foot, gaps[foot], time, fps)
            for both, gaps in shared
            for time in both
            if time not in gaps[foot]
        }
        feet = [
            keys.plus(list(added), list(added.values())) if side == foot and added else keys
            for side, keys in enumerate(feet)
        ]
    standing = Standing(feet, fps)
    landings = [landing for gap, _ in shared for ends in (gap, gap[::-1]) if (landing := _landing(standing, *ends))]
    times = [landing.time for landing in landings]
    return [
        keys.plus(times, [landing.ankles[foot] for landing in landings]) for foot, keys in enumerate(feet)
    ], landings


def _overlaps(feet: list[PathKeys], fps: float) -> list[tuple[Gap, tuple[Gap, Gap]]]:
    """Each long time for which both feet are on their way, with the two gaps that share it."""
    found, rights, index = [], open_gaps(feet[1], fps), 0
    for left in open_gaps(feet[0], fps):
        while index < len(rights) and rights[index].start < left.end:
            right = rights[index]
            both = Gap(max(left.start, right.start), min(left.end, right.end))
            far = (
                max(
                    norm(np.diff(foot.at(np.array(gap)), axis=0)[0])
                    for foot, gap in zip(feet, (left, right), strict=True)
                )
                > LONGEST_STRIDE
            )
            if both.frames >= _LONG_SECONDS * fps and (far or both.frames > _MOSTLY * max(left.frames, right.frames)):
                found.append((both, (left, right)))
            if right.end > left.end:
                break
            index += 1
    return found


def _passing(feet: list[PathKeys], foot: int, gap: Gap, time: float, fps: float) -> Array:
    """Where a foot is when only the other has a key: at its own nearby key, or swinging by on a longer way."""
    nearest = min(gap, key=lambda end: abs(end - time))
    other_stays = norm(feet[1 - foot].at(nearest) - feet[1 - foot].at(time)) < SHUFFLE
    if other_stays or abs(nearest - time) < _LONG_SECONDS * fps:
        return feet[foot].at(nearest)
    speed = norm(feet[foot].at(gap.end) - feet[foot].at(gap.start)) * fps / gap.frames
    return feet[foot].at(time) + Y * _PASSING_LIFT * min(speed / _PASSING_SPEED, 1)


def _landing(standing: Standing, time: float, other: float) -> Landing | None:
    """If both feet are in the air at one end of a gap: when and where, towards its other end, they meet the ground."""
    height = standing.lifts(time).min()
    fall = (sqrt(2 * max(height, 0) / GRAVITY) + _PUSH_SECONDS) * standing.fps
    if height < _AIRBORNE or 2 * fall > abs(other - time):
        return None
    top, places = standing.ankles(time), standing.ankles(other)
    way = (places - top) * LEVEL
    if (distance := float(norm(way.mean(axis=0)))) > 2 * _LONGEST_LEAP or standing.lifts(other).min() > ON_FLOOR:
        places = (top + way * min(_LONGEST_LEAP / max(distance, 1e-9), _LEAP_SHARE)) * LEVEL + Y * standing.level(time)
    return Landing(time + float(np.copysign(fall, other - time)), places, time, other)
