"""The Muon optimiser (Jordan et al., 2024), for the thin matrices of an adapter."""

from collections import defaultdict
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
        # Matrices of one shape are stepped together, since a GPU spends its time on launches.
        alike: dict[torch.Size, list[tuple[Tensor, float]]] = defaultdict(list)
        for group in self.param_groups:
            for weight in group["params"]:
                alike[weight.shape].append((weight, group["lr"]))
        for pairs in alike.values():
            weights, rates = zip(*pairs, strict=True)
            gradients = torch.stack([weight.grad for weight in weights])
            average = self.state[weights[0]].setdefault("momenta", torch.zeros_like(gradients))
            ahead = average.lerp_(gradients, 1 - MOMENTUM).lerp(gradients, 1 - MOMENTUM)
            updates = _evened(ahead) * ahead.new_tensor(rates)[:, None, None]
            torch._foreach_sub_(weights, updates.contiguous().unbind())


def _evened(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _evened(matrices.mT).mT
    # Unscaled, tiny gradients would square to nothing.
    matrices = matrices / matrices.abs().amax((1, 2), keepdim=True).clamp(min=1e-30)
    squares, directions = torch.linalg.eigh(matrices @ matrices.mT)
    scales = (squares.clamp(min=0) + squares[:, -1:] * 1e-4 + 1e-30).rsqrt()
    even: Tensor = (directions * scales[:, None]) @ directions.mT @ matrices
    return even * (STEP_SIZE / even.square().mean((1, 2), keepdim=True).sqrt().clamp(min=1e-12))
