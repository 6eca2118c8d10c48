"""The paper's two networks. Tensors are (ticks, channels) or a batch of those, seen from the viewpoint of `features`.

Each has a trunk that reads the shot and predicts its natural V, H and P, and a head that is told how far from those
to go. So a `style` of zero is what is natural for these keys, whatever they are. That head learns from capture, which
holds little contrast. So each also has a style head, which the paper's second pass trains on the sliders' whole range.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..rig.figure import PATHS, SEGMENTS
from . import arrays
from .arrays import Tensor
from .features import KEY_FEATURES, PATH_FEATURES

STYLES = 3  # V, H and log P
LATENT = 6
TICKS_PER_LATENT = 6
METRES_PER_OUTPUT = 0.05
AXES_PER_OUTPUT = 0.2

ENDS_OF_SLIDERS = 4 * STYLES  # low and high, and the square of each
FLOURISHES = 6  # Regularity's ways to depart from a pose
CHANGES = SEGMENTS + 1  # a change of pose is a rotation vector for each segment, and then a shift of the root
STROKE_FEATURES, _POSTURE_FEATURES = 13, 6 * SEGMENTS + 3 + 1
_STYLE_WIDTH, _STYLE_BLOCKS, _CHANGE_PER_OUTPUT = 48, (0,), 0.2

Shapes = dict[str, tuple[int, ...]]
_LSTM_WEIGHTS = [
    f"{kind}_{of}_l0{way}" for way in ("", "_reverse") for kind in ("weight", "bias") for of in ("ih", "hh")
]


@dataclass(frozen=True)
class Sizes:
    """The shape of a model. A trunk or head is the dilation of each of its blocks."""

    interpolator_width: int = 160
    interpolator_trunk: Sequence[int] = (1, 2, 4, 8)
    interpolator_head: Sequence[int] = (2, 1)
    synthesizer_width: int = 128
    synthesizer_trunk: Sequence[int] = (1, 2)
    synthesizer_head: Sequence[int] = (1, 0)
    memory: int = 32  # the width of the Synthesizer's bidirectional LSTM; models of format 2 may have none


def linear_shapes(name: str, inputs: int, outputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def block_shapes(name: str, width: int, dilations: Sequence[int]) -> Shapes:
    shapes: Shapes = {}
    for index, dilation in enumerate(dilations):
        shapes |= linear_shapes(f"{name}.{index}.mix", 3 * width if dilation else width, width)
        shapes |= linear_shapes(f"{name}.{index}.out", width, width)
    return shapes


def _style_shapes(width: int, features: int, outputs: int) -> Shapes:
    return (
        linear_shapes("style.embed", features, _STYLE_WIDTH)
        | linear_shapes("style.recall", width, _STYLE_WIDTH)
        | block_shapes("style.trunk", _STYLE_WIDTH, _STYLE_BLOCKS)
        | linear_shapes("style.out", _STYLE_WIDTH, outputs)
    )


class Network:
    """Layers that find their weights by name. The weights stay plain arrays, so any array library can run them."""

    name: str

    def __init__(self, sizes: Sizes, weights: Mapping[str, Tensor]) -> None:
        self.sizes, self.weights = sizes, weights

    def linear(self, layer: str, hidden: Tensor) -> Tensor:
        prefix = f"{self.name}.{layer}"
        return arrays.linear(hidden, self.weights[f"{prefix}.weight"], self.weights[f"{prefix}.bias"])

    def output(self, layer: str, hidden: Tensor) -> Tensor:
        with arrays.full_precision(hidden) as exact:
            return self.linear(layer, exact)

    def blocks(self, layers: str, dilations: Sequence[int], hidden: Tensor) -> Tensor:
        """Residual layers that each read a tick and those `dilation` before and after it (none, if that is 0)."""
        ticks = hidden.shape[-2]
        for index, dilation in enumerate(dilations):
            seen = arrays.normalize(hidden)
            if dilation:
                padded = arrays.pad_ticks(seen, dilation)
                seen = arrays.side_by_side([padded[..., tap : tap + ticks, :] for tap in (0, dilation, 2 * dilation)])
            mixed = arrays.silu(self.linear(f"{layers}.{index}.mix", seen))
            hidden = hidden + self.linear(f"{layers}.{index}.out", mixed)
        return hidden

    def styling(self, hidden: Tensor, features: Tensor) -> Tensor:
        """The style head's state, from the trunk's and from the features of what is to be changed."""
        seen = self.linear("style.embed", features) + self.linear("style.recall", arrays.normalize(hidden))
        return self.blocks("style.trunk", _STYLE_BLOCKS, seen)

    def weighed(self, layer: str, state: Tensor, amounts: Tensor, *shape: int) -> Tensor:
        """A layer with one output of some shape for each of the `amounts`, summed by those. None gives no change."""
        each = self.linear(layer, state).reshape(*state.shape[:-1], amounts.shape[-1], *shape)
        return (amounts[..., None, None] * each).sum(-3)


class Interpolator(Network):
    """A conditional VAE from sparse keys to the paths of the wrists, ankles, hips, chest and head."""

    name = "interpolator"

    @staticmethod
    def shapes(sizes: Sizes) -> Shapes:
        width = sizes.interpolator_width
        return (
            linear_shapes("embed", KEY_FEATURES, width)
            | block_shapes("trunk", width, sizes.interpolator_trunk)
            | linear_shapes("natural", width, STYLES)
            | linear_shapes("embed_truth", 3 * len(PATHS), width)
            | block_shapes("encoder", width, [1])
            | linear_shapes("encoder.1", width, 2 * LATENT)
            | linear_shapes("condition", STYLES + LATENT, width)
            | block_shapes("head", width, sizes.interpolator_head)
            | linear_shapes("out", width, 3 * len(PATHS) + 2)
        )

    @staticmethod
    def style_shapes(sizes: Sizes) -> Shapes:
        return _style_shapes(sizes.interpolator_width, 2 * STROKE_FEATURES, 2 * STYLES * 2 * 4)

    def restyle(self, hidden: Tensor, strokes: Tensor, amounts: Tensor) -> Tensor:
        """(ticks, 2, 4) for `Strokes.offsets`. `amounts` (ticks, 2 * STYLES) are of each slider's low and high end."""
        return self.weighed("style.out", self.styling(hidden, strokes), amounts, 2, 4)

    def read(self, features: Tensor, accent: Tensor | float = 0.0) -> Tensor:
        """`accent` stands, in training, for the habits of a source whose posture is not wanted."""
        return self.blocks("trunk", self.sizes.interpolator_trunk, self.output("embed", features) + accent)

    def encode(self, hidden: Tensor, offsets: Tensor) -> Tensor:
        """At each tick, the mean and the log variance of the latent that explains captured offsets from the guide."""
        seen = hidden + self.linear("embed_truth", 10 * offsets.reshape(*offsets.shape[:-2], -1))
        return self.output("encoder.1", self.blocks("encoder", [1], seen))

    def decode(self, hidden: Tensor, style: Tensor, latent: Tensor) -> tuple[Tensor, Tensor]:
        """Offsets (ticks, paths, 3) from the guide in metres, and the logits that each ankle rests."""
        told = hidden + self.linear("condition", arrays.side_by_side([style, latent]))
        out = self.output("out", self.blocks("head", self.sizes.interpolator_head, told))
        return METRES_PER_OUTPUT * out[..., :-2].reshape(*out.shape[:-1], len(PATHS), 3), out[..., -2:]


class Synthesizer(Network):
    """From dense paths to the root and a world rotation for each segment, through an LSTM that reads both ways."""

    name = "synthesizer"

    @staticmethod
    def shapes(sizes: Sizes) -> Shapes:
        width, memory = sizes.synthesizer_width, sizes.memory
        lstm: Shapes = {}
        if memory:
            lstm = linear_shapes("narrow", width, memory) | linear_shapes("widen", 2 * memory, width)
            lstm |= {f"lstm.{name}": (4 * memory, memory)[: 1 + ("weight" in name)] for name in _LSTM_WEIGHTS}
        return (
            linear_shapes("embed", PATH_FEATURES, width)
            | block_shapes("trunk", width, sizes.synthesizer_trunk)
            | lstm
            | linear_shapes("natural", width, STYLES)
            | linear_shapes("condition", STYLES, width)
            | block_shapes("head", width, sizes.synthesizer_head)
            | linear_shapes("out", width, 6 * SEGMENTS + 3 + 2)
        )

    @staticmethod
    def style_shapes(sizes: Sizes) -> Shapes:
        shapes = _style_shapes(sizes.synthesizer_width, _POSTURE_FEATURES, ENDS_OF_SLIDERS * CHANGES * 4)
        return shapes | linear_shapes("style.flourish", _STYLE_WIDTH, FLOURISHES * CHANGES * 3)

    def restyle(self, hidden: Tensor, postures: Tensor, swings: Tensor, amounts: Tensor, waves: Tensor) -> Tensor:
        """A change (ticks, CHANGES, 3) to any pose: its own, a guide's or a clip's.

        Each end of V, H and P has its `amounts`, and gives a change of posture and a gain on each segment's swing.
        R comes as the height of slow `waves` (ticks, FLOURISHES).
        """
        state = self.styling(hidden, postures)
        ends = self.weighed("style.out", state, amounts, CHANGES, 4)
        flourish = self.weighed("style.flourish", state, waves, CHANGES, 3)
        return _CHANGE_PER_OUTPUT * ends[..., :3] + ends[..., 3:] * swings + flourish

    def read(self, features: Tensor, accent: Tensor | float = 0.0) -> Tensor:
        hidden = self.blocks("trunk", self.sizes.synthesizer_trunk, self.output("embed", features) + accent)
        if not self.sizes.memory:
            return hidden
        weights = [self.weights[f"{self.name}.lstm.{name}"] for name in _LSTM_WEIGHTS]
        with arrays.full_precision(self.linear("narrow", arrays.normalize(hidden))) as narrowed:
            remembered = arrays.bidirectional_lstm(narrowed, weights)
        return hidden + self.linear("widen", remembered)

    def decode(self, hidden: Tensor, style: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """6D rotations (ticks, segments, 2, 3) less the identity's, the root's offset from ease, and toe logits."""
        told = hidden + self.linear("condition", style)
        out = self.output("out", self.blocks("head", self.sizes.synthesizer_head, told))
        axes = out[..., :-5].reshape(*out.shape[:-1], SEGMENTS, 2, 3)
        return AXES_PER_OUTPUT * axes, METRES_PER_OUTPUT * out[..., -5:-2], out[..., -2:]
