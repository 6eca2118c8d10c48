"""What the stages hand to each other, from paths to a finished pose."""

from dataclasses import dataclass

import numpy as np

from ..maths.rotations import Array, from_unit_axes, norm, reject
from ..rig.body import Body
from ..rig.figure import ELBOWS, HANDS, SEGMENTS, SHOULDERS

_LEAST_LENGTH = np.full((SEGMENTS, 1), 1e-12)
_LEAST_LENGTH[SHOULDERS] = _LEAST_LENGTH[ELBOWS] = _LEAST_LENGTH[HANDS] = 0.85


def square_axes(x: Array, y: Array) -> Array:
    """The segments' rotations from their first two columns (time, SEGMENTS, 3), like `from_axes`.

    The Synthesizer shortens an arm's axis where it cannot tell which way that points, and at full length it would flip.
    So such an axis stays short, and counts for little in the IK.
    """
    x = x / np.maximum(norm(x)[..., None], _LEAST_LENGTH)
    y = reject(y, x)
    return from_unit_axes(x, y / np.maximum(norm(y)[..., None], _LEAST_LENGTH))


@dataclass(frozen=True, eq=False)
class Paths:
    points: Array  # (frames, PATHS, 3), on the figure
    planted: Array  # (frames, 2): 1 where an ankle is at rest


@dataclass(frozen=True, eq=False)
class Sketch:
    """The Synthesizer's pose of the figure, at each tick."""

    rotations: Array  # (ticks, SEGMENTS, 3, 3); an arm's axes may be short, as `square_axes` leaves them
    root: Array  # (ticks, 3)
    toe_logits: Array  # (ticks, 2)


@dataclass(eq=False)
class Pose:
    """Later stages change it in place. Until `limbs` has run, the limbs' rotations only hint at their targets."""

    rotations: Array  # (frames, SEGMENTS, 3, 3)
    root: Array  # (frames, 3): the middle of the thighs
    targets: Array  # (frames, 4, 3): where the wrists and ankles are to be
    planted: Array  # (frames, 2): 1 where an ankle is at rest
    toes_planted: Array  # (frames, 2)

    def joints(self, body: Body) -> Array:
        return self.root[:, None] + body.pose_joints(self.rotations) / body.scale
