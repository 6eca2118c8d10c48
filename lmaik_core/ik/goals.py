"""What the finished pose must do. Each kind of goal says of any pose which points must move, where and how far."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from ..maths.layout import Frames, outer, pick
from ..maths.rotations import IDENTITY, Array, compose, inverse, norm, to_rotvec
from ..rig.figure import ARMS, CHEST, JOINTS, UPPER

EACH_JOINT = np.eye(len(JOINTS))
TIGHTEST_FOLD = 0.22  # of a limb's length
_BOW = 0.2


class Priority(IntEnum):
    """Where not all can be met, the lowest are given up first."""

    WISH = 0  # approached smoothly, and never insisted on
    HAND = 1
    HEAD = 2
    HOLD = 3  # a held hand, the hips, and keyed rotations
    FOOT = 4
    PLANTED = 5


class Pull(NamedTuple):
    errors: Array  # (frames, n) how far each point must go; where it is negative, that much is to spare
    directions: Array  # (frames, n, 3)


class Goal(Protocol):
    """n conditions on a pose."""

    @property
    def points(self) -> Array:
        """(n, JOINTS): each condition's point, as shares of joints."""

    @property
    def turned(self) -> int | None:
        """The segment whose rotation is meant, if no point is."""

    @property
    def weights(self) -> Array:
        """(frames, n)"""

    @property
    def priorities(self) -> Array | float:
        """The same shape, or one for all. It may lie between two `Priority` values."""

    def pull(self, joints: Array, rotations: Array, frames: Frames) -> Pull:
        """Of the pose on some of the frames."""


def along_axes(errors: Array) -> Pull:
    return Pull(abs(errors), outer(np.where(errors < 0, -1.0, 1.0), IDENTITY))


@dataclass(frozen=True, eq=False)
class Place:
    """A joint of the trunk is at a place."""

    joint: int
    targets: Array  # (frames, 3)
    weights: Array
    priorities: float
    turned = None

    @property
    def points(self) -> Array:
        return EACH_JOINT[[self.joint] * 3]

    def pull(self, joints: Array, rotations: Array, frames: Frames) -> Pull:
        return along_axes(pick(self.targets, frames) - joints[:, self.joint])


@dataclass(frozen=True, eq=False)
class Facing:
    """A segment of the trunk has a rotation."""

    turned: int
    targets: Array  # (frames, 3, 3)
    weights: Array
    priorities = float(Priority.HOLD)
    points = np.zeros((3, len(JOINTS)))

    def pull(self, joints: Array, rotations: Array, frames: Frames) -> Pull:
        return along_axes(to_rotvec(compose(pick(self.targets, frames), inverse(rotations[:, self.turned]))))


@dataclass(frozen=True, eq=False)
class Reach:
    """Each limb can get to its target: it is neither too far from the shoulder or the hip, nor too near."""

    targets: Array  # (frames, 4, 3)
    longest: Array  # (frames, 4)
    shortest: Array  # (4,)
    weights: Array
    priorities: Array | float
    points = EACH_JOINT[UPPER]
    turned = None

    def pull(self, joints: Array, rotations: Array, frames: Frames) -> Pull:
        limbs = pick(self.targets, frames) - joints[:, UPPER]
        lengths = norm(limbs)
        far, near = lengths - pick(self.longest, frames), self.shortest - lengths
        ways = limbs / np.copysign(lengths + 1e-12, far - near)[..., None]
        # At first a bow brings an upright trunk no nearer to a hand straight below, so it must be told to start one.
        ways[:, ARMS] += (_BOW * np.minimum(ways[:, ARMS, 1], 0) ** 4)[..., None] * rotations[:, None, CHEST, :, 2]
        return Pull(np.maximum(far, near), ways)


@dataclass(frozen=True, eq=False)
class Above:
    """Joints of the trunk stay out of the ground."""

    joints: Array  # (n,)
    lowest: Array  # (frames, n)
    weights: Array
    or_below: bool = False  # they are drawn down to that height as well
    priorities = float(Priority.HAND)
    turned = None

    @property
    def points(self) -> Array:
        return EACH_JOINT[self.joints]

    def pull(self, joints: Array, rotations: Array, frames: Frames) -> Pull:
        errors = pick(self.lowest, frames) - joints[:, self.joints, 1]
        signs = np.where((errors < 0) & self.or_below, -1.0, 1.0)
        return Pull(errors * signs, outer(signs, IDENTITY[1]))
