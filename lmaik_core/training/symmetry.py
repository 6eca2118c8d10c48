"""Weights that treat left and right alike, so that a mirrored shot gives the mirrored motion and no walk limps.

Hidden channels come in pairs that change places in a mirror. It costs a solve nothing, as they stay plain weights.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..learned.networks import ENDS_OF_SLIDERS, LATENT, STYLES
from ..maths.rotations import Array
from ..rig.figure import LIMB_PATHS, MIRRORED, PATHS, SEGMENTS
from .examples import FLIP_X


class _Block(NamedTuple):
    """Some channels of a layer: rows that a mirror puts in this order, each multiplied by these signs."""

    order: list[int]
    signs: Array


def _pairs(count: int) -> _Block:
    return _Block([channel ^ 1 for channel in range(count)], np.ones(1))


_PATHS = [PATHS.index(MIRRORED[joint]) for joint in PATHS]
_POINTS, _LIMBS = _Block(_PATHS, FLIP_X), _Block(_PATHS[LIMB_PATHS], FLIP_X)
_SEGMENTS, _POINT = MIRRORED[:SEGMENTS], _Block([0], FLIP_X)
_STYLE, _MOVEMENT = _Block([0], np.ones(STYLES)), _Block([0], np.array([*FLIP_X, -1]))
# In the order of `learned.features`, `networks`, `strokes` and `style`. Every other axis of a weight is hidden.
_INPUTS = {
    "interpolator.embed": [_Block(_PATHS, np.append(np.tile(FLIP_X, 4), np.ones(5))), _MOVEMENT],
    "interpolator.embed_truth": [_POINTS],
    "interpolator.condition": [_STYLE, _pairs(LATENT)],
    "synthesizer.embed": [_LIMBS, _LIMBS, _LIMBS, _Block([0, 1, 2], np.array([*FLIP_X, 1])), _MOVEMENT],
    "synthesizer.condition": [_STYLE],
    "interpolator.style.embed": [_Block([1, 0], np.concatenate([np.ones(7), FLIP_X, FLIP_X]))],
    "synthesizer.style.embed": [
        _Block(_SEGMENTS, np.outer(FLIP_X, FLIP_X[:2]).ravel()),
        _POINT,
        _Block([0], np.ones(1)),
    ],
}
_OUTPUTS = {
    "interpolator.natural": [_STYLE],
    "interpolator.out": [_POINTS, _pairs(2)],
    "synthesizer.natural": [_STYLE],
    "synthesizer.out": [_Block(_SEGMENTS, np.append(-FLIP_X, FLIP_X)), _POINT, _pairs(2)],
    "interpolator.style.out": [_Block([1, 0], np.array([1, *FLIP_X]))] * 2 * STYLES,
    "synthesizer.style.out": [_Block(_SEGMENTS, np.array([*-FLIP_X, 1])), _Block([0], np.array([*FLIP_X, 1]))]
    * ENDS_OF_SLIDERS,
}


def symmetric(name: str, weights: Tensor) -> Tensor:
    """The nearest weights that a mirror leaves as they are."""
    mirrored = weights
    for axis, size in enumerate(weights.shape):
        order, signs = _mirror(name.rpartition(".")[0], axis, size, weights.device)
        mirrored = (mirrored.transpose(axis, -1).index_select(-1, order) * signs).transpose(axis, -1)
    return (weights + mirrored) / 2


@cache
def _mirror(layer: str, axis: int, size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Where each channel along one axis of a layer's weights comes from, and its sign."""
    order: list[int] = []
    signs: list[float] = []
    for block in (_INPUTS if axis else _OUTPUTS).get(layer, [_pairs(size)]):
        channels = len(order) + np.arange(len(block.order) * len(block.signs)).reshape(len(block.order), -1)
        order += channels[block.order].ravel().tolist()
        signs += np.tile(block.signs, len(block.order)).tolist()
    return torch.tensor(order, device=device), torch.tensor(signs, device=device)
