"""Run a quantised T5 on ONNX Runtime."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from kgdst_agent.cache import cached, digest
from kgdst_agent.models.t5.folder import ADAPTER, ModelCard
from kgdst_agent.prompts.tokens import END, PAD, Vocabulary

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

LAYOUT = "2"
"""The version of what `convert` writes. A new one is built beside the old."""
_HIDDEN = np.float32(-1e9)


@dataclass(frozen=True)
class Encoded:
    """A batch of prompts as the encoder read them."""

    hidden: Floats
    """By prompt, token and dimension."""
    feeds: dict[str, Floats]


class Runtime:
    """A loaded model. Any number of threads may use it."""

    def __init__(self, folder: Path) -> None:
        self.key = folder.name
        """Names these weights, for caches of what they computed."""
        self.config = json.loads((folder / "config.json").read_bytes())
        self.vocabulary = Vocabulary(folder / "tokenizer.json")
        self._folder = folder
        self.encoder, self.decoder = (
            _session(folder / f"{s}.onnx") for s in ("encoder", "decoder")
        )
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._head = np.load(folder / "head.npy", mmap_mode="r")
        self._reach = int(self.config.get("relative_attention_max_distance", 128))
        self._biases = {
            stack: _by_distance(np.load(folder / f"{stack}_bias.npy"), self._reach, stack)
            for stack in ("encoder", "decoder")
        }

    @classmethod
    def load(cls, model: Path, card: ModelCard) -> "Runtime":
        """Open a model folder, merging and quantising it into the cache on first use."""

        def build(target: Path) -> None:
            from kgdst_agent.models.t5.weights import convert

            convert(model, card, target)

        settings = card.model_dump_json(include={"base", "lora_scale"})
        return cached(
            "models", digest(LAYOUT, settings, (model / ADAPTER).read_bytes()), build, cls
        )

    def encode(self, prompts: Sequence[Sequence[int]]) -> Encoded:
        ids = padded(prompts, PAD)
        places = np.arange(ids.shape[1])
        cross_bias = np.where(ids == PAD, _HIDDEN, np.float32(0))[:, None, None, :]
        bias = self.bias("encoder", (places - places[:, None])[None]) + cross_bias
        hidden, *crosses = self.encoder.run(None, {"embedded": self.embed(ids), "bias": bias})
        names = [output.name for output in self.encoder.get_outputs()[1:]]
        return Encoded(hidden, {"cross_bias": cross_bias, **dict(zip(names, crosses, strict=True))})

    def embed(self, ids: Ints) -> Floats:
        return np.asarray(self._embeddings[ids], np.float32)

    def bias(self, stack: str, distances: Ints) -> Floats:
        """Turn key-minus-query distances, by row, query and key, into each head's bias."""
        places = np.clip(distances, -self._reach, self._reach) + self._reach
        return np.ascontiguousarray(self._biases[stack].take(places, axis=1).swapaxes(0, 1))

    def probabilities(self, hidden: Floats, tokens: Sequence[int]) -> Floats:
        """The distribution of the next token, given that it is one of `tokens`."""
        logits = np.einsum("td,d->t", np.asarray(self._head[tokens], np.float32), hidden)
        odds: Floats = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum())

    def logits(self, hidden: Floats) -> Floats:
        """Score the whole vocabulary."""
        return np.asarray(self._whole_head.run(None, {"hidden": hidden})[0])

    def generate(self, prompts: Sequence[Sequence[int]], max_tokens: int) -> list[list[int]]:
        """Decode greedily over the whole vocabulary. An output that finished ends with `END`."""
        decoding = Decoding(self, self.encode(prompts))
        outputs: list[list[int]] = [[] for _ in prompts]
        tokens = [PAD] * len(prompts)
        for _ in range(max_tokens):
            hidden = decoding.feed([[(0, token)] for token in tokens])
            tokens = self.logits(hidden)[:, 0].argmax(-1).tolist()
            for output, token in zip(outputs, tokens, strict=True):
                output += [] if output[-1:] == [END] else [token]
            if all(output[-1] == END for output in outputs):
                break
        return outputs

    @cached_property
    def _whole_head(self) -> onnxruntime.InferenceSession:
        return _session(self._folder / "head.onnx")


class Decoding:
    """The decoder's memory for one batch. Each row holds streams that cannot see one another."""

    def __init__(self, runtime: Runtime, encoded: Encoded) -> None:
        self._runtime, self._feeds = runtime, dict(encoded.feeds)
        self._streams = np.zeros((len(encoded.hidden), 0), np.int64)
        self._pasts = [o.name.replace("next", "past") for o in runtime.decoder.get_outputs()[1:]]
        for name in self._pasts:
            cross = encoded.feeds[name.replace("past", "cross")]
            self._feeds[name] = cross[..., :0] if name.startswith("past_k") else cross[:, :, :0]

    def feed(self, rows: Sequence[Sequence[tuple[int, int]]]) -> Floats:
        """Add pairs of stream and token to each row. Return the hidden state after each pair."""
        new = padded([[stream for stream, _ in row] for row in rows], -1)
        ids = padded([[token for _, token in row] for row in rows], PAD)
        self._streams = np.concatenate([self._streams, new], axis=1)
        places = np.arange(self._streams.shape[1])
        sees = (new[:, :, None] == self._streams[:, None]) & (
            places <= places[-new.shape[1] :, None]
        )
        # A key's distance is the number of its own stream's tokens between it and the query.
        counted = sees.cumsum(-1)
        bias = self._runtime.bias("decoder", counted - counted[..., -1:])
        step = {
            "bias": np.where(sees[:, None], bias, _HIDDEN),
            "embedded": self._runtime.embed(ids),
        }
        hidden: Floats
        hidden, *pasts = self._runtime.decoder.run(None, self._feeds | step)
        self._feeds.update(zip(self._pasts, pasts, strict=True))
        return hidden

    def keep(self, rows: Sequence[int]) -> None:
        """Go on with only these rows, so that later steps spend nothing on the others."""
        self._streams = self._streams.take(rows, axis=0)
        self._feeds = {name: feed.take(rows, axis=0) for name, feed in self._feeds.items()}


def _session(file: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("KGDST_THREADS", 0))
    options.log_severity_level = 4
    options.enable_mem_pattern = False
    # Threads that spin after a run would starve the next session, and the host application.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])


def padded(rows: Sequence[Sequence[int]], filler: int) -> Ints:
    padded = np.full((len(rows), max(map(len, rows))), filler, np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def _by_distance(table: Floats, reach: int, stack: str) -> Floats:
    """Spread T5's bucketed position bias over each distance from `-reach` to `reach`, by head."""
    distances = np.arange(-reach, reach + 1)
    count = len(table) // 2 if stack == "encoder" else len(table)
    size = np.abs(distances) if stack == "encoder" else np.maximum(-distances, 0)
    exact = count // 2
    growth = np.log(np.maximum(size, 1) / exact) / np.log(reach / exact)
    coarse = np.minimum(exact + (growth * (count - exact) + 1e-6).astype(int), count - 1)
    buckets = np.where(size < exact, size, coarse) + count * (
        (distances > 0) & (stack == "encoder")
    )
    return np.ascontiguousarray(table[buckets].T)
