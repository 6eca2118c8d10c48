"""The baseline: the two networks of Şahin, Sonlu and Güdükbay (2026) at their published sizes, with random weights.

Timing does not depend on weights. Only what their inference needs is run: no encoder, retargeting, IK or curves.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import torch
from torch import Tensor, nn

FRAMES, WIDTH, LATENT, EFFECTORS, STYLE, JOINTS = 50, 512, 64, 4 * 3, 4, 22
CONDITION = 2 * EFFECTORS + STYLE


class Interpolator(nn.Module):
    """3.30 M weights."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.LSTM(EFFECTORS, WIDTH)
        self.to_latent = nn.Linear(WIDTH + CONDITION, 2 * LATENT)
        self.from_latent = nn.Linear(LATENT + CONDITION, WIDTH)
        self.decoder = nn.LSTM(WIDTH, WIDTH)
        self.to_paths = nn.Linear(WIDTH, EFFECTORS)

    def forward(self, condition: Tensor) -> Tensor:
        start = self.from_latent(torch.cat([torch.randn(LATENT), condition]))
        return self.to_paths(self.decoder(start.repeat(FRAMES, 1))[0])


class Synthesizer(nn.Module):
    """5.62 M weights."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.LSTM(EFFECTORS + STYLE, WIDTH, num_layers=3)
        self.projector = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 6 * JOINTS))

    def forward(self, paths: Tensor, style: Tensor) -> Tensor:
        return self.projector(self.layers(torch.cat([paths - paths.mean(0), style.expand(FRAMES, -1)], 1))[0])


def runs() -> list[Callable[[], object]]:
    """Functions that run both networks on one shot: one for each thread count and oneDNN setting."""
    interpolator, synthesizer = Interpolator().eval(), Synthesizer().eval()

    def run(threads: int, onednn: bool) -> Tensor:
        before = torch.get_num_threads(), torch.backends.mkldnn.enabled
        torch.set_num_threads(threads)
        torch.backends.mkldnn.enabled = onednn  # type: ignore[assignment]
        try:
            with torch.inference_mode():
                condition = torch.rand(CONDITION)
                return synthesizer(interpolator(condition), condition[-STYLE:])
        finally:
            torch.set_num_threads(before[0])
            torch.backends.mkldnn.enabled = before[1]

    counts = {min(count, os.cpu_count() or 1) for count in (1, 2, 4, 8, 16)}
    settings = [False]
    with suppress(RuntimeError):  # oneDNN's LSTM fails in some builds for arm64
        run(1, True)
        settings.append(True)
    return [partial(run, threads, onednn) for threads in counts for onednn in settings]
