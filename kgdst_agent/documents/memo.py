"""An encoder that remembers a folder's vectors, so that only changed text is embedded again."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from kgdst_agent.cache import cache_root, digest
from kgdst_agent.errors import StorageError
from kgdst_agent.knowledge.encoder import Encoder, Vectors

FORMAT = "1"
BATCH = 256


class Memo:
    """Wraps an encoder. `save` keeps the vectors that were asked for, and forgets the rest."""

    def __init__(self, encoder: Encoder, folder: Path) -> None:
        self.name, self._encoder = encoder.name, encoder
        self._path = cache_root() / "vectors" / f"{digest(FORMAT, self.name, str(folder))}.npz"
        self._stored: dict[str, Vectors] = {}
        self._used: dict[str, Vectors] = {}
        # A missing or damaged file only costs time. Its zip checksums tell which it is.
        with suppress(Exception), self._path.open("rb") as file, np.load(file) as stored:
            self._stored = dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))

    def embed(self, texts: Sequence[str]) -> Vectors:
        keys = [digest(text) for text in texts]
        self._used |= {key: self._stored[key] for key in keys if key in self._stored}
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._used}
        pending = list(new)
        with tqdm(total=len(new), desc="Reading documents", delay=2, leave=False) as progress:
            for start in range(0, len(new), BATCH):
                batch = pending[start : start + BATCH]
                vectors = self._encoder.embed([new[key] for key in batch])
                self._used.update(zip(batch, vectors, strict=True))
                progress.update(len(batch))
        return np.array([self._used[key] for key in keys], np.float32)

    def save(self) -> None:
        if self._used.keys() != self._stored.keys():
            draft = self._path.with_suffix(".draft")
            try:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with FileLock(self._path.with_suffix(".lock")):
                    with draft.open("wb") as file:
                        np.savez(file, keys=list(self._used), vectors=list(self._used.values()))
                    draft.replace(self._path)
            except OSError as error:
                raise StorageError(
                    f"Cannot write to the cache at {self._path.parent}: {error.strerror}. "
                    "Free some space, or set KGDST_CACHE to a folder that you can write to."
                ) from error
        self._stored = dict(self._used)
