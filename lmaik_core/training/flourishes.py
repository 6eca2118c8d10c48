"""Learning Regularity: a few ways to depart from any pose that raise the paper's R, can be seen, and stay human.

On R alone, the cheapest answer is to twist bones about their own axes, which nobody can see. So a flourish must also
move the joints, and must bend the body along the lines in which captured poses vary.
"""

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from ..descriptors import local_rotations, regularity
from ..learned.networks import FLOURISHES
from ..rig.figure import (
    CHEST,
    CLAVICLES,
    ELBOWS,
    FEET,
    HANDS,
    HEAD,
    HIPS,
    KNEES,
    MASS_SHARES,
    NECK,
    SEGMENTS,
    SHOULDERS,
    THIGHS,
)
from .capture import Takes
from .losses import pose_joints, to_rotations, turn_by

# At the top of the slider, before the keys take some of it back.
_REGULARITY = np.radians(22)
_SHIFT = 0.23  # metres, for the joints of the trunk, the shoulders and the elbows

_UPPER_BODY = [*range(HIPS + 1, THIGHS.start), *range(ELBOWS.start, ELBOWS.stop)]


def learn_flourishes(takes: Takes, steps: int) -> Tensor:
    """Changes (FLOURISHES, CHANGES, 3), for the Synthesizer's style head to start from."""
    random = torch.Generator().manual_seed(0)
    poses = to_rotations(torch.from_numpy(takes.axes[:: len(takes.axes) // 20_000 + 1]))
    poses = poses[:, HIPS, None].mT @ poses
    features = _features(poses)
    spread = features.T.cov() + 0.02**2 * torch.eye(features.shape[1])
    whiten = torch.linalg.cholesky(torch.linalg.inv(spread))

    free = (0.03 * torch.randn(FLOURISHES, SEGMENTS, 3, generator=random)).requires_grad_()
    optimizer = torch.optim.Adam([free], lr=0.01)
    for _ in trange(steps, desc="Learning Regularity", leave=False):
        plain = poses[torch.randint(len(poses), (128,), generator=random)]
        amounts = (2 * np.pi * torch.rand(len(plain), FLOURISHES, generator=random)).sin()
        flourishes = _constrain(free)
        turned = turn_by(torch.einsum("bf,fsi->bsi", amounts, flourishes), plain)
        shift = (pose_joints(turned) - pose_joints(plain))[:, _UPPER_BODY].norm(dim=-1).mean()
        unusual = regularity(local_rotations(turned), local_rotations(plain)).mean()
        strain = ((_features(turned) - _features(plain)) @ whiten).square().mean()
        # Alike flourishes would cancel at one moment and pile up at the next.
        overlaps = flourishes.flatten(1) @ flourishes.flatten(1).T
        sameness = (overlaps / overlaps.diagonal().mean() - torch.eye(FLOURISHES)).square().mean()
        # Tipping the trunk over is the cheapest way to move joints, and the least expressive.
        tilt = flourishes[:, : CHEST + 1, ::2].square().mean()
        loss = (unusual / _REGULARITY - 1) ** 2 + 3 * (shift / _SHIFT - 1) ** 2 + 0.2 * strain + 3 * sameness + 8 * tilt
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    # The hips move the other way, to keep the weight over the feet.
    turns, sample = _constrain(free).detach(), poses[:256]
    there, back = (pose_joints(turn_by(sign * turns[:, None], sample)) for sign in (1, -1))
    weight = torch.from_numpy(MASS_SHARES).float() @ (there - back).mean(dim=1) / 2
    return torch.cat([turns, (-weight * torch.tensor([1, 0, 1]))[:, None]], dim=1)


def _constrain(free: Tensor) -> Tensor:
    """The head carries on from the neck. Arms turn whole and legs only swivel, as nothing else would survive the IK."""
    turns = free.clone()
    turns[:, CLAVICLES] = free[:, CHEST, None]
    turns[:, HEAD] = 1.3 * free[:, NECK] - 0.3 * free[:, CHEST]
    turns[:, ELBOWS] = turns[:, HANDS] = free[:, SHOULDERS]
    turns[:, THIGHS] = turns[:, KNEES] = free[:, THIGHS] * torch.tensor([0, 0.5, 0])
    turns[:, FEET] = 0
    return turns


def _features(rotations: Tensor) -> Tensor:
    """The local rotations of the upper body, and how the hips sit on the legs."""
    local = local_rotations(rotations)
    joints = [joint for joint in range(HIPS + 1, THIGHS.stop) if not CLAVICLES.start <= joint < CLAVICLES.stop]
    return local[:, [*joints, *range(HANDS.start, HANDS.stop)], :, :2].flatten(1)
