"""Make training cheaper: fewer kernels, and integers where 16-bit arithmetic is slow."""

import warnings
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn.functional import rms_norm
from transformers.models.t5.modeling_t5 import T5Attention, T5LayerNorm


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


def fuse(model: nn.Module) -> None:
    """Compute the same functions in fewer kernels."""
    for layer in list(model.modules()):
        if type(getattr(layer, "act", None)).__name__ == "NewGELUActivation":
            layer.act = nn.GELU("tanh")
        if isinstance(layer, T5LayerNorm):
            layer.forward = partial(_normalised, layer)  # type: ignore[method-assign]
        if isinstance(layer, T5Attention):
            layer.compute_bias = partial(_contiguous_bias, layer)  # type: ignore[method-assign]
        if isinstance(layer, LoraLayer):
            layer.cast_input_dtype_enabled = False  # Autocast would only cast it back.


def _normalised(layer: T5LayerNorm, hidden: Tensor) -> Tensor:
    return rms_norm(hidden, layer.weight.shape, layer.weight, layer.variance_epsilon)


def _contiguous_bias(layer: T5Attention, *lengths: int, **options: Any) -> Tensor:
    """Otherwise the attention of every layer copies it."""
    bias: Tensor = T5Attention.compute_bias(layer, *lengths, **options)
    return bias.contiguous()


def use_int8(model: nn.Module) -> None:
    """Run the frozen layers of a T5's blocks in integers. Their stored weights do not change."""
    torch.backends.quantized.engine = "onednn"
    for name, layer in model.named_modules():
        if ".block." in name and type(layer) is nn.Linear and not layer.weight.requires_grad:
            layer.forward = Int8Linear(layer.weight.detach())  # type: ignore[method-assign, assignment]
        if isinstance(layer, LoraLayer):
            layer.forward = partial(_adapted, layer)  # type: ignore[attr-defined]


def _adapted(layer: Any, inputs: Tensor) -> Tensor:
    """Add an adapter's part in place. PEFT makes two more passes over the result."""
    rows = inputs.flatten(0, -2)
    narrow = layer.lora_A["default"](rows) * layer.scaling["default"]
    result: Tensor = layer.base_layer(rows).addmm_(narrow, layer.lora_B["default"].weight.T)
    return result.view(*inputs.shape[:-1], -1)


def _pack(weight: Tensor) -> Any:
    # AVX2 sums pairs of products in 16 bits, which overflows unless one side keeps to 7 bits.
    scales = weight.abs().amax(1).clamp(min=1e-8).double() / 63
    zeros = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings(action="ignore"):
        rounded = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(rounded, None)


def _multiply(inputs: Tensor, packed: Any) -> Tensor:
    # T5's activations differ a thousandfold between tokens, so each gets a scale of its own.
    least, most = inputs.amin(-1, keepdim=True), inputs.amax(-1, keepdim=True)
    scale = most.maximum(-least).clamp_(min=1e-20)
    product: Tensor = torch.ops.quantized.linear_dynamic(inputs / scale, packed, False)
    return product.mul_(scale)
