"""Everything that is trained, as one table of named arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..maths.rotations import Array
from . import arrays
from .arrays import Tensor
from .networks import CHANGES, STYLES, Interpolator, Shapes, Sizes, Synthesizer
from .style import FIDGETS

TABLES: Shapes = {
    "fidgets": (FIDGETS, CHANGES, 3),  # ways in which a standing body moves
    "fidget_hertz": (FIDGETS,),
    "gait": (STYLES, 2),  # what the high end of V, H and P adds to the logarithms of a step's length and width
}
NETWORKS = Interpolator, Synthesizer
PARTS = "interpolator", "synthesizer", "steps"  # through which the sliders act


def first_pass_shapes(sizes: Sizes) -> Shapes:
    return {f"{net.name}.{name}": shape for net in NETWORKS for name, shape in net.shapes(sizes).items()}


def weight_shapes(sizes: Sizes) -> Shapes:
    heads = {f"{net.name}.{name}": shape for net in NETWORKS for name, shape in net.style_shapes(sizes).items()}
    return first_pass_shapes(sizes) | heads | TABLES


@dataclass(frozen=True, eq=False)
class Model:
    sizes: Sizes
    weights: Mapping[str, Tensor]

    @property
    def interpolator(self) -> Interpolator:
        return Interpolator(self.sizes, self.weights)

    @property
    def synthesizer(self) -> Synthesizer:
        return Synthesizer(self.sizes, self.weights)

    def table(self, name: str) -> Array:
        return arrays.to_numpy(self.weights[name])

    def gaits(self, sliders: Array) -> Array:
        """(frames, 2): the factors on a step's length and width that go with the sliders."""
        # A low Pace keeps the plain steps. Slower ones are longer and bounce more, which would raise P again.
        return np.exp(np.maximum(sliders[:, :STYLES], (-1, -1, 0)) @ self.table("gait"))

    def styled_only_by(self, *parts: str) -> "Model":
        """The model with all of its `PARTS` but these deaf to the sliders."""
        weights = dict(self.weights)
        for part in set(PARTS) - set(parts):
            heads = ("gait",) if part == "steps" else (f"{part}.style.out", f"{part}.style.flourish")
            weights |= {name: values * 0 for name, values in weights.items() if name.startswith(heads)}
            if (name := f"{part}.condition.weight") in weights:
                condition = self.table(name)
                condition[:, :STYLES] = 0
                weights[name] = arrays.from_numpy(condition)
        return replace(self, weights=weights)
