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
_OVERLAP, _HEEL_RISE = 0.25, 0.08  # seconds; for the second, a foot only rolls onto its toes
_WAVED_ABOUT = 2.5 * ON_FLOOR  # m
_STEPS_IN_A_LONE_STRIDE = 2.3
_NATURAL_SWING, _LONGEST_SWING = 0.85 * SLOWEST_BEAT, 1.25  # seconds
_TOO_SLOW = 1.3, 1.8  # times that


def step_alone(gap: Gap, foot: int, other: PathKeys, standing: Standing, planned: Array, gait: Gait) -> PathKeys | None:
    """Cross a gap with one foot, in the times when the other can bear the weight."""
    fps, (start, end) = standing.fps, standing.ankles(gap)[:, foot]
    lifts = standing.lifts(gap)[:, foot]
    if lifts.min() > _WAVED_ABOUT:
        return None  # it is being moved about in the air
    raised, distance = lifts > ON_FLOOR, float(norm(end - start))
    stride = max(_STEPS_IN_A_LONE_STRIDE * float(gait.step_length(distance * fps / gap.frames)), LONGEST_STRIDE)
    rests, undecided = _other_foot(gap, other, planned, fps)
    if distance <= stride and not raised.any() and _is_one_of_a_walk(gap, rests, fps):
        times = np.array([[gap.start + _HEEL_RISE * fps, gap.end]])
    else:
        chances = _chances(
            gap, np.concatenate([rests, undecided]), ceil(distance / stride), 2 if raised.all() else 1, fps
        )
        times = _swings(chances, _NATURAL_SWING * gait.habit * fps)
    times[0] -= raised[0] * (times[0, 0] - gap.start)
    times[-1] += raised[1] * (gap.end - times[-1, 1])
    between = np.linspace(start - lifts[0] * Y, end - lifts[1] * Y, len(times) + 1)[1:-1]
    return holds_between(times, np.concatenate([[start], between, [end]]))


def _other_foot(gap: Gap, other: PathKeys, planned: Array, fps: float) -> tuple[Array, Array]:
    """The stretches (n, 2) of a gap in which the other foot rests, and those in which it is yet to be planned."""
    inside = other.times[other.times.searchsorted(gap.start, "right") : other.times.searchsorted(gap.end)]
    times = np.array([gap.start, *inside, gap.end])
    resting = norm(changes(other.at(times))) * fps < _RESTING * np.minimum(changes(times), _SHORTEST_CHANCE * fps)
    undecided = np.flatnonzero(~resting & ~planned[((times[1:] + times[:-1]) / 2).astype(int)])
    return times[runs(resting)], times[undecided[:, None] + (0, 1)]


def _is_one_of_a_walk(gap: Gap, rests: Array, fps: float) -> bool:
    """Keyed step by step, an ankle leaves before the other rests, and lands after that one's heel is up."""
    return len(rests) == 1 and gap.start < rests[0, 0] and rests[0, 1] < gap.end and gap.frames < _LONGEST_SWING * fps


def _chances(gap: Gap, stretches: Array, wanted: int, fewest: int, fps: float) -> Array:
    """The best of the stretches (n, 2) to swing in."""
    chances = stretches[stretches[:, 1] - stretches[:, 0] >= _SHORTEST_CHANCE * fps]
    if len(chances) < (count := max(min(wanted, len(chances)), fewest)):
        edges = np.linspace(*gap, count + 1)
        return np.stack([edges[:-1], edges[1:]], axis=1)
    # Of equal chances take the later, since a key usually marks a landing.
    chances = chances[chances[:, 0].argsort()]
    lengths = np.minimum(chances[:, 1] - chances[:, 0], _AMPLE_CHANCE * fps)
    chances = chances[np.sort(lengths.argsort(kind="stable")[-count:])]
    # The first step of a walk and its last overlap the next and the one before, as those between them do.
    if chances[0, 0] - gap.start < _OVERLAP * fps:
        chances[0, 0] = min(chances[0, 0], gap.start + _HEEL_RISE * fps)
    if gap.end - chances[-1, 1] < _OVERLAP * fps:
        chances[-1, 1] = gap.end
    return chances


def _swings(chances: Array, natural: float) -> Array:
    """A swing fills the time that it is given, unless that is far more than the `natural` number of frames."""
    spans = chances[:, 1] - chances[:, 0]
    halves = (spans + (natural - spans) * fade(spans / natural, *_TOO_SLOW)) / 2
    return chances.mean(axis=1, keepdims=True) + halves[:, None] * (-1, 1)
