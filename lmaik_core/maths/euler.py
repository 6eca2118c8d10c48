"""Euler angles in radians, turning about the listed axes (0, 1, 2 for X, Y, Z) from the outside in."""

import numpy as np

from .rotations import Array, identities


def from_euler(angles: Array, order: tuple[int, ...]) -> Array:
    """Angles (..., len(order)) to rotations (..., 3, 3)."""
    result = identities(*angles.shape[:-1])
    cos, sin = np.cos(angles, order="F"), np.sin(angles, order="F")
    for step, axis in enumerate(order):
        c, s = cos[..., step, None], sin[..., step, None]
        first, second = result[..., (axis + 1) % 3], result[..., (axis + 2) % 3]
        first[...], second[...] = c * first + s * second, c * second - s * first
    return result


def to_euler(rotations: Array, order: tuple[int, ...]) -> Array:
    """Rotations (frames, ..., 3, 3) to angles (frames, ..., 3) that change as little as they can between frames."""
    i, j, k = order
    sign = 1 if j == (i + 1) % 3 else -1
    row_j, row_k = rotations[..., j, :], rotations[..., k, :]
    cosine = np.hypot(row_j[..., k], row_k[..., k])
    first = np.arctan2(-sign * row_j[..., k], row_k[..., k])
    if (locked := cosine < 1e-7).any():
        # At gimbal lock any first angle will do, so it keeps its last value.
        frames = np.arange(len(first)).reshape(-1, *(1,) * (first.ndim - 1))
        known = np.maximum.accumulate(np.where(locked, -1, frames))
        first = np.where(known < 0, 0, np.take_along_axis(first, known, axis=0))
    # The last angle is read from what the first leaves over, so the three agree however ill-defined the first is.
    c, s = np.cos(first), sign * np.sin(first)
    last = np.arctan2(sign * (c * row_j[..., i] + s * row_k[..., i]), c * row_j[..., j] + s * row_k[..., j])
    angles = np.stack([first, np.arctan2(sign * rotations[..., i, k], cosine), last], axis=-1)
    return _continuous(angles) if len(angles) > 1 and abs(angles[1:] - angles[:-1]).max() > 1 else angles


def _continuous(angles: Array) -> Array:
    """Each rotation has a second set of angles, and whole turns to spare: take those nearest the frame before."""
    twins = angles * (1, -1, 1) + np.pi

    def distance(a: Array, b: Array) -> Array:
        return abs((a - b + np.pi) % (2 * np.pi) - np.pi).sum(axis=-1, keepdims=True)

    switches = distance(twins[1:], angles[:-1]) < distance(angles[1:], angles[:-1])
    angles[1:] = np.where(np.logical_xor.accumulate(switches), twins[1:], angles[1:])
    angles[1:] -= 2 * np.pi * np.rint((angles[1:] - angles[:-1]) / (2 * np.pi)).cumsum(axis=0)
    return angles
