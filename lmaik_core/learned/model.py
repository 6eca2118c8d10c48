"""Everything that is trained, as one table of named arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..maths.rotations import Array
from . import arrays
from .arrays import Tensor
from .networks import STYLES, Interpolator, Shapes, Sizes, Synthesizer
from .style import CHANGES, FIDGETS, FLOURISHES, Stylist

TABLES: Shapes = {
    "flourishes": (FLOURISHES, CHANGES, 3),  # Regularity: ways to depart from any pose
    "fidgets": (FIDGETS, CHANGES, 3),  # ways in which a standing body moves
    "fidget_hertz": (FIDGETS,),
    "gait": (STYLES, 2),  # what the high end of V, H and P adds to the logarithms of a step's length and width
}


def weight_shapes(sizes: Sizes, *networks: type[Interpolator | Synthesizer | Stylist]) -> Shapes:
    """Of some networks, or else of a whole model."""
    if not networks:
        return weight_shapes(sizes, Interpolator, Synthesizer, Stylist) | TABLES
    return {f"{net.name}.{name}": shape for net in networks for name, shape in net.shapes(sizes).items()}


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

    @property
    def stylist(self) -> Stylist:
        return Stylist(self.sizes, self.weights)

    def table(self, name: str) -> Array:
        return arrays.to_numpy(self.weights[name])

    def gaits(self, sliders: Array) -> Array:
        """(frames, 2): the factors on a step's length and width that go with the sliders."""
        # A low Pace keeps the plain steps. Slower ones are longer and bounce more, which would raise P again.
        return np.exp(np.maximum(sliders[:, :STYLES], (-1, -1, 0)) @ self.table("gait"))

    def deaf(self) -> "Model":
        """The model as if it were always told that every slider is neutral."""
        weights = dict(self.weights)
        for name in ("synthesizer.condition.weight", "stylist.out.weight", "stylist.out.bias", "flourishes", "gait"):
            weights[name] = weights[name] * 0
        condition = self.table("interpolator.condition.weight")
        condition[:, :STYLES] = 0
        return replace(self, weights=weights | {"interpolator.condition.weight": arrays.from_numpy(condition)})
