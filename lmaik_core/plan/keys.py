"""The keys of several paths at fractional frames, and curves made to pass through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..maths.layout import pick
from ..maths.rotations import Array, norm
from ..maths.signals import fade, mix, saturate, slope, smoothstep

# Keys nearer than this are partly a hold, so that nudging one key of a hold changes the motion only a little.
FREE_FROM = 0.04  # m
SHUFFLE = 0.015  # m: between keys nearer than this, a path is a straight line and a foot does not leave the floor
EASE_SECONDS = 0.4  # over which a path slows into a hold
SLACK_SECONDS = 0.4  # from a key, a path is free to be restyled


class PathKeys(NamedTuple):
    """One path's keys."""

    times: Array  # (keys,) rising fractional frames
    positions: Array  # (keys, 3)
    loose: bool = False  # equal keys are then no hold

    def at(self, times: Array | float) -> Array:
        """On the straight lines between the keys."""
        return np.array([np.interp(times, self.times, axis) for axis in self.positions.T]).T

    def plus(self, times: Array | Sequence[float], positions: Array | Sequence[Array]) -> "PathKeys":
        """With more keys. Where there is one already, that stays."""
        merged, firsts = np.unique(np.concatenate([self.times, times]).round(6), return_index=True)
        return PathKeys(merged, np.concatenate([self.positions, np.reshape(positions, (-1, 3))])[firsts], self.loose)

    def spanning(self, last: int) -> "PathKeys":
        """With a key on frame 0 and on `last`, and none beyond them."""
        if self.times[0] == 0 and self.times[-1] == last:
            return self
        inside = (self.times > 0) & (self.times < last)
        times = np.concatenate([[0], self.times[inside], [last]])
        return PathKeys(times, self.at(times), self.loose)


def holds_between(swings: Array, places: Array) -> PathKeys:
    """Keys that hold each of the places, but for the times (n, 2) of the swings between them."""
    return PathKeys(np.maximum.accumulate(swings.ravel()), places.repeat(2, axis=0)[1:-1])


@dataclass(frozen=True, eq=False)
class Gaps:
    """Where some times fall among each path's keys. An axis of 2 is for the key before and the key after."""

    ends: Array  # (2, times, paths) indices of keys
    away: Array  # (2, times, paths) in frames
    share: Array  # (times, paths) of the gap that is behind
    freedom: Array  # (times, paths) 0 in a hold and between neighbouring frames, 1 in an open gap

    @cached_property
    def nearest(self) -> Array:
        """(times, paths): frames from the nearer key."""
        return np.minimum(*self.away)

    def at_ends(self, values: Array, paths: slice = slice(None)) -> Array:
        """Values (keys, ...) at each of the `ends` of some paths."""
        return pick(values, self.ends[..., paths].transpose(1, 2, 0)).swapaxes(0, 2).swapaxes(1, 2)

    def line(self, values: Array) -> Array:
        """Values (keys, n) on straight lines from key to key."""
        start, end = self.at_ends(values)
        return mix(start, end, self.share)


@dataclass(frozen=True, eq=False)
class Keys:
    """Several paths' keys, end to end. Each path has one on frame 0, and one on the last frame."""

    times: Array  # (keys,)
    positions: Array  # (keys, 3)
    paths: Array  # (keys,) which path each is on
    freedom: Array  # (keys,) of the gap that follows each
    bounds: Array  # (paths + 1,) where each path's keys begin

    @staticmethod
    def join(paths: Sequence[PathKeys]) -> "Keys":
        counts = [len(path.times) for path in paths]
        times = np.concatenate([path.times for path in paths]).astype(float)
        positions = np.concatenate([path.positions for path in paths])
        loose = np.repeat([path.loose for path in paths], counts)[1:]
        apart = np.maximum(fade(norm(positions[1:] - positions[:-1]), SHUFFLE, FREE_FROM), loose)
        freedom = np.append(apart * saturate(times[1:] - times[:-1] - 1), 0)
        return Keys(times, positions, np.arange(len(paths)).repeat(counts), freedom, np.cumsum([0, *counts]))

    def around(self, times: Array) -> Gaps:
        # With each path's times moved past those of the one before, one search serves them all.
        shifts = np.arange(len(self.bounds) - 1) * (self.times[-1] + 1)
        after = (self.times + shifts[self.paths]).searchsorted(shifts[:, None] + times, side="right")
        after = np.minimum(after, self.bounds[1:, None] - 1)
        ends = np.array([after - 1, after])
        ends, away = ends.swapaxes(1, 2), abs(self.times[ends] - times).swapaxes(1, 2)
        return Gaps(ends, away, away[0] / (away[0] + away[1] + 1e-12), pick(self.freedom, ends[0]))

    def sample(self, curves: Array) -> Array:
        """Curves (frames, paths, n) at the time of each key."""
        before = np.minimum(self.times.astype(int), len(curves) - 2)
        return mix(curves[before, self.paths], curves[before + 1, self.paths], self.times - before)


def slack(gaps: Gaps, fps: float) -> Array:
    """(frames, paths): how far anything may be added to a path. Not at all on a key or in a hold."""
    near, far = fade(gaps.away, 0, SLACK_SECONDS * fps)
    return near * far * gaps.freedom


def pin(curves: Array, keys: Keys, gaps: Gaps, fps: float) -> Array:
    """`curves` (frames, paths, 3), changed as little as will take them through the keys and keep their holds."""
    errors = gaps.at_ends(keys.positions - keys.sample(curves))
    bent = curves + mix(errors[0], errors[1], smoothstep(gaps.share))

    # Where a free gap meets a stiffer one, it adopts that one's velocity, so a hand eases into a hold.
    previous = np.arange(-1, len(keys.times) - 1)
    coming = (keys.positions - keys.positions[previous]) / np.maximum(keys.times - keys.times[previous], 1e-9)[:, None]
    going = coming.take(previous + 2, axis=0, mode="wrap")
    velocity, arriving = keys.sample(slope(curves)), keys.freedom[previous]
    kinks = mix(going, velocity, keys.freedom) - mix(coming, velocity, arriving)
    kinks[keys.bounds[:-1]] = kinks[keys.bounds[1:] - 1] = 0
    yields = 1 / (keys.freedom + arriving + 1e-9)
    easing = np.minimum(gaps.away[0] + gaps.away[1], EASE_SECONDS * fps)
    near = np.minimum(gaps.away / (easing + 1e-12), 1.0)
    bends = (easing * near * (1 - near) ** 2 * gaps.at_ends(yields))[..., None] * gaps.at_ends(kinks)
    return mix(gaps.line(keys.positions), bent - bends[0] - bends[1], gaps.freedom)
