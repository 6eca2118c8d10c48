"""How a moment of movement is described, in the library and in a shot alike. Library files depend on these numbers.

A tick is a row of vectors: the place of each path, and then the first two axes of each segment of the trunk.
Heights are from a standing ankle. A window is the ticks round one moment.
"""

import numpy as np

from ..learned.features import RATE
from ..maths.rotations import LEVEL, Array, norm
from ..rig.figure import HIPS_PATH, LEGS, MIRRORED, PATHS, TRUNK

REACH = 8  # ticks from the middle of a window to each end
OFFSETS = np.arange(-REACH, REACH + 1)
TAPER = np.cos(OFFSETS * np.pi / (2 * REACH + 2)) ** 2 / (REACH + 1)  # how much each tick counts; the sum is 1

POINTS, AXES = slice(0, len(PATHS)), slice(len(PATHS), len(PATHS) + 2 * TRUNK.stop)
OTHER_SIDE = [
    *(PATHS.index(MIRRORED[joint]) for joint in PATHS),
    *(AXES.start + 2 * segment + axis for segment in MIRRORED[TRUNK] for axis in (0, 1)),
]
_REFLECTION = np.array([(-1, 1, 1)] * len(PATHS) + [(1, -1, -1), (-1, 1, 1)] * TRUNK.stop, np.float32)
# What each vector moves with: the hands, chest and head with the hips, and each axis with the same one of the hips.
CARRIERS = np.array([HIPS_PATH] * 2 + [-1] * 3 + [HIPS_PATH] * 2 + [-1] * 2 + [AXES.start, AXES.start + 1] * 6)

# The index keeps the slowest waves of each path, and the mean of the hips' first axis, which is the body's left.
WAVES = (5, 5, 4, 4, 3, 1, 3, 1)
VECTOR_OF_WAVE = np.arange(len(WAVES)).repeat(WAVES)
_ORDER_OF_WAVE = np.concatenate([np.arange(count) for count in WAVES])
_COSINES = np.cos(np.outer(np.arange(len(OFFSETS)) + 0.5, np.arange(max(WAVES))) * np.pi / len(OFFSETS))
_BASIS = np.linalg.qr(_COSINES * np.sqrt(TAPER)[:, None])[0]
_BASIS = _BASIS * np.sign(_BASIS[0]) * np.sqrt(TAPER)[:, None]  # LAPACK builds differ in the signs


def mirrored(ticks: Array) -> Array:
    """Ticks (..., vectors, 3), or their first few vectors, with left and right exchanged."""
    count = ticks.shape[-2]
    return ticks[..., OTHER_SIDE[:count], :] * _REFLECTION[:count]


def centres(windows: Array) -> Array:
    """(..., 1, 1, 3): the place on the ground between the feet, in windows (..., ticks, vectors, 3)."""
    return (TAPER @ windows[..., LEGS, :].mean(axis=-2) * LEVEL)[..., None, None, :]


def describe(windows: Array) -> Array:
    """(windows, waves, 3). Two of these are about as far apart as their windows are, each seen from its centre."""
    vectors = windows[:, :, : len(WAVES)].copy()
    vectors[:, :, POINTS] -= centres(windows)
    waves = _BASIS.T @ vectors.reshape(*vectors.shape[:2], -1)
    return waves.reshape(*waves.shape[:2], -1, 3)[:, _ORDER_OF_WAVE, VECTOR_OF_WAVE]


def carried(ticks: Array) -> Array:
    """What each vector of ticks (..., vectors, 3) has from its carrier."""
    carriers = CARRIERS[: ticks.shape[-2]]
    return ticks[..., carriers, :] * (carriers >= 0)[:, None]


def speeds(ticks: Array) -> Array:
    """(..., ticks, vectors): how fast each vector changes against its carrier, in a second."""
    return norm(np.gradient(ticks - carried(ticks), axis=-3)) * RATE
