"""Steps that one foot takes while the other keeps to keys of its own."""

from math import ceil

import numpy as np

from ..maths.rotations import Array, Y, norm
from ..maths.signals import changes, fade, runs
from ..rig.figure import ON_FLOOR
from .gait import SLOWEST_BEAT, Gait
from .gaps import LONGEST_STRIDE, Gap, Standing
from .keys import PathKeys, holds_between

_RESTING = 0.15  # m/s
_SHORTEST_CHANCE, _AMPLE_CHANCE = 0.2, 0.4  # seconds for which the other foot can bear the weight
_WAVED_ABOUT = 2.5 * ON_FLOOR  # m
_STEPS_IN_A_LONE_STRIDE = 2.3
_NATURAL_SWING = 0.85 * SLOWEST_BEAT  # seconds
_TOO_SLOW = 1.3, 1.8  # times that


def step_alone(gap: Gap, foot: int, other: PathKeys, standing: Standing, planned: Array, gait: Gait) -> PathKeys | None:
    """Cross a gap with one foot, in the times when the other can bear the weight."""
    fps, (start, end) = standing.fps, standing.ankles(gap)[:, foot]
    lifts = standing.lifts(gap)[:, foot]
    if lifts.min() > _WAVED_ABOUT:
        return None  # it is being moved about in the air
    raised, distance = lifts > ON_FLOOR, float(norm(end - start))
    chances = _chances(gap, other, planned, fps)
    stride = max(_STEPS_IN_A_LONE_STRIDE * float(gait.step_length(distance * fps / gap.frames)), LONGEST_STRIDE)
    count = max(min(ceil(distance / stride), len(chances)), 2 if raised.all() else 1)
    if len(chances) < count:
        edges = np.linspace(*gap, count + 1)
        chances = np.stack([edges[:-1], edges[1:]], axis=1)
    # Of equal chances take the later, since a key usually marks a landing.
    lengths = np.minimum(chances[:, 1] - chances[:, 0], _AMPLE_CHANCE * fps)
    chances = chances[np.sort(lengths.argsort(kind="stable")[-count:])]
    # A swing fills the time that it is given, unless that is far too long.
    natural, spans = _NATURAL_SWING * gait.habit * fps, chances[:, 1] - chances[:, 0]
    halves = (spans + (natural - spans) * fade(spans / natural, *_TOO_SLOW)) / 2
    times = chances.mean(axis=1, keepdims=True) + halves[:, None] * (-1, 1)
    times[0] -= raised[0] * (times[0, 0] - gap.start)
    times[-1] += raised[1] * (gap.end - times[-1, 1])
    between = np.linspace(start - lifts[0] * Y, end - lifts[1] * Y, count + 1)[1:-1]
    return holds_between(times, np.concatenate([[start], between, [end]]))


def _chances(gap: Gap, other: PathKeys, planned: Array, fps: float) -> Array:
    """The stretches (n, 2) of a gap in which the other foot rests, or is yet to be planned."""
    inside = other.times[other.times.searchsorted(gap.start, "right") : other.times.searchsorted(gap.end)]
    times = np.array([gap.start, *inside, gap.end])
    resting = norm(changes(other.at(times))) * fps < _RESTING * np.minimum(changes(times), _SHORTEST_CHANCE * fps)
    undecided = np.flatnonzero(~resting & ~planned[((times[1:] + times[:-1]) / 2).astype(int)])
    chances = times[np.concatenate([runs(resting), undecided[:, None] + (0, 1)])]
    chances = chances[chances[:, 1] - chances[:, 0] >= _SHORTEST_CHANCE * fps]
    return chances[chances[:, 0].argsort()]
