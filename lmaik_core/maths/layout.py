"""How arrays lie in memory: time is their first axis, and also the one that is contiguous (Fortran order).

numpy's inner loop then runs over the frames and not over the three parts of a vector, which is three to six times as
fast. Arithmetic and slices keep that order. These functions stand in for the operations that would lose it; an array
in any other order gives the same results, more slowly.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Frames = Array | slice


def empty(*shape: int) -> Array:
    return np.empty(shape, order="F")


def zeros(*shape: int) -> Array:
    return np.zeros(shape, order="F")


def copy(values: Array) -> Array:
    return values.copy("F")


def pick(values: Array, rows: Frames) -> Array:
    """`values[rows]`, for a slice or for indices of any shape."""
    if isinstance(rows, slice):
        return values[rows]
    # `take` first copies all of an array that is in another order, which is a waste for a few rows.
    is_few = not values.flags.f_contiguous and 8 * rows.size < len(values)
    return copy(values[rows]) if is_few else values.T.take(rows.T, axis=-1).T


def pick_columns(values: Array, columns: Array) -> Array:
    """`values[:, columns]`"""
    return values.T.take(columns, axis=-2).T if values.flags.f_contiguous else copy(values[:, columns])


def stack(parts: list[Array]) -> Array:
    """Side by side, on a new second axis."""
    result = empty(len(parts[0]), len(parts), *parts[0].shape[1:])
    for column, part in enumerate(parts):
        result[:, column] = part
    return result


def outer(weights: Array, constants: Array) -> Array:
    """`weights[..., None] * constants`"""
    return np.multiply(weights[..., None], constants, order="F")


def combine(shares: Array, values: Array) -> Array:
    """`shares @ values`, for (m, n) or (n,) shares of the vectors (time, n, 3)."""
    return (shares @ values.T).T


def chunks(count: int, size: int = 1024) -> list[slice]:
    """Stretches of a long array, so that a step's temporaries stay small."""
    return [slice(start, start + size) for start in range(0, count, size)]
