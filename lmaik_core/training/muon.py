"""The Muon optimizer (Jordan et al., 2024), which learns much more from each example than Adam does.

`torch.optim.Muon` insists on a bfloat16 `addmm` that most CPUs emulate: there, one step takes seconds.
"""

from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's update made orthogonal and scaled so that it takes Adam's learning rates."""

    def __init__(self, matrices: list[Tensor], weight_decay: float, precision: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            update = weights.grad.lerp(momentum.lerp_(weights.grad, 0.05), 0.95).to(self.precision)
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(_orthogonal(update), alpha=0.2 * group["lr"] * max(weights.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps towards the nearest matrix with singular values of one."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T.contiguous()).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
