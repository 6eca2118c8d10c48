"""Operations along time, which is always the first axis."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec

import numpy as np

from .rotations import Array, chunks

_Options = ParamSpec("_Options")
_SHORT = 80  # samples; past that, making a matrix costs a batch of mixed lengths more than it saves
_ZERO, _ONE, _THREE = map(np.array, (0.0, 1.0, 3.0))  # numpy would convert a plain number on every call


def _linear(operation: Callable[Concatenate[Array, _Options], Array]) -> Callable[Concatenate[Array, _Options], Array]:
    """On a short signal, a linear operation is cheapest as its matrix, which depends only on the signal's length."""

    @lru_cache(maxsize=256)
    def matrix(length: int, /, *options: _Options.args, **named: _Options.kwargs) -> Array:
        return operation(np.eye(length), *options, **named)

    @wraps(operation)
    def run(values: Array, /, *options: _Options.args, **named: _Options.kwargs) -> Array:
        if (length := len(values)) > _SHORT:
            return operation(values, *options, **named)
        product = matrix(length, *options, **named).dot  # type: ignore[arg-type]
        if values.ndim < 3:
            return product(values)
        return product(values.reshape(length, -1)).reshape(-1, *values.shape[1:])

    return run


def along_time(weights: Array, values: Array) -> Array:
    """`weights`, with trailing axes added so that it broadcasts against `values`."""
    return weights.reshape(weights.shape + (1,) * (values.ndim - weights.ndim))


def saturate(values: Array) -> Array:
    return np.minimum(np.maximum(values, _ZERO), _ONE)


def smoothstep(values: Array) -> Array:
    values = saturate(values)
    return values * values * (_THREE - values - values)


def soft_limit(values: Array, limit: Array | float, margin: Array | float) -> Array:
    """`values`, easing into `limit` from `margin` below it."""
    within = np.minimum(values, limit - margin)
    return within + margin * np.tanh((values - within) / margin)


@_linear
def slope(values: Array) -> Array:
    """Change per sample: central differences, and one-sided ones at the two ends."""
    result = np.empty_like(values)
    result[1:-1] = (values[2:] - values[:-2]) / 2
    result[0], result[-1] = values[1] - values[0], values[-1] - values[-2]
    return result


def lerp(values: Array, times: Array) -> Array:
    """Linear samples at fractional indices, of any shape."""
    before = np.minimum(times.astype(int), len(values) - 2)
    start = values[before]
    return start + along_time(times - before, start) * (values[before + 1] - start)


_CATMULL_ROM = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2


def spline(values: Array, times: Array) -> Array:
    """Catmull-Rom samples at fractional indices."""
    flat = values.reshape(len(values), -1)
    padded = np.concatenate([2 * flat[:1] - flat[1:2], flat, 2 * flat[-1:] - flat[-2:-1]])
    before = np.minimum(times.astype(int), len(values) - 2)
    weights = (times - before)[:, None, None] ** np.arange(4) @ _CATMULL_ROM
    result = np.empty((len(times), 1, flat.shape[1]))
    for part in chunks(len(times)):
        np.matmul(weights[part], padded[before[part, None] + np.arange(4)], out=result[part])
    return result.reshape(len(times), *values.shape[1:])


def hermite(values: tuple[Array, Array], slopes: tuple[Array, Array], span: Array, share: Array) -> Array:
    """The cubic between two keys that are `span` apart, at a share of the way."""
    bulge = span * share * (1 - share) * ((1 - share) * slopes[0] - share * slopes[1])
    return values[0] + smoothstep(share) * (values[1] - values[0]) + bulge


def spread(length: int, count: int) -> Array:
    """`count` fractional indices, evenly from the first of `length` samples to the last."""
    return np.arange(count) * (length - 1) / (count - 1)


@_linear
def resample(values: Array, count: int) -> Array:
    """The same stretch of time in `count` samples, by straight lines."""
    return lerp(values, spread(len(values), count))


@_linear
def resample_smoothly(values: Array, count: int) -> Array:
    return spline(values, spread(len(values), count))


def windows(values: Array, radius: int) -> Array:
    """A view (time, 2 * radius + 1, channels) of each sample's neighbours, with the ends repeated."""
    flat = values.reshape(len(values), -1)
    padded = flat.take(np.arange(-radius, len(flat) + radius), axis=0, mode="clip")
    shape = (len(flat), 2 * radius + 1, flat.shape[1])
    return np.ndarray(shape, padded.dtype, padded, strides=(padded.strides[0], *padded.strides))


@_linear
def smooth(values: Array, sigma: float) -> Array:
    """A Gaussian blur; `sigma` is in samples."""
    kernel = _gaussian(sigma)
    return (kernel @ windows(values, len(kernel) // 2)).reshape(values.shape)


@_linear
def detrend(values: Array, sigma: float) -> Array:
    """What a blur would take out. Mirrored through its ends, a signal keeps its pace up to them when it is blurred."""
    margin = len(_gaussian(sigma)) // 2
    mirrored = np.pad(values, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    return values - smooth(mirrored, sigma)[margin:-margin]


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


def wrap(angles: Array) -> Array:
    """The same turns, the short way round. A little off centre, so that rounding never decides an exact half turn."""
    return (angles + 3.1) % (2 * np.pi) - 3.1


def unwrap(angles: Array) -> Array:
    return np.concatenate([angles[:1], wrap(angles[1:] - angles[:-1])]).cumsum()


def integrate(steps: Array, stiffness: Array, anchors: Array, pull: Array) -> Array:
    """The curves x (time, n, 3) that minimise `stiffness |diff(x) - steps|^2 + pull |x - anchors|^2`.

    The weights are (time - 1, n, 1) and (time, n, 1). The system is tridiagonal, and is solved by cyclic reduction.
    """
    # With every weight spread over the three axes, each step below is one pass over flat memory.
    stiffness, diagonal = stiffness.repeat(3, axis=-1), pull.repeat(3, axis=-1)
    right, forces = diagonal * anchors, stiffness * steps
    diagonal[1:] += stiffness
    diagonal[:-1] += stiffness
    right[1:] += forces
    right[:-1] -= forces
    link, stride = stiffness, 1
    while stride < len(right):
        # Views, since assigning to a slice would copy each result onto itself.
        early, late, early_right, late_right = diagonal[:-stride], diagonal[stride:], right[:-stride], right[stride:]
        down, up = link / early, link / late
        from_before, from_after = down * early_right, up * late_right
        late_right += from_before
        early_right += from_after
        late -= down * link
        early -= up * link
        link, stride = up[:-stride] * link[stride:], 2 * stride
    return right / diagonal
