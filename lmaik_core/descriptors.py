"""The paper's four Laban descriptors, as differentiable torch functions.

Joints are (..., frames, JOINTS, 3) and rotations (..., frames, segments, 3, 3). Each function gives one value a frame;
the descriptor is their mean.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .errors import LmaikError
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
    return torch.atan2(torch.linalg.cross(a, b).norm(dim=-1), (a * b).sum(dim=-1)).mean(dim=-1)


def horizontal(joints: Tensor) -> Tensor:
    """H, enclosing to spreading: the mean distance between 13 pairs of joints."""
    return (joints[..., _PAIRS[0], :] - joints[..., _PAIRS[1], :]).norm(dim=-1).mean(dim=-1)


def pace(joints: Tensor, fps: float) -> Tensor:
    """P, sustained to sudden: the mean speed of the joints, a second. It has one value fewer than there are frames."""
    return joints[..., : TOES.stop, :].diff(dim=-3).norm(dim=-1).mean(dim=-1) * fps


def regularity(rotations: Tensor, reference: Tensor) -> Tensor:
    """R, typical to unusual: the mean angle between two motions' local rotations, plus its spread across joints."""
    # From the chord, since the arc cosine has no gradient where two rotations agree.
    chords = (rotations - reference).flatten(-2).norm(dim=-1)
    angles = 2 * torch.asin((chords / 8**0.5).clamp(max=1 - 1e-6))
    return angles.mean(dim=-1) + angles.std(dim=-1, correction=0)


def local_rotations(rotations: Tensor) -> Tensor:
    """Each segment's rotation relative to its parent's, from world rotations."""
    relative = rotations[..., list(JOINT_PARENTS[1:SEGMENTS]), :, :].mT @ rotations[..., 1:, :, :]
    return torch.cat([rotations[..., :1, :, :], relative], dim=-3)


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
    joints = torch.from_numpy(body.joints(motion) * 100 / body.scale)
    unusual = None
    if reference is not None:
        if len(reference.heads) != len(motion.heads):
            raise LmaikError(f"The reference has {len(reference.heads)} frames, and the motion {len(motion.heads)}")
        poses = (local_rotations(torch.from_numpy(body.figure_pose(take))) for take in (motion, reference))
        unusual = float(regularity(*poses).mean().rad2deg())
    speed = float(pace(joints, motion.fps).mean()) if len(joints) > 1 else 0.0
    return Descriptors(float(vertical(joints).mean().rad2deg()), float(horizontal(joints).mean()), speed, unusual)
