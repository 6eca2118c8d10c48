"""The paper's four Laban descriptors, written in `arrays`: with torch, training differentiates through them.

Joints are (..., frames, JOINTS, 3) and rotations (..., frames, segments, 3, 3). Each function gives one value a frame;
the descriptor is their mean.
"""

from dataclasses import dataclass
from math import degrees

import numpy as np

from .errors import LmaikError
from .learned import arrays
from .learned.arrays import Tensor
from .motion import Motion
from .rig.body import Body
from .rig.figure import JOINT_PARENTS, JOINTS, SEGMENTS, TOES


def _joints(*groups: str) -> list[list[int]]:
    """Indices for each group of names. One with '<' (this side) and '>' (the other) stands for both sides."""
    sided = [
        group.replace("<", this).replace(">", other)
        for group in groups
        for this, other in (("left_", "right_"), ("right_", "left_"))[: 1 + ("<" in group)]
    ]
    return np.array([[JOINTS.index(name) for name in group.split()] for group in sided]).T.tolist()


_TRIPLETS = _joints(
    "<hand <forearm <upper_arm",
    "<foot <shin <thigh",
    "<forearm <upper_arm <clavicle",
    "head neck spine",
    "chest spine hips",
    *(f"left_{part} hips right_{part}" for part in ("hand", "upper_arm", "foot")),
)
_PAIRS = _joints(
    *(f"left_{part} right_{part}" for part in ("hand", "forearm", "upper_arm", "foot", "shin", "thigh")),
    "head <hand",
    "hips <hand",
    "<forearm >hand",
    "hips head",
)


def vertical(joints: Tensor) -> Tensor:
    """V, sinking to rising: the mean angle at the middle of 11 triplets of joints, in radians."""
    first, middle, last = (joints[..., indices, :] for indices in _TRIPLETS)
    a, b = first - middle, last - middle
    return arrays.arctan2(arrays.length(arrays.cross(a, b)), (a * b).sum(-1)).mean(-1)


def horizontal(joints: Tensor) -> Tensor:
    """H, enclosing to spreading: the mean distance between 13 pairs of joints."""
    return arrays.length(joints[..., _PAIRS[0], :] - joints[..., _PAIRS[1], :]).mean(-1)


def pace(joints: Tensor, fps: float) -> Tensor:
    """P, sustained to sudden: the mean speed of the joints, a second. It has one value fewer than there are frames."""
    moving = joints[..., : TOES.stop, :]
    return arrays.length(moving[..., 1:, :, :] - moving[..., :-1, :, :]).mean(-1) * fps


def regularity(rotations: Tensor, reference: Tensor) -> Tensor:
    """R, typical to unusual: the mean angle between two motions' local rotations, plus its spread across joints."""
    # From the chord, since the arc cosine has no gradient where two rotations agree.
    differences = rotations - reference
    chords = arrays.length(differences.reshape(*differences.shape[:-2], 9))
    angles = 2 * arrays.arcsin((chords / 8**0.5).clip(max=1 - 1e-6))
    return angles.mean(-1) + arrays.deviation(angles)


def local_rotations(rotations: Tensor) -> Tensor:
    """Each segment's rotation relative to its parent's, from world rotations."""
    relative = rotations[..., list(JOINT_PARENTS[1:SEGMENTS]), :, :].swapaxes(-1, -2) @ rotations[..., 1:, :, :]
    return arrays.side_by_side([rotations[..., :1, :, :], relative], axis=-3)


@dataclass(frozen=True)
class Descriptors:
    """Lengths are on a body with 83 cm legs."""

    vertical: float  # degrees
    horizontal: float  # cm
    pace: float  # cm/s
    regularity: float | None  # degrees from a reference motion, if one was given


def measure(body: Body, motion: Motion, reference: Motion | None = None) -> Descriptors:
    """The descriptors of a take. R needs a `reference` of the same length on the same skeleton."""
    if not len(motion.heads):
        raise LmaikError("The motion has no frames")
    joints = arrays.unrounded(body.joints(motion) * 100 / body.scale)
    unusual = None
    if reference is not None:
        if len(reference.heads) != len(motion.heads):
            raise LmaikError(f"The reference has {len(reference.heads)} frames, and the motion {len(motion.heads)}")
        poses = (local_rotations(arrays.unrounded(body.figure_pose(take))) for take in (motion, reference))
        unusual = degrees(regularity(*poses).mean())
    speed = float(pace(joints, motion.fps).mean()) if len(joints) > 1 else 0.0
    return Descriptors(degrees(vertical(joints).mean()), float(horizontal(joints).mean()), speed, unusual)
