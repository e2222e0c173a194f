"""Retrieve with the tracker's own encoder, which was trained to do both."""

from collections.abc import Sequence

import numpy as np

from kgdst_agent.knowledge.encoder import Vectors
from kgdst_agent.models.t5.runtime import Runtime
from kgdst_agent.prompts.tokens import END

WINDOW = 128


class JointEncoder:
    """The mean of the T5 encoder's vectors for a text, scaled to length 1."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self.name = runtime, f"t5-mean-{runtime.key}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.array([self._embed(text) for text in texts], np.float32)

    def _embed(self, text: str) -> Vectors:
        ids = (*self._runtime.vocabulary.ids(text), END)
        windows = (ids[start : start + WINDOW] for start in range(0, len(ids), WINDOW))
        total = np.sum([self._runtime.encode([w]).hidden[0].sum(axis=0) for w in windows], axis=0)
        return np.asarray(total / np.linalg.norm(total))
