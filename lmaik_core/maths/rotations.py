"""Vectors (..., 3) and rotation matrices (..., 3, 3) in numpy, for any leading shape. Quaternions are WXYZ.

These stay out of torch so that reading a scene or a file needs no torch import.
"""

import numpy as np

from .layout import Array, chunks, copy, empty, outer, zeros

__all__ = ["Array"]

X, Y, Z = IDENTITY = np.eye(3)
LEVEL = X + Z  # multiplied in, it drops a vector's height
MIRROR = np.array([1.0, -1.0])  # the sign of X for the left and the right side
_TINY = 1e-12
_CHUNK = 4096  # rotations whose products of quaternions fit the cache
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)


def norm(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """Vectors of length one; zero stays zero."""
    return vectors / np.sqrt(dot(vectors, vectors) + _TINY**2)[..., None]


def middle(pairs: Array) -> Array:
    """Half way between the left and the right (frames, 2, ...)."""
    return (pairs[:, 0] + pairs[:, 1]) / 2


def on_ground(vectors: Array) -> Array:
    """Level parts as complex numbers z + ix: a heading is `exp(i yaw)`, and its left is `i` times that."""
    return vectors[..., 2] + 1j * vectors[..., 0]


def off_ground(places: Array) -> Array:
    """The level vectors of `on_ground` places."""
    return outer(places.imag, X) + outer(places.real, Z)


def raised(ways: Array, rise: Array) -> Array:
    """Unit vectors that head as `ways` do over the ground, and have `rise` for their Y."""
    return unit(ways * LEVEL) * np.sqrt(1 - rise**2)[..., None] + outer(rise, Y)


def cross(a: Array, b: Array) -> Array:
    """`np.cross`, without the set-up that dominates its time on a short shot."""
    a, b = a.T, b.T
    return a.take(_NEXT, 0).T * b.take(_LAST, 0).T - a.take(_LAST, 0).T * b.take(_NEXT, 0).T


def reject(vectors: Array, axis: Array) -> Array:
    """The part of each vector that is perpendicular to a unit axis."""
    return vectors - dot(vectors, axis)[..., None] * axis


def rotate(rotations: Array, vectors: Array) -> Array:
    return np.einsum("...ij,...j->...i", rotations, vectors, order="F")


def identities(*shape: int) -> Array:
    return copy(np.broadcast_to(IDENTITY, (*shape, 3, 3)))


def compose(first: Array, second: Array) -> Array:
    """`first @ second`, along time and not one small matrix after another."""
    result = empty(*np.broadcast(first, second).shape)
    for column in range(3):  # before numpy 2.3, one einsum for all three takes up to three times as long
        np.einsum("...ij,...j->...i", first, second[..., column], out=result[..., column])
    return result


def inverse(rotations: Array) -> Array:
    return rotations.swapaxes(-1, -2)


def from_axes(x: Array, y: Array) -> Array:
    """The rotation whose first column is along `x` and whose second is nearest `y`: the 6D representation."""
    x = unit(x)
    return from_unit_axes(x, unit(reject(y, x)))


def from_unit_axes(x: Array, y: Array) -> Array:
    """The rotation whose first two columns are `x` and `y`, which must already be of length one and square."""
    z = cross(x, y)
    result = empty(*z.shape, 3)
    result[..., 0], result[..., 1], result[..., 2] = x, y, z
    return result


def blend(a: Array, b: Array, weight: Array) -> Array:
    """From `a` at weight 0 to `b` at weight 1, for rotations well under half a turn apart."""
    mixed = a + weight[..., None, None] * (b - a)
    return from_axes(mixed[..., 0], mixed[..., 1])


def from_rotvec(rotvecs: Array) -> Array:
    """Rotations about each vector, by its length in radians."""
    angles = norm(rotvecs) + _TINY
    half = angles / 2
    return _from_unit_quaternion(_quaternion(np.cos(half), rotvecs * (np.sin(half) / angles)[..., None]))


def from_yaw(angles: Array) -> Array:
    """Rotations about Y, in radians: a quarter turn takes +Z to +X."""
    result, sin = zeros(*angles.shape, 3, 3), np.sin(angles)
    result[..., 0, 0] = result[..., 2, 2] = np.cos(angles)
    result[..., 0, 2], result[..., 2, 0] = sin, -sin
    result[..., 1, 1] = 1
    return result


def to_yaw(left: Array) -> Array:
    """The rotation about Y that takes +X towards each vector."""
    return np.arctan2(-left[..., 2], left[..., 0])


def between(source: Array, target: Array) -> Array:
    """The shortest rotation from one unit vector to another; undefined for opposite ones."""
    return from_quaternion(_quaternion(1 + dot(source, target), cross(source, target)))


def from_quaternion(quaternions: Array) -> Array:
    return _from_unit_quaternion(unit(quaternions))


def _quaternion(w: Array, axis: Array) -> Array:
    result = empty(*axis.shape[:-1], 4)
    result[..., 0], result[..., 1:] = w, axis
    return result


def _from_unit_quaternion(quaternions: Array) -> Array:
    flat = quaternions.T.reshape(4, -1)
    rotations = np.empty((9, flat.shape[1]))
    for part in chunks(flat.shape[1], _CHUNK):
        np.matmul(_OUTER_PRODUCT, (flat[:, None, part] * flat[:, part]).reshape(16, -1), out=rotations[:, part])
    return rotations.reshape(3, 3, *quaternions.T.shape[1:]).T


def _outer_product_map() -> Array:
    """The linear map from q q^T to the columns of that quaternion's rotation. Its transpose gives 4 q q^T - I back."""
    table = np.zeros((3, 3, 4, 4))
    for i, j in np.ndindex(3, 3):
        table[i, j, 1 + i, 1 + j] += 1
        table[i, j, 1 + j, 1 + i] += 1
        table[i, j, 0, 1:] = table[i, j, 1:, 0] = np.cross(IDENTITY[j], IDENTITY[i])
        table[i, j] += (i == j) * np.diag([1, -1, -1, -1])
    return table.swapaxes(0, 1).reshape(9, 16)


_OUTER_PRODUCT = _outer_product_map()


def to_quaternion(rotations: Array) -> Array:
    """Unit quaternions of either sign; `continuous` picks the signs for a curve."""
    flat = rotations.T.reshape(9, -1)
    quaternions = np.empty((4, flat.shape[1]))
    for part in chunks(flat.shape[1], _CHUNK):
        products = _OUTER_PRODUCT.T @ flat[:, part]
        products[::5] += 1
        # Each row is a multiple of the quaternion, and the one with the largest diagonal entry is the most exact.
        rows, largest = products.reshape(4, 4, -1), products[::5].max(axis=0)
        best = rows[0]
        for row in (1, 2, 3):
            np.copyto(best, rows[row], where=rows[row, row] == largest)
        quaternions[:, part] = best
    return unit(quaternions.reshape(4, *rotations.T.shape[2:]).T)


def continuous(quaternions: Array) -> Array:
    """The same rotations, signed so that each is nearest the one before it on the first axis."""
    flips = np.concatenate([quaternions[:1, ..., 0], dot(quaternions[1:], quaternions[:-1])]) < 0
    return quaternions * np.where(flips, -1.0, 1.0).cumprod(axis=0)[..., None]


def to_rotvec(rotations: Array) -> Array:
    quaternions = to_quaternion(rotations)
    w, axis = quaternions[..., :1], quaternions[..., 1:]
    return unit(axis) * np.copysign(2 * np.arctan2(norm(axis)[..., None], abs(w)), w)
