"""A search index in Chroma, named after its content and so never stale."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from filelock import FileLock
from tqdm import tqdm

from kgdst_agent.cache import cache_root, cached, digest
from kgdst_agent.errors import KgdstError, StorageError
from kgdst_agent.knowledge.encoder import Encoder, Vectors

if TYPE_CHECKING:
    from chromadb.api.models.Collection import Collection

    from kgdst_agent.knowledge.chroma import Connection

FORMAT = "1"
KIND = "indexes"
BATCH = 1000


@dataclass(frozen=True)
class Element:
    """Something to find: the text that is embedded, and the fields that a search can filter by."""

    text: str
    meta: Mapping[str, str | int] = field(default_factory=dict)


Hit = tuple[Element, float]


class Index:
    """Elements, searched by dot product. It is built once and never changed.

    It lives in the cache, or on the Chroma server at the URL `chroma`. Indexes of one `family` are
    versions of the same thing: opening one deletes the others.
    """

    def __init__(
        self,
        elements: Sequence[Element],
        encoder: Encoder,
        chroma: str | None = None,
        *,
        family: str | None = None,
    ) -> None:
        self.elements, self.encoder, self._url = list(elements), encoder, chroma
        content = json.dumps([(e.text, dict(e.meta)) for e in self.elements], sort_keys=True)
        prefix = "kgdst-" if family is None else f"kgdst-{digest(family)}-"
        self._name = prefix + digest(FORMAT, encoder.name, content)
        if not self.elements:
            return
        with self._explained():
            self._opened = self._open()
            if family is not None:
                self._delete_others(prefix)

    def search(
        self, vectors: Vectors, count: int, where: Mapping[str, Any] | None = None
    ) -> list[list[Hit]]:
        """For each vector, the `count` nearest elements with their scores, best first.

        `where` is a Chroma filter on `meta`. Several keys must all match.
        """
        count = min(count, len(self.elements))
        if count < 1 or not len(vectors):
            return [[] for _ in vectors]
        if where and len(where) > 1:
            where = {"$and": [{key: value} for key, value in where.items()]}
        with self._explained():
            if self._opened[0].process != os.getpid():
                self._opened = self._open()
            try:
                return self._query(self._opened, vectors, count, where)
            except Exception:  # The cache may have been cleared, or the server restarted empty.
                self._opened = self._open()
                return self._query(self._opened, vectors, count, where)

    def _query(
        self,
        opened: "tuple[Connection, Collection]",
        vectors: Vectors,
        count: int,
        where: Mapping[str, Any] | None,
    ) -> list[list[Hit]]:
        found = opened[1].query(
            vectors, n_results=count, where=dict(where or {}) or None, include=["distances"]
        )
        return [
            [(self.elements[int(id_)], 1 - gap) for id_, gap in zip(ids, gaps, strict=True)]
            for ids, gaps in zip(found["ids"], found["distances"] or [], strict=True)
        ]

    def _open(self) -> "tuple[Connection, Collection]":
        from kgdst_agent.knowledge.chroma import Connection

        if self._url is None:
            return cached(KIND, self._name, self._build_folder, self._open_folder)
        connection = Connection.to_server(self._url)
        collection = connection.collection(self._name)
        # Workers that fill it at the same time write the same rows, so they need no lock.
        if collection.count() < len(self.elements):
            self._fill(collection)
        return connection, collection

    def _build_folder(self, folder: Path) -> None:
        from kgdst_agent.knowledge.chroma import Connection

        connection = Connection.to_folder(folder)
        self._fill(connection.collection(self._name))
        connection.close()

    def _open_folder(self, folder: Path) -> "tuple[Connection, Collection]":
        from kgdst_agent.knowledge.chroma import Connection

        if not _is_sound(folder / "chroma.sqlite3"):
            raise StorageError(f"The index in {folder} is damaged. Delete the folder.")
        connection = Connection.to_folder(folder)
        collection = connection.collection(self._name)
        if collection.count() != len(self.elements):
            raise StorageError(f"The index in {folder} is incomplete. Delete the folder.")
        return connection, collection

    def _fill(self, collection: "Collection") -> None:
        with tqdm(total=len(self.elements), desc="Indexing", delay=2, leave=False) as progress:
            for start in range(0, len(self.elements), BATCH):
                batch = self.elements[start : start + BATCH]
                metas: Any = [dict(element.meta) or None for element in batch]
                ids = [str(start + offset) for offset in range(len(batch))]
                vectors = self.encoder.embed([element.text for element in batch])
                # Chroma saves its graph after two writes at the soonest.
                for _ in range(2 if len(batch) == 1 else 1):
                    collection.upsert(ids, vectors, metas)
                progress.update(len(batch))

    def _delete_others(self, prefix: str) -> None:
        """A process that still searches one of them builds it again."""
        if self._url is None:
            for folder in (cache_root() / KIND).glob(f"{prefix}*"):
                if folder.name != self._name and not folder.suffix:
                    lock = folder.with_suffix(".lock")
                    with suppress(OSError), FileLock(lock, blocking=False):
                        shutil.rmtree(folder)
                        lock.unlink()
            return
        from chromadb.errors import NotFoundError

        api = self._opened[0].api
        for other in api.list_collections():
            if other.name.startswith(prefix) and other.name != self._name:
                with suppress(NotFoundError):
                    api.delete_collection(other.name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KgdstError:
            raise
        except Exception as error:  # Chroma lets through bare exceptions and those of httpx.
            cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            if self._url is None:
                raise StorageError(
                    f"Cannot use the index in {cache_root() / KIND}: {cause}. "
                    "Free some space, or set KGDST_CACHE to a folder that you can write to."
                ) from error
            host = urlsplit(self._url).netloc.rpartition("@")[2]
            raise StorageError(
                f"The Chroma server at {host} failed: {cause}. "
                "Check the URL, and that `chroma run` is running there."
            ) from error


def _is_sound(database: Path) -> bool:
    """Chroma meets a damaged page only when it needs it, and may then panic."""
    with closing(sqlite3.connect(f"{database.absolute().as_uri()}?immutable=1", uri=True)) as db:
        return bool(db.execute("PRAGMA quick_check").fetchone() == ("ok",))
