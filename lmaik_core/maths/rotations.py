"""Vectors (..., 3) and rotation matrices (..., 3, 3) in numpy, for any leading shape. Quaternions are WXYZ.

These stay out of torch so that reading a scene or a file needs no torch import.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

X, Y, Z = IDENTITY = np.eye(3)
LEVEL = X + Z  # multiplied in, it drops a vector's height
MIRROR = np.array([1.0, -1.0])  # the sign of X for the left and the right side
_TINY = 1e-12
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def chunks(count: int, size: int = 1024) -> list[slice]:
    """Stretches of a long array, so that a step's temporaries stay small."""
    return [slice(start, start + size) for start in range(0, count, size)]


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)


dot: Callable[[Array, Array], Array] = getattr(np, "vecdot", _dot)  # faster, but older Blenders have numpy 1


def norm(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """Vectors of length one; zero stays zero."""
    return vectors / np.sqrt(dot(vectors, vectors) + _TINY**2)[..., None]


def on_ground(vectors: Array) -> Array:
    """Level parts as complex numbers z + ix: a heading is `exp(i yaw)`, and its left is `i` times that."""
    return vectors[..., 2] + 1j * vectors[..., 0]


def off_ground(places: Array) -> Array:
    """The level vectors of `on_ground` places."""
    return places.imag[..., None] * X + places.real[..., None] * Z


def raised(ways: Array, rise: Array) -> Array:
    """Unit vectors that head as `ways` do over the ground, and have `rise` for their Y."""
    return unit(ways * LEVEL) * np.sqrt(1 - rise**2)[..., None] + rise[..., None] * Y


def cross(a: Array, b: Array) -> Array:
    """`np.cross`, without the set-up that dominates its time on a short shot."""
    return a.take(_NEXT, -1) * b.take(_LAST, -1) - a.take(_LAST, -1) * b.take(_NEXT, -1)


def reject(vectors: Array, axis: Array) -> Array:
    """The part of each vector that is perpendicular to a unit axis."""
    return vectors - dot(vectors, axis)[..., None] * axis


def rotate(rotations: Array, vectors: Array) -> Array:
    return np.einsum("...ij,...j->...i", rotations, vectors)


def each_times(rotations: Array, fixed: Array) -> Array:
    """`rotations @ fixed` for (frames, n, 3, 3) and (n, 3, 3), as n products and not one for each pair."""
    stacked = rotations.swapaxes(0, 1).reshape(len(fixed), -1, 3)
    return (stacked @ fixed).reshape(len(fixed), -1, 3, 3).swapaxes(0, 1)


def inverse(rotations: Array) -> Array:
    return rotations.swapaxes(-1, -2)


def from_axes(x: Array, y: Array) -> Array:
    """The rotation whose first column is along `x` and whose second is nearest `y`: the 6D representation."""
    x = unit(x)
    return from_unit_axes(x, unit(reject(y, x)))


def from_unit_axes(x: Array, y: Array) -> Array:
    """The rotation whose first two columns are `x` and `y`, which must already be of length one and square."""
    z = cross(x, y)
    result = np.empty((*z.shape, 3))
    result[..., 0], result[..., 1], result[..., 2] = x, y, z
    return result


def blend(a: Array, b: Array, weight: Array) -> Array:
    """From `a` at weight 0 to `b` at weight 1, for rotations well under half a turn apart."""
    mixed = a + weight[..., None, None] * (b - a)
    return from_axes(mixed[..., 0], mixed[..., 1])


def from_rotvec(rotvecs: Array) -> Array:
    """Rotations about each vector, by its length in radians."""
    angles = norm(rotvecs)[..., None] + _TINY
    half = angles / 2
    return _from_unit_quaternion(np.concatenate([np.cos(half), rotvecs * (np.sin(half) / angles)], axis=-1))


def from_yaw(angles: Array) -> Array:
    """Rotations about Y, in radians: a quarter turn takes +Z to +X."""
    result, sin = np.zeros((*angles.shape, 3, 3)), np.sin(angles)
    result[..., 0, 0] = result[..., 2, 2] = np.cos(angles)
    result[..., 0, 2], result[..., 2, 0] = sin, -sin
    result[..., 1, 1] = 1
    return result


def to_yaw(left: Array) -> Array:
    """The rotation about Y that takes +X towards each vector."""
    return np.arctan2(-left[..., 2], left[..., 0])


def between(source: Array, target: Array) -> Array:
    """The shortest rotation from one unit vector to another; undefined for opposite ones."""
    return from_quaternion(np.concatenate([1 + dot(source, target)[..., None], cross(source, target)], axis=-1))


def from_quaternion(quaternions: Array) -> Array:
    return _from_unit_quaternion(unit(quaternions))


def _from_unit_quaternion(quaternions: Array) -> Array:
    flat = quaternions.reshape(-1, 4)
    rotations = np.empty((len(flat), 9))
    for part in chunks(len(flat), 8192):
        outer = (flat[part, :, None] * flat[part, None]).reshape(-1, 16)
        np.matmul(outer, _OUTER_PRODUCT.T, out=rotations[part])
    return rotations.reshape(*quaternions.shape[:-1], 3, 3)


def _outer_product_map() -> Array:
    """The linear map from a flattened rotation to 4 q q^T - I, for its quaternion q. Its transpose maps q q^T back."""
    table = np.zeros((3, 3, 4, 4))
    for i, j in np.ndindex(3, 3):
        table[i, j, 1 + i, 1 + j] += 1
        table[i, j, 1 + j, 1 + i] += 1
        table[i, j, 0, 1:] = table[i, j, 1:, 0] = np.cross(IDENTITY[j], IDENTITY[i])
        table[i, j] += (i == j) * np.diag([1, -1, -1, -1])
    return table.reshape(9, 16)


_OUTER_PRODUCT = _outer_product_map()


def to_quaternion(rotations: Array) -> Array:
    """Unit quaternions of either sign; `continuous` picks the signs for a curve."""
    flat = rotations.reshape(-1, 9)
    quaternions = np.empty((len(flat), 4))
    for part in chunks(len(flat), 8192):
        outer = flat[part] @ _OUTER_PRODUCT
        outer[:, ::5] += 1
        quaternions[part] = unit(outer.reshape(-1, 4, 4)[np.arange(len(outer)), outer[:, ::5].argmax(axis=1)])
    return quaternions.reshape(*rotations.shape[:-2], 4)


def continuous(quaternions: Array) -> Array:
    """The same rotations, signed so that each is nearest the one before it on the first axis."""
    flips = np.concatenate([quaternions[:1, ..., 0], dot(quaternions[1:], quaternions[:-1])]) < 0
    return quaternions * np.where(flips, -1.0, 1.0).cumprod(axis=0)[..., None]


def to_rotvec(rotations: Array) -> Array:
    quaternions = to_quaternion(rotations)
    w, axis = quaternions[..., :1], quaternions[..., 1:]
    return unit(axis) * np.copysign(2 * np.arctan2(norm(axis)[..., None], abs(w)), w)
