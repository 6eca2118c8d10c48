"""BVH's Euler angles: radians, turning about the listed axes (0, 1, 2 for X, Y, Z) from the outside in."""

import numpy as np

from ..rotations import IDENTITY, Array


def euler_to_matrix(angles: Array, order: tuple[int, ...]) -> Array:
    """Angles (..., len(order)) to rotations (..., 3, 3)."""
    result = np.broadcast_to(IDENTITY, (*angles.shape[:-1], 3, 3)).copy()
    cos, sin = np.cos(angles), np.sin(angles)
    for step, axis in enumerate(order):
        c, s = cos[..., step, None], sin[..., step, None]
        first, second = result[..., (axis + 1) % 3], result[..., (axis + 2) % 3]
        first[...], second[...] = c * first + s * second, c * second - s * first
    return result
