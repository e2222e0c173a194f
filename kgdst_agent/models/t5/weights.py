"""Merge an adapter into its base and write what the runtime loads, without torch."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file
from tqdm import tqdm

from kgdst_agent.errors import ModelError
from kgdst_agent.models.t5.folder import ADAPTER, ModelCard
from kgdst_agent.models.t5.graph import decoder_graph, encoder_graph, head_graph

_BIAS = "block.0.layer.0.SelfAttention.relative_attention_bias.weight"


def convert(model: Path, card: ModelCard, target: Path) -> None:
    """Fill `target` with the quantised form of the model folder `model`."""
    base = card.base.locate()
    try:
        _convert(base, load_file(model / ADAPTER), card.lora_scale, target)
    except (SafetensorError, FileNotFoundError, KeyError, ValueError) as error:
        raise ModelError(
            f"Cannot merge {model / ADAPTER} into {card.base.name}: {error}. "
            "One of them is damaged or they do not belong together. Restore or retrain the model."
        ) from error


def _convert(
    base: Path, adapter: dict[str, NDArray[np.floating]], scale: float, target: Path
) -> None:
    config = json.loads((base / "config.json").read_bytes())
    with (
        safe_open(base / "model.safetensors", "numpy") as stored,
        tqdm(desc="Preparing the model (first use only)", total=3, disable=None) as bar,
    ):
        names = set(stored.keys())

        def weight(name: str) -> NDArray[np.float32]:
            merged = adapter[name] if name in adapter else stored.get_tensor(name)
            merged = np.asarray(merged, np.float32)
            layer = name.removesuffix("weight")
            if f"{layer}lora_A.weight" in adapter:
                down, up = (adapter[f"{layer}lora_{p}.weight"].astype(np.float32) for p in "AB")
                merged = merged + scale * (up @ down)
            return merged

        embeddings = weight("shared.weight")
        head = weight("lm_head.weight") if "lm_head.weight" in names else embeddings
        if config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True)):
            head = head * config["d_model"] ** -0.5
        np.save(target / "embeddings.npy", embeddings.astype(np.float16))
        np.save(target / "head.npy", head.astype(np.float16))
        _save(head_graph(head), target / "head.onnx")
        bar.update()
        for stack, graph in (("encoder", encoder_graph), ("decoder", decoder_graph)):
            np.save(target / f"{stack}_bias.npy", weight(f"{stack}.{_BIAS}"))
            _save(graph(config, weight), target / f"{stack}.onnx")
            bar.update()
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(base / name, target / name)


def _save(graph: onnx.ModelProto, file: Path) -> None:
    """With the matrices in a file of their own, loading takes less time and 100 MB less memory."""
    matrices = f"{file.name}.matrices"
    onnx.save(graph, file, save_as_external_data=True, location=matrices, size_threshold=2**16)
