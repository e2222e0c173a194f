"""The Muon optimiser (Jordan et al., 2024), for the thin matrices of an adapter."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.92
STEP_SIZE = 0.3
"""The root mean square of an update, set near Adam's so that one learning rate suits both."""


class Muon(torch.optim.Optimizer):
    """Momentum with its singular values evened out, so that every rank of an adapter learns.

    `torch.optim.Muon` approximates that in bfloat16, which most CPUs only emulate. For a matrix
    with one short side, the exact answer is cheap.
    """

    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                average = self.state[weight].setdefault("exp_avg", torch.zeros_like(weight))
                ahead = average.lerp_(weight.grad, 1 - MOMENTUM).lerp(weight.grad, 1 - MOMENTUM)
                weight.sub_(_evened(ahead), alpha=group["lr"])


def _evened(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _evened(matrix.T).T
    squares, directions = torch.linalg.eigh(matrix @ matrix.T)
    scales = (squares.clamp(min=0) + squares[-1] * 1e-4 + 1e-30).rsqrt()
    even: Tensor = (directions * scales) @ directions.T @ matrix
    return even * (STEP_SIZE / even.square().mean().sqrt().clamp(min=1e-12))
