"""What each network is scored on. Distances are in metres, and unsquared, which keeps the in-betweens from blurring."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .. import descriptors
from ..maths.signals import spline
from ..pipeline.features import RATE
from ..pipeline.networks import Interpolator, Model, Synthesizer, latent_at_ticks
from ..rig.figure import ARMS, ENDS, FEET, HIPS, HIPS_PATH, JOINTS, LEGS, LEVERS, SEGMENTS, TOES

Batch = dict[str, Tensor]

# One unit of style: 3 degrees of V, 2.5 cm of H and 0.25 of log P.
_STYLE_UNITS = (np.radians(3), 0.025, 0.25)
_KL_WEIGHT = 0.0015


def losses(model: Model, batch: Batch) -> dict[str, Tensor]:
    """Named terms, to be added up."""
    world = batch["joints"] @ batch["view_axes"].mT + batch["view_origins"][:, :, None]
    speed = descriptors.pace(world, RATE)
    per_tick = [descriptors.vertical(world) - 2, descriptors.horizontal(world) - 0.5, (speed + 0.1).log() + 0.7]
    captured = torch.stack([values.mean(dim=1) / unit for values, unit in zip(per_tick, _STYLE_UNITS, strict=True)], -1)
    # Half of a batch gets no hint of the capture, so that default sliders and seed 0 give the best plain guess.
    hinted = (torch.arange(len(world), device=world.device) % 2).float()[:, None, None]
    return _path_losses(model.interpolator, batch, captured, hinted) | _pose_losses(
        model.synthesizer, batch, captured, hinted
    )


def to_rotations(axes: Tensor) -> Tensor:
    """Rotation matrices from their first two columns (..., 2, 3), by Gram-Schmidt."""
    x, y = axes.unbind(dim=-2)
    x = functional.normalize(x, dim=-1)
    z = functional.normalize(torch.linalg.cross(x, y), dim=-1)
    return torch.stack([x, torch.linalg.cross(z, x), z], dim=-1)


def pose_joints(rotations: Tensor) -> Tensor:
    """The figure's joints relative to its root, differentiably."""
    with torch.autocast(rotations.device.type, enabled=False):
        levers = torch.as_tensor(LEVERS, dtype=rotations.dtype, device=rotations.device)
        return (rotations.transpose(-3, -2).flatten(-2) @ levers.flatten(0, 1)).mT.contiguous()


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(dim=-1) + 1e-6).sqrt()


def _turn(axes: Tensor, vectors: Tensor) -> Tensor:
    with torch.autocast(axes.device.type, enabled=False):
        return vectors @ axes.mT


def _style(network: Interpolator | Synthesizer, hidden: Tensor, captured: Tensor) -> tuple[Tensor, Tensor]:
    """How far the capture is from what the network finds natural, at every tick, and the loss on that guess."""
    difference = captured - network.natural(hidden).float().mean(dim=1)
    style = difference.detach().clamp(-4, 4)[:, None].expand(-1, hidden.shape[1], -1)
    return style, 0.01 * functional.smooth_l1_loss(difference, torch.zeros_like(difference))


@cache
def _upsampler(ticks: int) -> Tensor:
    return torch.from_numpy(spline(np.eye(ticks), np.arange(2 * ticks - 1) / 2)).float()


def _to_frames(values: Tensor) -> Tensor:
    with torch.autocast(values.device.type, enabled=False):
        return torch.einsum("ft,bt...->bf...", _upsampler(values.shape[1]).to(values.device), values)


def _path_losses(network: Interpolator, batch: Batch, captured: Tensor, hinted: Tensor) -> dict[str, Tensor]:
    truth = batch["paths"]
    hidden = network.read(batch["key_features"])
    style, natural = _style(network, hidden, captured)
    mean, log_variance = network.encode(hidden, _turn(batch["key_axes"].mT, truth[:, ::2] - batch["guide"]))
    latent = mean + torch.randn_like(mean) * (log_variance / 2).exp()
    offsets, logits = network.decode(hidden, style * hinted, latent_at_ticks(latent * hinted, hidden.shape[1]))
    paths = _to_frames(batch["guide"] + _turn(batch["key_axes"], offsets))

    weights = torch.tensor([1, 1, 1, 1, 0.3], device=truth.device)
    velocity, true_velocity = paths.diff(dim=1), truth.diff(dim=1)
    true_travel = true_velocity[:, :, HIPS_PATH:]
    # Matching how much the arms move, and not only where, keeps them alive where the keys leave doubt.
    swing = _length(velocity[:, :, ARMS] - velocity[:, :, HIPS_PATH:].detach()).mean(dim=1)
    true_swing = _length(true_velocity[:, :, ARMS] - true_travel).mean(dim=1)
    return {
        "path": (_length(paths - truth) * weights * (1 + 2 * batch["mask"])).mean(),
        "path speed": 3 * (_length(velocity - true_velocity) * weights).mean(),
        "swing": 1.5 * (swing - true_swing).abs().mean(),
        "slide": 2 * (_length(velocity[:, :, LEGS]) * batch["still"][:, 1:] * batch["still"][:, :-1]).mean(),
        "still": 0.05 * functional.binary_cross_entropy_with_logits(_to_frames(logits), batch["still"]),
        "latent": _KL_WEIGHT * ((mean.square() + log_variance.exp() - 1 - log_variance) * hinted).sum(dim=1).mean(),
        "path style": natural,
    }


def _pose_losses(network: Synthesizer, batch: Batch, captured: Tensor, hinted: Tensor) -> dict[str, Tensor]:
    hidden = network.read(batch["path_features"])
    style, natural = _style(network, hidden, captured)
    axes, root, logits = network.decode(hidden, style * hinted)
    joints = pose_joints(to_rotations(axes)) + root[:, :, None]
    errors = joints - batch["joints"]
    weights = torch.ones(len(JOINTS), device=errors.device)
    weights[HIPS], weights[ENDS] = 3, 1.5
    feet = errors[:, :, TOES] - errors[:, :, FEET]
    turn_errors = (axes - batch["axes"]).reshape(*axes.shape[:2], SEGMENTS, 6)
    return {
        "pose": (_length(errors) * weights).mean(),
        "pose speed": _length(errors.diff(dim=1)).mean() + 0.3 * _length(feet.diff(dim=1)).mean(),
        "rotation": 0.1 * _length(turn_errors).mean() + 0.1 * _length(turn_errors.diff(dim=1)).mean(),
        "toes": 0.02 * functional.binary_cross_entropy_with_logits(logits, batch["toes_still"]),
        "pose style": natural,
    }
