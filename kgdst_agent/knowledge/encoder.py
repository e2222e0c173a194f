"""Text to vectors, for retrieval."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kgdst_agent.hub import fetch

Vectors = NDArray[np.float32]
"""One row for each text."""

REPO = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WEIGHTS = "onnx/model_quantized.onnx"
WIDTH = 384
WINDOW = 256
"""The tokens that the model reads at once."""
MANY = 32
"""The number of texts from which threads pay."""


class Encoder(Protocol):
    """Anything that gives similar texts a high dot product. It must be safe across threads."""

    @property
    def name(self) -> str:
        """Names the vectors in caches, so it must change whenever they do."""

    def embed(self, texts: Sequence[str]) -> Vectors: ...


class MiniLM:
    """all-MiniLM-L6-v2 in int8, on ONNX Runtime. Its vectors have length 1."""

    name = f"{REPO}@{REVISION}/{WEIGHTS}"

    def __init__(self) -> None:
        files = [WEIGHTS, "tokenizer.json"]
        folder = fetch(REPO, REVISION, files)
        try:
            self._load(folder)
        except Exception:  # Each library has its own errors for a damaged file.
            self._load(fetch(REPO, REVISION, files, afresh=True))

    def _load(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(WINDOW)
        self._tokenizer.encode_special_tokens = True  # A typed "[SEP]" stays text.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = (
            1  # No pool, so nothing spins while the tracker's model runs.
        )
        self._session = onnxruntime.InferenceSession(
            folder / WEIGHTS, options, providers=["CPUExecutionProvider"]
        )

    def embed(self, texts: Sequence[str]) -> Vectors:
        # Activations are quantised by the range of the whole batch, so a text's vector would depend
        # on its neighbours. Each text therefore runs alone, which also wastes nothing on padding.
        if len(texts) < MANY:
            rows = [self._embed(text) for text in texts]
        else:
            with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
                rows = list(pool.map(self._embed, texts))
        return np.array(rows, np.float32).reshape(len(texts), WIDTH)

    def _embed(self, text: str) -> Vectors:
        """The mean of the tokens' vectors, over as many windows as the text needs."""
        first = self._tokenizer.encode(text.encode(errors="replace").decode())
        total = np.zeros(WIDTH, np.float32)
        for window in (first, *first.overflowing):
            ids = np.array([window.ids], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            total += self._session.run(None, inputs)[0][0].sum(axis=0)
        total /= np.linalg.norm(total)
        return total


_load = cache(MiniLM)
_loading = Lock()


def default_encoder() -> Encoder:
    """The process's one copy of the default encoder, loaded on first use."""
    with _loading:
        return _load()
