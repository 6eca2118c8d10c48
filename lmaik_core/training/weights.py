"""Weights to start from."""

import torch
from torch import Tensor

from ..learned.networks import Shapes


def random_weights(shapes: Shapes) -> dict[str, Tensor]:
    """Matrices as torch's own layers start them, and biases of zero."""
    return {
        name: (2 * torch.rand(shape) - 1) * shape[-1] ** -0.5 if len(shape) > 1 else torch.zeros(shape)
        for name, shape in shapes.items()
    }
