"""The two networks. Tensors are (ticks, channels) or a batch of those, seen from the viewpoint of `features`.

Each has a trunk that reads the shot and predicts its natural V, H and P, and a head that is told how far from those
to go. So a `style` of zero is what is natural for these keys, whatever they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..rig.figure import PATHS, SEGMENTS
from .features import KEY_FEATURES, PATH_FEATURES

STYLES = 3  # V, H and log P
LATENT = 6
TICKS_PER_LATENT = 6
FLOURISHES = 6

_TICKS_AT_ONCE = 512  # keeps a long shot's temporaries small


@dataclass(frozen=True)
class Sizes:
    """The shape of a model. A trunk or head is the dilation of each of its blocks."""

    interpolator_width: int = 96
    interpolator_trunk: Sequence[int] = (1, 3, 8)
    interpolator_head: Sequence[int] = (2,)
    synthesizer_width: int = 96
    synthesizer_trunk: Sequence[int] = (1, 2, 4)
    synthesizer_head: Sequence[int] = (0, 0)
    memory: int = 0  # the width of a bidirectional LSTM after the Synthesizer's trunk, if it has one


def _full_precision(layer: nn.Module, hidden: Tensor) -> Tensor:
    # Training runs in bfloat16, which is too coarse for a position.
    if not layer.training:
        return layer.forward(hidden)
    with torch.autocast(hidden.device.type, enabled=False):
        return layer(hidden.float())


class Block(nn.Module):
    """A residual layer that reads each tick and those `dilation` before and after it (none, if that is 0)."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.mix = nn.Linear(3 * width if dilation else width, width)
        self.out = nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        ticks, step = hidden.shape[-2], self.dilation
        seen = torch.layer_norm(hidden, hidden.shape[-1:])
        if step:
            seen = torch.constant_pad_nd(seen, (0, 0, step, step))
        if ticks <= _TICKS_AT_ONCE:
            return hidden + self._change(seen, 0, ticks)
        stretches = [(start, min(_TICKS_AT_ONCE, ticks - start)) for start in range(0, ticks, _TICKS_AT_ONCE)]
        return torch.cat([self._change(seen, *stretch) for stretch in stretches], dim=-2).add_(hidden)

    def _change(self, seen: Tensor, start: int, ticks: int) -> Tensor:
        if step := self.dilation:
            # One matrix product: several times faster on a CPU than Conv1d at these sizes.
            seen = torch.cat([seen.narrow(-2, start + tap * step, ticks) for tap in range(3)], dim=-1)
        elif ticks < seen.shape[-2]:
            seen = seen.narrow(-2, start, ticks)
        return _apply(self.out, functional.silu(_apply(self.mix, seen)))


def _apply(layer: nn.Linear, hidden: Tensor) -> Tensor:
    """`layer(hidden)`, without the bookkeeping for hooks, which shows on a short shot."""
    return functional.linear(hidden, layer.weight, layer.bias)


class Blocks(nn.Sequential):
    def __init__(self, width: int, dilations: Sequence[int]) -> None:
        super().__init__(*(Block(width, dilation) for dilation in dilations))

    def run(self, hidden: Tensor) -> Tensor:
        """`self(hidden)`, without the bookkeeping for hooks."""
        for block in self:
            hidden = block.forward(hidden)
        return hidden


class Interpolator(nn.Module):
    """A conditional VAE from sparse keys to the paths of the wrists, ankles and hips."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.interpolator_width
        self.embed = nn.Linear(KEY_FEATURES, width)
        self.trunk = Blocks(width, sizes.interpolator_trunk)
        self.natural = nn.Linear(width, STYLES)
        self.embed_truth = nn.Linear(3 * len(PATHS), width)
        self.encoder = nn.Sequential(Block(width, 1), nn.Linear(width, 2 * LATENT))
        self.condition = nn.Linear(STYLES + LATENT, width)
        self.head = Blocks(width, sizes.interpolator_head)
        self.out = nn.Linear(width, 3 * len(PATHS) + 2)

    def read(self, features: Tensor) -> Tensor:
        return self.trunk.run(_apply(self.embed, features).float())

    def encode(self, hidden: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log variance (batch, LATENT, knots) of the latent that explains captured offsets."""
        per_tick = self.encoder(hidden + self.embed_truth(10 * offsets.flatten(2))).float().mT
        mean, log_variance = functional.adaptive_avg_pool1d(per_tick, latent_knots(hidden.shape[1])).chunk(2, dim=1)
        return mean, log_variance

    def decode(self, hidden: Tensor, style: Tensor, latent: Tensor) -> tuple[Tensor, Tensor]:
        """Offsets (ticks, paths, 3) from the guide in metres, and the logits that each ankle is still."""
        out = _full_precision(
            self.out, self.head.run(hidden + _apply(self.condition, torch.cat([style, latent], dim=-1)))
        )
        offsets, logits = out.split_with_sizes([3 * len(PATHS), 2], dim=-1)
        return (0.05 * offsets).view(*out.shape[:-1], -1, 3), logits


def latent_at_ticks(knots: Tensor, ticks: int) -> Tensor:
    """From (batch, LATENT, knots) to (batch, ticks, LATENT)."""
    return functional.interpolate(knots, ticks, mode="linear").mT


def latent_knots(ticks: int) -> int:
    return ticks // TICKS_PER_LATENT + 1


class Synthesizer(nn.Module):
    """From dense paths to the root and a world rotation for each segment."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width, self.memory = sizes.synthesizer_width, sizes.memory
        self.embed = nn.Linear(PATH_FEATURES, width)
        self.trunk = Blocks(width, sizes.synthesizer_trunk)
        if self.memory:
            self.narrow = nn.Linear(width, self.memory)
            self.lstm = nn.LSTM(self.memory, self.memory, batch_first=True, bidirectional=True)
            self.widen = nn.Linear(2 * self.memory, width)
        self.natural = nn.Linear(width, STYLES)
        self.condition = nn.Linear(STYLES, width)
        self.head = Blocks(width, sizes.synthesizer_head)
        self.out = nn.Linear(width, 6 * SEGMENTS + 3 + 2)

    def read(self, features: Tensor) -> Tensor:
        hidden = self.trunk.run(_apply(self.embed, features).float())
        if not self.memory:
            return hidden
        narrowed = self.narrow(functional.layer_norm(hidden, hidden.shape[-1:]))
        return hidden + self.widen(_full_precision(self.lstm, narrowed)[0])

    def decode(self, hidden: Tensor, style: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """6D rotations (ticks, segments, 2, 3), the root's offset from ease, and the logits of toe contacts."""
        out = _full_precision(self.out, self.head.run(hidden + _apply(self.condition, style)))
        axes, root, logits = out.split_with_sizes([6 * SEGMENTS, 3, 2], dim=-1)
        axes = torch.eye(2, 3, device=out.device).add(axes.view(*out.shape[:-1], SEGMENTS, 2, 3), alpha=0.2)
        return axes, 0.05 * root, logits


class Model(nn.Module):
    """Everything that is trained."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.interpolator = Interpolator(sizes)
        self.synthesizer = Synthesizer(sizes)
        # Regularity: ways to depart from a pose, each a rotation vector for every segment, in the axes of the hips.
        self.flourishes = nn.Parameter(torch.zeros(FLOURISHES, SEGMENTS, 3))
