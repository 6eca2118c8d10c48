"""Operations along time, which is always the first axis."""

from functools import lru_cache
from typing import TypeVar

import numpy as np

from .layout import chunks, copy, pick
from .rotations import Array, norm

_Angles = TypeVar("_Angles", Array, float)


def along_time(weights: Array, values: Array) -> Array:
    """`weights`, with trailing axes added so that it broadcasts against `values`."""
    return weights.reshape(weights.shape + (1,) * (values.ndim - weights.ndim))


def saturate(values: Array) -> Array:
    return np.minimum(np.maximum(values, 0.0), 1.0)


def smoothstep(values: Array) -> Array:
    values = saturate(values)
    return values * values * (3 - 2 * values)


def fade(values: Array, zero_at: Array | float, one_at: Array | float) -> Array:
    """A test without a jump: 0 on the far side of `zero_at`, 1 on the far side of `one_at`, and smooth between."""
    return smoothstep((values - zero_at) / (one_at - zero_at))


def mix(a: Array, b: Array, weights: Array) -> Array:
    """From `a` at weight 0 to `b` at weight 1. The weights have the leading axes of the values."""
    difference = b - a
    return a + along_time(weights, difference) * difference


def soft_limit(values: Array, limit: Array | float, margin: Array | float) -> Array:
    """`values`, easing into `limit` from `margin` below it."""
    within = np.minimum(values, limit - margin)
    return within + margin * np.tanh((values - within) / margin)


def shortened(vectors: Array, limit: Array | float, margin: Array | float) -> Array:
    """Vectors whose length is held to `soft_limit`."""
    lengths = norm(vectors) + 1e-12
    return vectors * (soft_limit(lengths, limit, margin) / lengths)[..., None]


def changes(values: Array) -> Array:
    """From each sample to the next."""
    return values[1:] - values[:-1]


def summed(steps: Array) -> Array:
    """Zero, and then the sum after each step."""
    return np.concatenate([np.zeros_like(steps, shape=(1, *steps.shape[1:])), steps]).cumsum(axis=0)


def slope(values: Array) -> Array:
    """Change per sample: central differences, and one-sided ones at the two ends."""
    result = np.empty_like(values)
    result[1:-1] = (values[2:] - values[:-2]) / 2
    result[0], result[-1] = values[1] - values[0], values[-1] - values[-2]
    return result


def lerp(values: Array, times: Array) -> Array:
    """Linear samples at fractional indices, of any shape."""
    before = np.minimum(times.astype(int), len(values) - 2)
    return mix(pick(values, before), pick(values, before + 1), times - before)


def eased(frames: Array, values: Array, clock: Array) -> Array:
    """Values on every frame, easing from key to key as `clock` (frames,) advances."""
    if len(frames) == 1:
        return values.repeat(len(clock), axis=0)
    times = np.interp(clock, clock[frames], np.arange(len(frames)))
    whole = times.astype(int)
    return lerp(values, whole + smoothstep(times - whole))


def keys_around(keyed: Array, frames: Array) -> tuple[Array, Array]:
    """The indices of the key before each frame and of the key after. They are equal on a key, and outside them all."""
    return (keyed.searchsorted(frames, "right") - 1).clip(min=0), keyed.searchsorted(frames).clip(max=len(keyed) - 1)


_CATMULL_ROM = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
_SPLINE_BLOCK = 128  # samples


class Spline:
    """Catmull-Rom samples at rising fractional indices, of any values of one length."""

    def __init__(self, length: int, times: Array) -> None:
        before = np.minimum(times.astype(int), length - 2)
        weights = (times - before)[:, None] ** np.arange(4) @ _CATMULL_ROM
        self._blocks = []  # of the banded matrix that takes the padded values to the samples
        for part in chunks(len(times), _SPLINE_BLOCK):
            first = before[part.start]
            rows = before[part, None] - first + np.arange(4)
            block = np.zeros((rows[-1, -1] + 1, len(rows)))
            block[rows, np.arange(len(rows))[:, None]] = weights[part]
            self._blocks.append((slice(first, first + len(block)), block))

    def __call__(self, values: Array) -> Array:
        flat = values.T.reshape(-1, len(values))
        padded = np.concatenate([2 * flat[:, :1] - flat[:, 1:2], flat, 2 * flat[:, -1:] - flat[:, -2:-1]], axis=1)
        samples = np.concatenate([padded[:, rows] @ block for rows, block in self._blocks], axis=1)
        return samples.reshape(*values.T.shape[:-1], -1).T


def spline(values: Array, times: Array) -> Array:
    return Spline(len(values), times)(values)


def hermite(values: tuple[Array, Array], slopes: tuple[Array, Array], span: Array, share: Array) -> Array:
    """The cubic between two keys that are `span` apart, at a share of the way."""
    bulge = span * share * (1 - share) * ((1 - share) * slopes[0] - share * slopes[1])
    return values[0] + smoothstep(share) * (values[1] - values[0]) + bulge


def spread(length: int, count: int) -> Array:
    """`count` fractional indices, evenly from the first of `length` samples to the last."""
    return np.arange(count) * (length - 1) / (count - 1)


def _shifted(values: Array, radius: int) -> Array:
    """A view (2 * radius + 1, ..., time) of `values.T` at each shift in time, with the ends repeated."""
    values, count = values.T, len(values)
    padded = np.empty((*values.shape[:-1], count + 2 * radius), values.dtype)
    padded[..., :radius], padded[..., radius + count :] = values[..., :1], values[..., -1:]
    padded[..., radius : radius + count] = values
    return np.ndarray((2 * radius + 1, *values.shape), padded.dtype, padded, strides=(padded.itemsize, *padded.strides))


def widen(values: Array, radius: float) -> Array:
    """The largest value within `radius` samples."""
    return _shifted(values, round(radius)).max(axis=0).T


def smooth(values: Array, sigma: float) -> Array:
    """A Gaussian blur; `sigma` is in samples."""
    kernel = _gaussian(sigma)
    return np.einsum("k,k...->...", kernel, _shifted(values, len(kernel) // 2)).T


def unrippled(values: Array, sigma: float) -> Array:
    """A blur that gives back what it takes from slower changes."""
    blurred = smooth(values, sigma)
    return blurred + smooth(values - blurred, sigma)


def trend(values: Array, sigma: float) -> Array:
    """A blur that keeps a signal's value and pace at its ends, by mirroring it through them."""
    margin = len(_gaussian(sigma)) // 2
    widths = [(margin, margin)] + [(0, 0)] * (values.ndim - 1)
    return smooth(np.pad(values, widths, "reflect", reflect_type="odd"), sigma)[margin:-margin]


@lru_cache
def _gaussian(sigma: float) -> Array:
    radius = int(3 * sigma) + 1
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return kernel / kernel.sum()


def runs(mask: Array) -> Array:
    """The start and the stop (runs, 2) of each stretch in which a mask is set."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def larger_step(steps: Array) -> Array:
    """For each frame, the larger of a value on the step before it and on the step after it."""
    padded = np.concatenate([steps[:1], steps, steps[-1:]])
    return np.maximum(padded[1:], padded[:-1])


def wrap(angles: _Angles) -> _Angles:
    """The same turns, the short way round. A little off centre, so that rounding never decides an exact half turn."""
    return (angles + 3.1) % (2 * np.pi) - 3.1


def unwrap(angles: Array) -> Array:
    return np.concatenate([angles[:1], wrap(angles[1:] - angles[:-1])]).cumsum(axis=0)


def locked(paths: Array, resting: Array, blur: float = 1, pull: Array | float = 1) -> Array:
    """Paths (time, n, 3) that do not move on the steps where they are `resting` (time - 1, n).

    They make up the difference over about `blur` samples, and sooner where their `pull` (time, n) is over 1.
    """
    free = 1 - resting[..., None]
    pulls = np.broadcast_to(pull, paths.shape[:2])[..., None] * 1.0
    return integrate(changes(paths) * free, blur**2 / (free**2 + 1e-9), paths, pulls)


def integrate(steps: Array, stiffness: Array, anchors: Array, pull: Array) -> Array:
    """The curves x (time, n, 3) that minimise `stiffness |diff(x) - steps|^2 + pull |x - anchors|^2`.

    The weights are (time - 1, n, 1) and (time, n, 1). The system is tridiagonal, and is solved by cyclic reduction.
    """
    diagonal, right, forces = copy(pull), pull * anchors, stiffness * steps
    diagonal[1:] += stiffness
    diagonal[:-1] += stiffness
    right[1:] += forces
    right[:-1] -= forces
    link, stride = stiffness, 1
    while stride < len(right):
        down, up = link / diagonal[:-stride], link / diagonal[stride:]
        from_before, from_after = down * right[:-stride], up * right[stride:]
        right[stride:] += from_before
        right[:-stride] += from_after
        diagonal[stride:] -= down * link
        diagonal[:-stride] -= up * link
        link, stride = up[:-stride] * link[stride:], 2 * stride
    return right / diagonal
