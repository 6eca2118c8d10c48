"""`arrays`, from numpy. The portable zip has this file in that one's place, so it must define the same names."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from ..maths.rotations import Array

Tensor = Array

_VARIANCE_FLOOR = 1e-5  # torch's, with which the weights were trained

arcsin = np.arcsin
arctan2 = np.arctan2
cross = np.cross
unrounded = np.asarray
full_precision = inference = nullcontext


def from_numpy(values: Array) -> Tensor:
    return values.astype(np.float32, order="C")


weight = from_numpy


def to_numpy(values: Tensor) -> Array:
    return values.astype(float, order="F")


def side_by_side(parts: Sequence[Tensor], axis: int = -1) -> Tensor:
    return np.concatenate(parts, axis=axis)


def length(vectors: Tensor) -> Tensor:
    return np.linalg.norm(vectors, axis=-1)


def deviation(values: Tensor) -> Tensor:
    return values.std(axis=-1)


def _sigmoid(values: Tensor) -> Tensor:
    return 0.5 + 0.5 * np.tanh(0.5 * values)  # unlike the exponential, this cannot overflow


def silu(hidden: Tensor) -> Tensor:
    return hidden * _sigmoid(hidden)


def linear(hidden: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return hidden @ weight.T + bias


def normalize(hidden: Tensor) -> Tensor:
    centred = hidden - hidden.mean(axis=-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + _VARIANCE_FLOOR)


def pad_ticks(hidden: Tensor, count: int) -> Tensor:
    zeros = np.zeros((*hidden.shape[:-2], count, hidden.shape[-1]), hidden.dtype)
    return np.concatenate([zeros, hidden, zeros], axis=-2)


def bidirectional_lstm(hidden: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """Both ways advance in one loop, as its cost is in the number of steps."""
    ticks = hidden.reshape(-1, *hidden.shape[-2:]).swapaxes(0, 1)
    ways = (ticks, *weights[:4]), (ticks[::-1], *weights[4:])
    inputs = np.stack([linear(seen, matrix, bias + other) for seen, matrix, _, bias, other in ways], axis=1)
    recurrent, width = np.stack([weights[1].T, weights[5].T]), weights[1].shape[1]
    states = np.empty((*inputs.shape[:-1], width), hidden.dtype)  # (ticks, ways, batch, width)
    state = cell = np.zeros_like(states[0])
    admit, keep, new, emit = (np.s_[..., gate * width : (gate + 1) * width] for gate in range(4))
    for tick, given in enumerate(inputs):
        sums = given + state @ recurrent
        gates = _sigmoid(sums)
        cell = gates[keep] * cell + gates[admit] * np.tanh(sums[new])
        state = states[tick] = gates[emit] * np.tanh(cell)
    return side_by_side([states[:, 0], states[::-1, 1]]).swapaxes(0, 1).reshape(*hidden.shape[:-1], -1)
