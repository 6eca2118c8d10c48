"""Finding the library's windows that are most like some asked ones. Every window is compared, so none is missed."""

from typing import NamedTuple

import numpy as np

from ..maths.rotations import LEVEL, Array, X, Y, Z
from ..rig.figure import ARMS
from .library import Library, shipped_library
from .windows import OTHER_SIDE, VECTOR_OF_WAVE, WAVES, describe, mirrored

_NEIGHBOURS = 48
_SOFTNESS, _ALIKE = 0.5, 0.002  # a share of the least distance, and square metres added to that
_SPEED_SAY = 0.01  # against 1 for a square metre between paths
_CHANCE, _ALIKE_IN_A_ROW = 0.5, 8  # the spread of a seed's factors on distances, and how many windows share one
_FAVOUR = 0.5  # on the distances of the user's own clips, which are few and were added to be followed
_BLOCK = 64  # windows


class Asked(NamedTuple):
    windows: Array  # (windows, ticks, vectors, 3) with the vectors that are indexed
    says: Array  # (windows, vectors) how much each of those counts
    hand_speeds: Array  # (windows,) in m/s, for a hand that has no say


class Found(NamedTuple):
    """Each is (windows, n)."""

    numbers: Array  # in the library
    are_mirrored: Array
    yaws: Array  # that make each fit, before it is mirrored
    shares: Array  # the furthest has none, so nothing jumps when another takes its place

    def blend(self, library: Library) -> tuple[Array, Array]:
        """The mean ticks (windows, ticks, vectors, 3), and the examples' mean speeds (windows, ticks, vectors)."""
        # A turn and a mirror are linear, so they are done to a few sums and not to every example.
        sides = self.shares[:, None] * np.stack([~self.are_mirrored, self.are_mirrored], axis=1)
        factors = np.stack([np.ones_like(self.yaws), np.cos(self.yaws), np.sin(self.yaws)])
        sums, speeds = library.sums(self.numbers, np.concatenate(sides * factors[:, :, None], axis=1))
        plain, cosines, sines = np.split(sums, 3, axis=1)
        turned = plain * Y + cosines * LEVEL + sines[..., ::-1] * (X - Z)
        return turned[:, 0] + mirrored(turned[:, 1]), speeds[:, 0] + speeds[:, 1][..., OTHER_SIDE]


def nearest(library: Library, asked: Asked, seeds: Array) -> Found:
    """Each window's seed favours some examples over others."""
    distances, along, across = _compare(library, asked)
    count = len(library.middles)
    distances.reshape(-1, count)[:, len(shipped_library().middles) :] *= _FAVOUR
    for seed in np.unique(seeds[seeds > 0]).tolist():
        luck = np.random.default_rng([seed, 4]).lognormal(0, _CHANCE, count // _ALIKE_IN_A_ROW + 1)
        distances[seeds == seed] *= np.tile(luck.astype(np.float32).repeat(_ALIKE_IN_A_ROW)[:count], 2)
    found = _least(distances, _NEIGHBOURS + 1)
    distances, along, across = (np.take_along_axis(values, found, 1) for values in (distances, along, across))

    least = distances.min(axis=1, keepdims=True).astype(float)
    shares = np.exp((least - distances) / (_SOFTNESS * (least + _ALIKE)))
    shares += 1e-12 - shares.min(axis=1, keepdims=True)
    return Found(found % count, found >= count, np.arctan2(across, along), shares / shares.sum(axis=1, keepdims=True))


def _compare(library: Library, asked: Asked) -> tuple[Array, Array, Array]:
    """The squared distances after the best turn about the vertical, and that turn's cosine and sine at any scale.

    Each has a row for every asked window. Its columns are the library's windows, and then their mirror images.
    """
    waves = np.stack([describe(asked.windows), describe(mirrored(asked.windows))], axis=1)
    says = np.stack([asked.says, asked.says[:, OTHER_SIDE[: len(WAVES)]]], axis=1)
    speed_says, roots = _SPEED_SAY * (1 - says[..., ARMS]), np.sqrt(asked.hand_speeds)[:, None, None]
    x, y, z = np.moveaxis(weighted := waves * says[..., VECTOR_OF_WAVE, None], -1, 0)

    def against(table: Array, *parts: Array) -> Array:
        rows = np.concatenate(parts, axis=-1).astype(np.float32)
        return (rows.reshape(-1, len(table)) @ table).reshape(len(waves), -1)

    level, upright = library.index
    along, across = against(level, 2 * z, 2 * x), against(level, 2 * x, -2 * z)
    distances = against(upright, -2 * y, says, -2 * speed_says * roots, speed_says)
    distances -= np.sqrt(along * along + across * across)
    own = (weighted * waves)[:, 0].sum(axis=(1, 2)) + (speed_says * roots**2)[:, 0].sum(axis=1)
    distances += own[:, None].astype(np.float32)
    return distances, along, across


def _least(distances: Array, count: int) -> Array:
    """The columns of each row's `count` least values. They all lie in the `count` blocks with the least minima."""
    blocks = distances.shape[1] // _BLOCK
    minima = distances[:, : blocks * _BLOCK].reshape(len(distances), _BLOCK, blocks).min(axis=1)
    inside = minima.argpartition(count - 1, axis=1)[:, :count, None] + blocks * np.arange(_BLOCK)
    left_over = np.tile(np.arange(blocks * _BLOCK, distances.shape[1]), (len(distances), 1))
    columns = np.concatenate([inside.reshape(len(distances), -1), left_over], axis=1)
    best = np.take_along_axis(distances, columns, 1).argpartition(count - 1, axis=1)[:, :count]
    return np.take_along_axis(columns, best, 1)
