"""Carrying a difference from the frames on which it is known to those around them."""

import numpy as np

from ..maths.layout import pick, zeros
from ..maths.rotations import Array, continuous, from_quaternion, from_rotvec, to_quaternion, to_rotvec
from ..maths.signals import along_time, fade, keys_around

REACH_SECONDS = 0.6  # how far from its frame an edit shows
EASE_SECONDS = 0.4  # for how long a difference keeps some of the speed with which it left a known stretch
_LETTING_GO_SECONDS = 0.12


def spread(values: Array, known: Array, fps: float, clock: Array | None = None, reach: float = REACH_SECONDS) -> Array:
    """`values` (frames, ...) where they are `known` (frames,). Elsewhere they ease to the next, or to zero.

    They last for `reach` seconds on a `clock` (frames,), which counts the frames unless it is given.
    """
    frames, rows = np.arange(len(known)), np.flatnonzero(known)
    if not len(rows):
        return np.zeros_like(values)
    clock = frames if clock is None else clock
    before, after = (rows[key] for key in keys_around(rows, frames))
    is_bounded = before < after
    span = np.minimum(np.where(is_bounded, clock[after] - clock[before], np.inf), reach * fps)
    easing = np.minimum(np.where(is_bounded, after - before, np.inf), EASE_SECONDS * fps)
    result = np.zeros_like(values)
    for source, way in ((before, 1), (after, -1)):
        away, behind = way * (frames - source), (source - way).clip(0, frames[-1])
        lasting = (away > 0) * fade(abs(clock - clock[source]) / span, 1, 0)
        coasting = known[behind] * away.clip(min=0) * (1 - away / easing).clip(0, 1) ** 2
        speeds = pick(values, source) - pick(values, behind)
        result += along_time(lasting, values) * pick(values, source) + along_time(coasting, values) * speeds
    result[rows] = values[rows]
    return result


def freedom(known: Array, fps: float) -> Array:
    """(frames,): 0 on the known frames, and 1 from a moment away."""
    return 1 - spread(np.ones(len(known)), known, fps, reach=_LETTING_GO_SECONDS)


def dense(frames: Array) -> Array:
    """Those of some keyed frames that have a key on either side, as along a path."""
    return frames[1:-1][frames[2:] - frames[:-2] == 2]


def spread_turns(turns: Array, known: Array, fps: float, lasting: Array | None = None) -> Array:
    """`spread` for rotations (frames, ..., 3, 3). With `lasting` (frames,), they span any gap, at that strength."""
    if lasting is None:
        return from_rotvec(spread(to_rotvec(turns), known, fps))
    quaternions = zeros(*turns.shape[:-2], 4)
    quaternions[known] = continuous(to_quaternion(turns[known]))
    vectors = to_rotvec(from_quaternion(spread(quaternions, known, fps, reach=np.inf)))
    return from_rotvec(along_time(lasting, vectors) * vectors)
