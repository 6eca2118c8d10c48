"""Weights to start from, and those of a style head while it learns."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor

from ..learned.networks import Interpolator, Shapes, Synthesizer
from .symmetry import symmetric

_Network = TypeVar("_Network", Interpolator, Synthesizer)
_UNSEEN_SHARE = 0.3


def random_weights(shapes: Shapes) -> dict[str, Tensor]:
    """Matrices as torch's own layers start them, and biases of zero."""
    return {
        name: (2 * torch.rand(shape) - 1) * shape[-1] ** -0.5 if len(shape) > 1 else torch.zeros(shape)
        for name, shape in shapes.items()
    }


class StyleHead(Generic[_Network]):
    """The rest of the network stays as it is, so default sliders give the same motion before and after."""

    def __init__(
        self, trained: _Network, steps: int, rate: float, constrain: Callable[[str, Tensor], Tensor] = symmetric
    ) -> None:
        torch.manual_seed(0)
        self.trained: _Network = trained
        self.steps, self.rate, self.constrain = steps, rate, constrain
        start = random_weights(trained.style_shapes(trained.sizes))
        self.free = {
            f"{trained.name}.{name}": (values if name.startswith(("style.embed", "style.trunk")) else 0.05 * values)
            for name, values in start.items()
        }
        self.optimizer = torch.optim.AdamW(
            [values.requires_grad_() for values in self.free.values()], weight_decay=0.05
        )

    def network(self) -> _Network:
        weights = {name: self.constrain(name, values) for name, values in self.free.items()}
        return type(self.trained)(self.trained.sizes, weights)

    def at_times_unseen(self, hidden: Tensor) -> Tensor:
        """A head must also do without the trunk's state, since a model of an earlier format borrows it."""
        return hidden * (torch.rand(len(hidden), 1, 1) > _UNSEEN_SHARE)

    def learn(self, step: int, loss: Tensor) -> None:
        self.optimizer.param_groups[0]["lr"] = self.rate * min(2 - 2 * step / self.steps, 1)
        self.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.free.values(), 5)
        self.optimizer.step()

    def weights(self) -> dict[str, Tensor]:
        return {name: values.detach() for name, values in self.network().weights.items()}
