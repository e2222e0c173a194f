"""What is remembered of a folder, so that only what changed is parsed and embedded again."""

import gzip
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from filelock import FileLock
from pydantic import TypeAdapter
from tqdm import tqdm

from kgdst_agent.cache import cache_root, digest
from kgdst_agent.documents.pieces import Piece
from kgdst_agent.documents.prose import read_pdf
from kgdst_agent.errors import StorageError
from kgdst_agent.knowledge.encoder import Encoder, Vectors

FORMAT = "1"
PDF_FORMAT = "1"
"""It must change whenever `read_pdf` gives other pieces."""
BATCH = 256

_PDFS = TypeAdapter(dict[str, list[Piece]])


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
            with _replacing(self._path) as file:
                np.savez(file, keys=list(self._used), vectors=list(self._used.values()))
        self._stored = dict(self._used)


class PdfMemo:
    """Reads a folder's PDFs, parsing only new ones. `save` forgets those that were not read."""

    def __init__(self, folder: Path) -> None:
        self._path = cache_root() / "pdfs" / f"{digest(PDF_FORMAT, str(folder))}.json.gz"
        self._stored: dict[str, list[Piece]] = {}
        self._used: dict[str, list[Piece]] = {}
        with suppress(Exception):  # As above: gzip has a checksum too.
            self._stored = _PDFS.validate_json(gzip.decompress(self._path.read_bytes()))

    def read(self, path: Path) -> list[Piece]:
        key = digest(path.read_bytes())
        self._used[key] = self._stored.get(key) or read_pdf(path)
        return self._used[key]

    def save(self) -> None:
        if self._used.keys() != self._stored.keys():
            text = json.dumps(_PDFS.dump_python(self._used))
            with _replacing(self._path) as file:
                file.write(gzip.compress(text.encode(), 1))


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft to write, which then takes the place of `path` in one rename."""
    draft = path.with_suffix(".draft")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
    except OSError as error:
        raise StorageError(
            f"Cannot write to the cache at {path.parent}: {error.strerror}. "
            "Free some space, or set KGDST_CACHE to a folder that you can write to."
        ) from error
