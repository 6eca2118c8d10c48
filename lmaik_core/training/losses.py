"""What each network is scored on. Distances are in metres, and unsquared, which keeps the in-betweens from blurring."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .. import descriptors
from ..learned.features import RATE
from ..learned.networks import TICKS_PER_LATENT, Interpolator, Synthesizer
from ..maths.signals import spline
from ..rig.figure import ARMS, ENDS, FEET, HIPS, HIPS_PATH, JOINTS, LEGS, LEVERS, LOWER, PATHS, SEGMENTS, TOES, UPPER

Batch = dict[str, Tensor]

# One unit of style is 3 degrees of V, 2.5 cm of H and 0.25 of log P, each counted from a usual value.
_STYLE_UNITS, _USUAL_STYLE = (np.radians(3), 0.025, 0.25), (2.0, 0.5, -0.7)
_SLOWEST = 0.1  # m/s: added to P, so that its logarithm does not dwell on standing
_KL_WEIGHT = 0.0015
_PATH_WEIGHTS = (1, 1, 1, 1, 0.4, 0.15, 0.25)


def losses(interpolator: Interpolator, synthesizer: Synthesizer, accents: list[Tensor], batch: Batch) -> Batch:
    """Named terms, to be added up. `accents` (sources, width) are for each network; the first source has none."""
    # Half of a batch gets no hint of the capture, so that default sliders and seed 0 give the best plain guess.
    source = batch["accent"].long()
    hinted = (torch.arange(len(source), device=source.device) % 2).float()[:, None, None]
    on_paths, on_poses = ((table[source] * (source > 0)[:, None])[:, None] for table in accents)
    captured = _style_of(_in_world(batch["joints"], batch))
    return _path_losses(interpolator, on_paths, batch, captured, hinted) | _pose_losses(
        synthesizer, on_poses, batch, captured, hinted
    )


def to_rotations(axes: Tensor) -> Tensor:
    """Rotation matrices from their first two columns (..., 2, 3), by Gram-Schmidt."""
    x, y = axes.unbind(dim=-2)
    x = functional.normalize(x, dim=-1)
    z = functional.normalize(torch.linalg.cross(x, y), dim=-1)
    return torch.stack([x, torch.linalg.cross(z, x), z], dim=-1)


def turn_by(rotvecs: Tensor, rotations: Tensor) -> Tensor:
    """`from_rotvec(rotvecs) @ rotations`, differentiably."""
    skew = torch.linalg.cross(torch.eye(3).expand(*rotvecs.shape, 3), rotvecs[..., None, :])
    angle = (rotvecs.square().sum(dim=-1) + 1e-6).sqrt()[..., None, None]
    return (torch.eye(3) + angle.sin() / angle * skew + 2 * ((angle / 2).sin() / angle) ** 2 * skew @ skew) @ rotations


def pose_joints(rotations: Tensor) -> Tensor:
    """The figure's joints relative to its root, differentiably."""
    with torch.autocast(rotations.device.type, enabled=False):
        levers = torch.as_tensor(LEVERS, dtype=rotations.dtype, device=rotations.device)
        return (rotations.transpose(-3, -2).flatten(-2) @ levers.flatten(0, 1)).mT.contiguous()


def length(vectors: Tensor) -> Tensor:
    """A norm whose gradient is calm at zero."""
    return (vectors.square().sum(dim=-1) + 1e-6).sqrt()


def _turn(axes: Tensor, vectors: Tensor) -> Tensor:
    with torch.autocast(axes.device.type, enabled=False):
        return vectors @ axes.mT


def _in_world(joints: Tensor, batch: Batch) -> Tensor:
    return _turn(batch["axes_of_view"], joints) + batch["origins"][:, :, None]


def _style_of(joints: Tensor) -> Tensor:
    """(batch, STYLES): the paper's V, H and P of windows of world joints, in units of style."""
    speed = descriptors.pace(joints, RATE)
    per_tick = descriptors.vertical(joints), descriptors.horizontal(joints), (speed + _SLOWEST).log()
    scaled = zip(per_tick, _USUAL_STYLE, _STYLE_UNITS, strict=True)
    return torch.stack([(values.mean(dim=1) - usual) / unit for values, usual, unit in scaled], dim=-1)


def _style(network: Interpolator | Synthesizer, hidden: Tensor, captured: Tensor) -> tuple[Tensor, Tensor]:
    """How far the capture is from what the network finds natural, at every tick, and the loss on that guess."""
    difference = captured - network.linear("natural", hidden).float().mean(dim=1)
    style = difference.detach().clamp(-4, 4)[:, None].expand(-1, hidden.shape[1], -1)
    return style, 0.01 * functional.smooth_l1_loss(difference, torch.zeros_like(difference))


def _descriptor_loss(joints: Tensor, captured: Tensor, hinted: Tensor) -> Tensor:
    """The paper's losses on V, H and P: a network that is told the capture's must give them back."""
    told = hinted[:, 0, 0] > 0
    return 0.003 * functional.smooth_l1_loss(_style_of(joints[told]), captured[told], beta=0.2)


@cache
def _upsampler(ticks: int) -> Tensor:
    return torch.from_numpy(spline(np.eye(ticks), np.arange(2 * ticks - 1) / 2)).float()


def _to_frames(values: Tensor) -> Tensor:
    with torch.autocast(values.device.type, enabled=False):
        return torch.einsum("ft,bt...->bf...", _upsampler(values.shape[1]).to(values.device), values)


def _latent(network: Interpolator, hidden: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """A sample (batch, ticks, LATENT) of the latent that explains the offsets, and its divergence (batch,)."""
    ticks = hidden.shape[1]
    knots = functional.adaptive_avg_pool1d(network.encode(hidden, offsets).mT, ticks // TICKS_PER_LATENT + 1)
    mean, log_variance = knots.chunk(2, dim=1)
    sample = mean + torch.randn_like(mean) * (log_variance / 2).exp()
    divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=1).mean(dim=1)
    return functional.interpolate(sample, ticks, mode="linear").mT, divergence


def _path_losses(network: Interpolator, accent: Tensor, batch: Batch, captured: Tensor, hinted: Tensor) -> Batch:
    truth, axes = batch["paths"], batch["axes_of_view"]
    hidden = network.read(batch["key_features"], accent)
    style, natural = _style(network, hidden, captured)
    latent, divergence = _latent(network, hidden, _turn(axes.mT, truth[:, ::2] - batch["guide"]))
    offsets, logits = network.decode(hidden, style * hinted, latent * hinted)
    at_ticks = batch["guide"] + _turn(axes, offsets)
    paths = _to_frames(at_ticks)
    # The capture's other joints complete the body that these paths are described on.
    body = _in_world(batch["joints"], batch)
    body[:, :, PATHS] += at_ticks - truth[:, ::2]

    weights = torch.tensor(_PATH_WEIGHTS, device=truth.device)
    velocity, true_velocity = paths.diff(dim=1), truth.diff(dim=1)
    # Matching how much the arms move, and not only where, keeps them alive where the keys leave doubt.
    swing = length(velocity[:, :, ARMS] - velocity[:, :, HIPS_PATH, None].detach()).mean(dim=1)
    true_swing = length(true_velocity[:, :, ARMS] - true_velocity[:, :, HIPS_PATH, None]).mean(dim=1)
    resting = batch["ankles_rest"]
    return {
        "path": (length(paths - truth) * weights * (1 + 2 * batch["keyed"])).mean(),
        "path speed": 3 * (length(velocity - true_velocity) * weights).mean(),
        "swing": 2.5 * (swing - true_swing).abs().mean(),
        "slide": 1.5 * (length(velocity[:, :, LEGS]) * resting[:, 1:] * resting[:, :-1]).mean(),
        "rest": 0.04 * functional.binary_cross_entropy_with_logits(_to_frames(logits), resting),
        "latent": _KL_WEIGHT * (divergence * hinted[:, 0, 0]).mean(),
        "path style": natural,
        "path descriptors": _descriptor_loss(body, captured, hinted),
    }


def _bends(joints: Tensor) -> Tensor:
    """How far each elbow and knee is bent, as a chord. A limb's length hardly shows that when it is nearly straight."""
    upper, lower = joints[..., LOWER, :] - joints[..., UPPER, :], joints[..., ENDS, :] - joints[..., LOWER, :]
    return length(functional.normalize(upper, dim=-1) - functional.normalize(lower, dim=-1))


def _pose_losses(network: Synthesizer, accent: Tensor, batch: Batch, captured: Tensor, hinted: Tensor) -> Batch:
    hidden = network.read(batch["path_features"], accent)
    style, natural = _style(network, hidden, captured)
    axes, root, logits = network.decode(hidden, style * hinted)
    axes = axes + torch.eye(2, 3, device=axes.device)
    joints = pose_joints(to_rotations(axes)) + root[:, :, None]
    errors = joints - batch["joints"]
    weights = torch.ones(len(JOINTS), device=errors.device)
    weights[HIPS], weights[ENDS] = 3, 1.5
    feet = errors[:, :, TOES] - errors[:, :, FEET]
    turn_errors = (axes - batch["axes"]).reshape(*axes.shape[:2], SEGMENTS, 6)
    return {
        "pose": (length(errors) * weights).mean(),
        "pose speed": length(errors.diff(dim=1)).mean() + 0.3 * length(feet.diff(dim=1)).mean(),
        "rotation": 0.1 * length(turn_errors).mean() + 0.1 * length(turn_errors.diff(dim=1)).mean(),
        "bend": 0.06 * (_bends(joints) - _bends(batch["joints"])).abs().mean(),
        "toes": 0.02 * functional.binary_cross_entropy_with_logits(logits, batch["toes_rest"]),
        "pose style": natural,
        "pose descriptors": _descriptor_loss(_in_world(joints, batch), captured, hinted),
    }
