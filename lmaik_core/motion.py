"""A take on one skeleton: what a solve returns, and what capture is read into."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from .maths.layout import pick_columns
from .maths.rotations import IDENTITY, Array, compose, inverse, rotate
from .rig.skeleton import Skeleton

OUT_OF_REACH, OFF_THE_LOOP = "out of reach", "off the loop's first pose"


@dataclass(frozen=True)
class Miss:
    """A key that is not met: it is out of reach, or on a loop's last frame and at odds with the first."""

    effector: str
    frame: int
    distance: float  # in the skeleton's units
    cause: str = OUT_OF_REACH


@dataclass(frozen=True, eq=False)
class Motion:
    """World poses of some bones. Every other bone is at rest relative to its parent."""

    skeleton: Skeleton
    bones: tuple[int, ...]  # rising indices into the skeleton
    turns: Array  # (frames, bones, 3, 3): the world rotation that takes a bone from its rest to its pose
    heads: Array  # (frames, bones, 3)
    fps: float
    frame_start: int = 1
    contacts: Array | None = None  # (frames, 2) booleans: the left and right foot are planted
    misses: tuple[Miss, ...] = ()
    groundless: tuple[int, ...] = ()  # the frames on which a foot comes to stand where the ground has no surface
    grips: Array | None = None  # (frames, 2, DIGITS): as in a shot, while the fingers are yet to be posed

    def only(self, bones: tuple[int, ...]) -> "Motion":
        """The same motion with just some of its posed bones."""
        if bones == self.bones:
            return self
        columns = np.searchsorted(self.bones, bones)
        return replace(self, bones=bones, turns=self.turns[:, columns], heads=self.heads[:, columns])

    def carriers(self, bones: list[int]) -> list[int]:
        """For each bone, the column of its nearest posed ancestor (itself included), or -1."""
        return _carriers(self.skeleton, self.bones)[bones].tolist()

    def carry(self, bones: list[int], rest_points: Array) -> tuple[Array, Array]:
        """The turns (frames, n, 3, 3) of any n bones, and where each takes its point (..., n, 3) of the rest pose."""
        columns = _carriers(self.skeleton, self.bones)[bones]
        turns, levers = (
            pick_columns(self.turns, columns),
            rest_points - self.skeleton.heads[np.array(self.bones)[columns]],
        )
        points = pick_columns(self.heads, columns) + rotate(turns, levers)
        if len(unposed := (columns < 0).nonzero()[0]):
            turns[:, unposed], points[:, unposed] = IDENTITY, rest_points[..., unposed, :]
        return turns, points

    def local(self) -> tuple[Array, Array]:
        """Each posed bone's turn and shift relative to its parent, both in the world axes of the rest pose."""
        parents = _carriers(self.skeleton, self.bones)[[self.skeleton.parents[bone] for bone in self.bones]]
        rest = self.skeleton.heads[list(self.bones)]
        undo = inverse(pick_columns(self.turns, parents))
        turns = compose(undo, self.turns)
        shifts = rotate(undo, self.heads - pick_columns(self.heads, parents)) - (rest - rest[parents])
        tops = parents < 0
        turns[:, tops], shifts[:, tops] = self.turns[:, tops], self.heads[:, tops] - rest[tops]
        return turns, shifts


@lru_cache(maxsize=16)
def _carriers(skeleton: Skeleton, posed: tuple[int, ...]) -> Array:
    """`Motion.carriers` of every bone, and last of the parent that a root does not have."""
    columns = [-1] * (len(skeleton.names) + 1)
    for column, bone in enumerate(posed):
        columns[bone] = column
    for bone, parent in enumerate(skeleton.parents):
        if columns[bone] < 0:
            columns[bone] = columns[parent]
    return np.array(columns)
