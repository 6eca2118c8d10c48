"""Models of earlier formats, brought to the current one. Their networks answer exactly as they did."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..maths.rotations import Array
from ..rig.figure import CHEST
from .features import FEATURES_PER_KEYED_PATH, FEATURES_PER_TRUNK_PATH, MOVEMENT_FEATURES

FORMAT = 4

_FORMAT_1_BLOCKS = {
    "interpolator_trunk": (1, 2, 4, 8, 3),
    "interpolator_head": (2, 1),
    "synthesizer_trunk": (0, 1),
    "synthesizer_head": (0, 0),
}
_NEW_PATHS = 2  # the chest and the head
# Each array of format 2 that grew: along which axis, before how many entries at its end, and by how many zeros.
_GROWN = {
    "interpolator.embed.weight": (1, MOVEMENT_FEATURES, _NEW_PATHS * FEATURES_PER_KEYED_PATH),
    "interpolator.embed_truth.weight": (1, 0, _NEW_PATHS * 3),
    "interpolator.out.weight": (0, 2, _NEW_PATHS * 3),
    "interpolator.out.bias": (0, 2, _NEW_PATHS * 3),
    "synthesizer.embed.weight": (1, MOVEMENT_FEATURES, _NEW_PATHS * FEATURES_PER_TRUNK_PATH),
}
_COUNTERWEIGHT = 0.11  # m by which format 2 moved the hips against each radian of a flourish in the trunk


def migrate(
    header: Mapping[str, Any], weights: dict[str, Array], shipped: Callable[[], dict[str, Array]]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The sizes and the weights. What an earlier format lacks, which is style, comes from the `shipped` weights."""
    sizes = header["sizes"] | (_FORMAT_1_BLOCKS if header["format"] == 1 else {})
    if header["format"] == FORMAT:
        return sizes, weights
    weights = dict(weights) if header["format"] == 3 else _with_head_and_chest(weights)
    # The shipped style heads have learned to do without a trunk's state, which means something else in each model.
    borrowed = {name: values for name, values in shipped().items() if ".style." in name or "." not in name}
    for network in ("interpolator", "synthesizer"):
        recall = f"{network}.style.recall.weight"
        borrowed[recall] = np.zeros((len(borrowed[recall]), sizes[f"{network}_width"]))
    borrowed["synthesizer.style.flourish.bias"] = weights.pop("flourishes").ravel()
    borrowed["synthesizer.style.flourish.weight"] = 0 * borrowed["synthesizer.style.flourish.weight"]
    if header["format"] == 3:  # its third network, the Stylist, becomes the Synthesizer's style head
        borrowed["synthesizer.style.recall.bias"] = 0 * borrowed["synthesizer.style.recall.bias"]
    return sizes, borrowed | {
        name.replace("stylist.", "synthesizer.style."): values for name, values in weights.items()
    }


def _with_head_and_chest(weights: dict[str, Array]) -> dict[str, Array]:
    """From format 1 or 2 to the networks and flourishes of format 3."""
    grown = {}
    for name, (axis, after, count) in _GROWN.items():
        grown[name] = np.insert(weights[name], [weights[name].shape[axis] - after] * count, 0, axis)
    flourishes = weights["flourishes"]
    hips = _COUNTERWEIGHT * flourishes[:, : CHEST + 1, ::-1].sum(axis=1, keepdims=True) * (1, 0, -1)
    return weights | grown | {"flourishes": np.concatenate([flourishes, hips], axis=1)}
