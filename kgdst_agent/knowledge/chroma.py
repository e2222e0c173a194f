"""Connections to Chroma, embedded or on a server.

`chromadb.Client` keeps its connections in a table that the whole process shares, and starts talking
to a server before a timeout can be set. These connections use the API beneath it instead, so they
cannot meet a host application's own Chroma, and they close when their owner is collected.
"""

import os
import weakref
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from chromadb.api import ServerAPI
from chromadb.api.models.Collection import Collection
from chromadb.config import Settings, System

from kgdst_agent.errors import StorageError

TIMEOUT = 15.0
"""The seconds to wait for a server."""

_inherited: list[System] = []


class Connection:
    """One embedded database, or one client of a server."""

    def __init__(self, **settings: Any) -> None:
        settings |= {"_env_file": None, "anonymized_telemetry": False}
        system = System(Settings(**settings))
        self.api: Any = system.instance(ServerAPI)  # type: ignore[type-abstract]
        system.start()
        self.process = os.getpid()
        """No other can use it: a fork copies none of its threads, and shares its sockets."""
        self.close = weakref.finalize(self, _stop, system, self.process)

    @classmethod
    def to_folder(cls, folder: Path) -> Self:
        return cls(
            chroma_api_impl="chromadb.api.rust.RustBindingsAPI",
            is_persistent=True,
            persist_directory=str(folder),
        )

    @classmethod
    def to_server(cls, url: str) -> Self:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise StorageError(
                f"{url!r} is not the URL of a Chroma server. Give one like http://localhost:8000, "
                "or none to keep the index in the cache."
            )
        connection = cls(
            chroma_api_impl="chromadb.api.fastapi.FastAPI",
            chroma_server_host=url.rstrip("/"),
            chroma_server_http_port=parts.port or (443 if parts.scheme == "https" else 80),
        )
        connection.api._session.timeout = TIMEOUT  # Chroma has no setting for it.
        return connection

    def collection(self, name: str) -> Collection:
        """Get or create a collection that is searched by dot product."""
        # With a low threshold the graph is saved as it is built, and not replayed at every opening.
        hnsw = {"space": "ip", "ef_search": 256, "sync_threshold": 2}
        model = self.api.get_or_create_collection(name, configuration={"hnsw": hnsw})
        return Collection(self.api, model, embedding_function=None)


def _stop(system: System, process: int) -> None:
    if process == os.getpid():
        system.stop()
    else:
        _inherited.append(system)  # To stop or to free it is to wait for the parent's threads.
