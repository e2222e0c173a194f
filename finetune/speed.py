"""Make training cheaper on a CPU that has no fast 16-bit arithmetic."""

import warnings
from typing import Any

import torch
from torch import Tensor, nn


class Int8Linear:
    """Multiplies by a frozen matrix in 8-bit integers, which is about twice as fast as floats."""

    def __init__(self, weight: Tensor) -> None:
        self._forward, self._backward = _pack(weight), _pack(weight.T.contiguous())

    def __call__(self, inputs: Tensor) -> Tensor:
        result: Tensor = _Product.apply(inputs, self._forward, self._backward)  # type: ignore[no-untyped-call]
        return result


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, forward: Any, backward: Any) -> Tensor:
        ctx.packed = backward
        return _multiply(inputs, forward)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _multiply(gradients[0], ctx.packed), None, None


def use_int8(model: nn.Module) -> None:
    """Run the frozen layers of a T5's blocks in integers. Their stored weights do not change."""
    torch.backends.quantized.engine = "onednn"
    for name, layer in model.named_modules():
        if ".block." in name and type(layer) is nn.Linear and not layer.weight.requires_grad:
            layer.forward = Int8Linear(layer.weight.detach())  # type: ignore[method-assign, assignment]


def _pack(weight: Tensor) -> Any:
    # AVX2 sums pairs of products in 16 bits, which overflows unless one side keeps to 7 bits.
    scales = weight.abs().amax(1).clamp(min=1e-8).double() / 63
    zeros = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings(action="ignore"):
        rounded = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(rounded, None)


def _multiply(inputs: Tensor, packed: Any) -> Tensor:
    # T5's activations differ a thousandfold between tokens, so each gets a scale of its own.
    scale = inputs.abs().amax(-1, keepdim=True).clamp_(min=1e-20)
    product: Tensor = torch.ops.quantized.linear_dynamic(inputs / scale, packed, False)
    return product.mul_(scale)
