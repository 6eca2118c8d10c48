"""The times at which the networks run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from ..maths.layout import pick
from ..maths.rotations import Array
from ..maths.signals import Spline, along_time, lerp, smooth, spread
from ..plan.timeline import Timeline
from .features import RATE

SEED_SECONDS = 0.17  # one seed gives way to the next over a few times this


@dataclass(frozen=True, eq=False)
class Ticks:
    """Evenly spaced, and reaching both ends of the timeline. A loop's turn holds an even number, or it limps."""

    times: Array  # (ticks,) fractional frames; the outermost may lie past the timeline
    frames: int
    fps: float
    turn: slice | None  # of a loop's ticks, those from its first frame to its last
    elapsed: int  # as for the timeline
    seeds: Array  # (ticks,)

    @staticmethod
    def over(timeline: Timeline) -> "Ticks":
        spacing, turn = timeline.fps / RATE, None
        anchor = -timeline.elapsed % spacing
        if loop := timeline.loop:
            count = 2 * max(round(loop.period / spacing / 2), 1)
            spacing, anchor = loop.period / count, loop.start
            turn = slice(ceil(anchor / spacing), ceil(anchor / spacing) + count + 1)
        numbers = np.arange(-ceil(anchor / spacing), max(ceil((timeline.frames - 1 - anchor) / spacing), 2) + 1)
        times = anchor + spacing * numbers
        seeds = timeline.seeds[times.clip(0, timeline.frames - 1).astype(int)]
        return Ticks(times, timeline.frames, timeline.fps, turn, timeline.elapsed, seeds)

    @cached_property
    def inside(self) -> Array:
        return self.times.clip(0, self.frames - 1)

    @property
    def first(self) -> int:
        """The number of the first tick, counted from the take's beginning, so that an excerpt keeps time with it."""
        return round((self.times[0] + self.elapsed) / (self.times[1] - self.times[0]))

    def sample(self, per_frame: Array) -> Array:
        return lerp(per_frame, self.inside)

    @cached_property
    def curve(self) -> Spline:
        """Takes values at the ticks to every frame, with no corners."""
        return Spline(len(self.times), (np.arange(self.frames) - self.times[0]) / (self.times[1] - self.times[0]))

    def closed(self, per_tick: Array) -> Array:
        """In a loop, the baked turn's values on every turn, with what little they drift over it taken out."""
        if not self.turn:
            return per_tick
        turn = per_tick[self.turn]
        turn = turn - along_time(spread(2, len(turn)) - 0.5, turn) * (turn[-1] - turn[0])
        return pick(turn, (np.arange(len(per_tick)) - self.turn.start) % (len(turn) - 1))

    def seeded(self, of_seed: Callable[[int], Array]) -> Array:
        """What each seed gives (ticks, n), for as long as it holds."""
        if len(seeds := np.unique(self.seeds).tolist()) == 1:
            return of_seed(seeds[0])
        shares = (smooth(1.0 * (self.seeds == seed), SEED_SECONDS * RATE)[:, None] for seed in seeds)
        return sum((share * of_seed(seed) for seed, share in zip(seeds, shares, strict=True)), np.zeros(1))

    def waves(self, hertz: Array, phases: Array) -> Array:
        """Sines (ticks, n). In a loop each has a whole number of cycles, and one that is too slow for that fades."""
        seconds = (self.times[:, None] - (self.times[self.turn.start] if self.turn else -self.elapsed)) / self.fps
        if not self.turn:
            return np.sin(2 * np.pi * hertz * seconds + phases)
        period = seconds[self.turn.stop - 1, 0]
        cycles = np.maximum((hertz * period).round(), 1)
        return np.sin(2 * np.pi * cycles * seconds / period + phases) * np.minimum(hertz * period / cycles, 1) ** 0.5
