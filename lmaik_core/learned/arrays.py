"""The few array operations that the networks and descriptors are written in, from torch. `arrays_numpy` is its twin."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..maths.rotations import Array

__all__ = ["Tensor"]

silu = functional.silu
linear = functional.linear
arcsin = torch.asin
arctan2 = torch.atan2
cross = torch.linalg.cross
unrounded = torch.from_numpy  # in double precision, where `from_numpy` gives the networks' single


def from_numpy(values: Array) -> Tensor:
    return torch.from_numpy(values.astype(np.float32, order="C"))


def weight(values: Array) -> Tensor:
    """Column by column, which on a short shot multiplies half as fast again."""
    return torch.from_numpy(values.astype(np.float32, order="F"))


def to_numpy(values: Tensor) -> Array:
    return values.numpy(force=True).astype(float, order="F")


def side_by_side(parts: Sequence[Tensor], axis: int = -1) -> Tensor:
    return torch.cat(list(parts), dim=axis)


def length(vectors: Tensor) -> Tensor:
    return vectors.norm(dim=-1)


def deviation(values: Tensor) -> Tensor:
    """The standard deviation along the last axis."""
    return values.std(dim=-1, correction=0)


def normalize(hidden: Tensor) -> Tensor:
    """Layer normalization, without a scale or a shift."""
    return torch.layer_norm(hidden, hidden.shape[-1:])


def pad_ticks(hidden: Tensor, count: int) -> Tensor:
    """`count` ticks of zeros before and after."""
    return functional.pad(hidden, (0, 0, count, count))


def bidirectional_lstm(hidden: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """`weights` are the input matrix, the state matrix and their two biases, forwards and then backwards."""
    batch = hidden.reshape(-1, *hidden.shape[-2:])
    state = batch.new_zeros(2, len(batch), weights[1].shape[1])
    output = torch.lstm(batch, (state, state), list(weights), True, 1, 0.0, hidden.requires_grad, True, True)[0]
    return output.reshape(*hidden.shape[:-1], -1)


@contextmanager
def full_precision(hidden: Tensor) -> Iterator[Tensor]:
    """Training runs in bfloat16, which is too coarse for a position."""
    with nullcontext() if torch.is_inference_mode_enabled() else torch.autocast(hidden.device.type, enabled=False):
        yield hidden.float()


@contextmanager
def inference() -> Iterator[None]:
    """Sets torch up for a solve, and puts its settings back afterwards, as other add-ons share it."""
    threads, onednn = torch.get_num_threads(), torch.backends.mkldnn.enabled
    torch.set_num_threads(1)  # more would fight numpy's for the cores
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]  # its LSTM fails on arm64 in torch 2.16
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)
        torch.backends.mkldnn.enabled = onednn
