"""T5 as ONNX graphs whose matrix products are in 8-bit integers.

Masks and position biases are inputs, so the caller decides which tokens see which. That lets one
decoder row hold many independent answers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Config = dict[str, Any]
Weights = Callable[[str], NDArray[np.float32]]
_CONTRIB = {"MatMulIntegerToFloat", "FastGelu"}


def encoder_graph(config: Config, weight: Weights) -> ModelProto:
    """From `embedded` and `bias` to `hidden`, and each decoder layer's keys and values over it."""
    graph, state = _Graph(config, weight), "embedded"
    for layer in range(config["num_layers"]):
        block = f"encoder.block.{layer}.layer"
        query, key, value = graph.self_projections(state, block)
        state = graph.attend(state, query, key, value, "bias", f"{block}.0.SelfAttention")
        state = graph.feed_forward(state, f"{block}.1")
    outputs = {"hidden": graph.norm(state, "encoder.final_layer_norm")}
    rounded = graph.quantise(outputs["hidden"])
    for layer in range(_decoder_layers(config)):
        attention = f"decoder.block.{layer}.layer.1.EncDecAttention"
        for part in "kv":
            projected = graph.project(rounded, weight(f"{attention}.{part}.weight"))
            outputs[f"cross_{part}{layer}"] = graph.heads(projected, part)
    return graph.model(["embedded", "bias"], outputs)


def decoder_graph(config: Config, weight: Weights) -> ModelProto:
    """From new tokens, the encoder's keys and the past ones, to `hidden` and the past so far."""
    graph, state = _Graph(config, weight), "embedded"
    inputs, pasts = ["embedded", "bias", "cross_bias"], {}
    for layer in range(_decoder_layers(config)):
        block = f"decoder.block.{layer}.layer"
        inputs += [f"{kind}_{part}{layer}" for kind in ("cross", "past") for part in "kv"]
        query, key, value = graph.self_projections(state, block)
        key = pasts[f"next_k{layer}"] = graph.op("Concat", f"past_k{layer}", key, axis=3)
        value = pasts[f"next_v{layer}"] = graph.op("Concat", f"past_v{layer}", value, axis=2)
        state = graph.attend(state, query, key, value, "bias", f"{block}.0.SelfAttention")
        attention = f"{block}.1.EncDecAttention"
        rounded = graph.quantise(graph.norm(state, f"{block}.1.layer_norm"))
        query = graph.heads(graph.project(rounded, weight(f"{attention}.q.weight")), "q")
        keys = f"cross_k{layer}", f"cross_v{layer}"
        state = graph.attend(state, query, *keys, "cross_bias", attention)
        state = graph.feed_forward(state, f"{block}.2")
    return graph.model(inputs, {"hidden": graph.norm(state, "decoder.final_layer_norm"), **pasts})


def head_graph(head: NDArray[np.float32]) -> ModelProto:
    """From `hidden` to `logits` over the whole vocabulary."""
    graph = _Graph({}, lambda name: head)
    return graph.model(["hidden"], {"logits": graph.project(graph.quantise("hidden"), head)})


def _decoder_layers(config: Config) -> int:
    return int(config.get("num_decoder_layers") or config["num_layers"])


class _Graph:
    """Collects nodes. Each method returns the name of its result."""

    def __init__(self, config: Config, weight: Weights) -> None:
        self.config, self.weight = config, weight
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        domain = "com.microsoft" if kind in _CONTRIB else None
        self.nodes.append(helper.make_node(kind, inputs, [name], domain=domain, **attributes))
        return name

    def constant(self, value: Any, kind: type = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, kind), name))
        return name

    def quantise(self, source: str) -> tuple[str, str]:
        """Round to 8 bits with a scale for each token, so that a batch changes no result."""
        peak = self.op("ReduceMax", self.op("Abs", source), self.constant([-1], np.int64))
        scale = self.op("Max", peak, self.constant(1e-20))
        step, zero = self.constant(1 / 127), self.constant(128, np.uint8)
        return self.op("QuantizeLinear", self.op("Div", source, scale), step, zero), scale

    def project(self, rounded: tuple[str, str], matrix: NDArray[np.float32]) -> str:
        # AVX2 sums pairs of products in 16 bits, which overflows unless one side keeps to 7 bits.
        steps = np.maximum(np.abs(matrix).max(1), 1e-8) / 63
        product = self.op(
            "MatMulIntegerToFloat",
            rounded[0],
            self.constant(np.rint(matrix.T / steps), np.int8),
            self.constant(1 / 127),
            self.constant(steps),
            self.constant(128, np.uint8),
        )
        return self.op("Mul", product, rounded[1])

    def norm(self, source: str, name: str) -> str:
        gain = self.constant(self.weight(f"{name}.weight"))
        epsilon = self.config["layer_norm_epsilon"]
        return self.op("SimplifiedLayerNormalization", source, gain, axis=-1, epsilon=epsilon)

    def heads(self, source: str, part: str) -> str:
        shape = self.constant([0, 0, self.config["num_heads"], -1], np.int64)
        order = [0, 2, 3, 1] if part == "k" else [0, 2, 1, 3]
        return self.op("Transpose", self.op("Reshape", source, shape), perm=order)

    def self_projections(self, state: str, block: str) -> list[str]:
        rounded = self.quantise(self.norm(state, f"{block}.0.layer_norm"))
        return [
            self.heads(self.project(rounded, self.weight(f"{block}.0.SelfAttention.{p}.weight")), p)
            for p in "qkv"
        ]

    def attend(self, state: str, query: str, key: str, value: str, bias: str, name: str) -> str:
        scores = self.op("Softmax", self.op("Add", self.op("MatMul", query, key), bias), axis=-1)
        mixed = self.op("Transpose", self.op("MatMul", scores, value), perm=[0, 2, 1, 3])
        joined = self.op("Reshape", mixed, self.constant([0, 0, -1], np.int64))
        output = self.project(self.quantise(joined), self.weight(f"{name}.o.weight"))
        return self.op("Add", state, output)

    def feed_forward(self, state: str, layer: str) -> str:
        rounded = self.quantise(self.norm(state, f"{layer}.layer_norm"))

        def dense(source: tuple[str, str], name: str) -> str:
            return self.project(source, self.weight(f"{layer}.DenseReluDense.{name}.weight"))

        if self.config.get("feed_forward_proj", "relu") == "relu":
            inner = self.op("Relu", dense(rounded, "wi"))
        else:
            gate = self.op("FastGelu", dense(rounded, "wi_0"))
            inner = self.op("Mul", gate, dense(rounded, "wi_1"))
        return self.op("Add", state, dense(self.quantise(inner), "wo"))

    def model(self, inputs: Sequence[str], outputs: dict[str, str]) -> ModelProto:
        self.nodes += [helper.make_node("Identity", [v], [name]) for name, v in outputs.items()]
        ins, outs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (inputs, outputs)
        )
        graph = helper.make_graph(self.nodes, "t5", ins, outs, self.constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)
