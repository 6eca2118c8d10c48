"""What a character stands on. Points are Y up, in the rig's world and units."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .maths.rotations import Array, Y


class Ground(Protocol):
    def height_at(self, points: Array) -> Array:
        """The height (...) of the first surface straight below each point (..., 3), or NaN where there is none."""

    def normal_at(self, points: Array) -> Array:
        """That surface's upward unit normal (..., 3)."""


@dataclass(frozen=True)
class Floor:
    """Level ground without an edge. It is also under a point that has sunk through it."""

    height: float

    def height_at(self, points: Array) -> Array:
        return np.full(points.shape[:-1], self.height)

    def normal_at(self, points: Array) -> Array:
        return np.broadcast_to(Y, points.shape)
