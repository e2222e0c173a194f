"""The user's cache: folders that are built once, whole or not at all."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from kgdst_agent.errors import StorageError

Opened = TypeVar("Opened")

SEAL = "crc32"


def cache_root() -> Path:
    """`$KGDST_CACHE`, or the platform's cache folder. Everything in it can be rebuilt."""
    return Path(os.environ.get("KGDST_CACHE") or user_cache_path("kgdst-agent"))


def digest(*parts: str | bytes) -> str:
    """A short name for some content."""
    hashed = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        hashed.update(len(data).to_bytes(8) + data)
    return hashed.hexdigest()[:24]


def cached(
    kind: str, key: str, build: Callable[[Path], None], open_: Callable[[Path], Opened]
) -> Opened:
    """Open the cached folder for `key`, building it first if it is missing or damaged.

    `build` fills an empty folder, which then takes its place in one rename, under a lock. So an
    interrupt leaves nothing half-built, and of two processes one builds while the other waits.
    """
    folder = cache_root() / kind / key
    draft = folder.with_name(f"{key}.draft")
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{key}.lock")):
            if folder.exists():
                try:
                    return _opened(folder, open_)
                except Exception:  # Each library has its own errors for a damaged file.
                    shutil.rmtree(folder)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                build(draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            return _opened(folder, open_)
    except OSError as error:
        raise StorageError(
            f"Cannot write to the cache at {folder.parent}: {error.strerror or error}. "
            "Free some space, or set KGDST_CACHE to a folder that you can write to."
        ) from error


def _opened(folder: Path, open_: Callable[[Path], Opened]) -> Opened:
    """Seal a folder when it first opens, for weights and graphs load even with holes in them."""
    seal, checksum = folder / SEAL, _checksum(folder)
    if seal.exists() and seal.read_text() != checksum:
        raise StorageError(f"{folder} is damaged. Delete it.")
    opened = open_(folder)
    if not seal.exists():
        seal.write_text(checksum)
    return opened


def _checksum(folder: Path) -> str:
    """Of all but the seal and SQLite's files, which change whenever Chroma opens them."""
    checksum = 0
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != SEAL and not path.suffix.startswith(".sqlite3"):
            with path.open("rb") as file:
                while block := file.read(2**20):
                    checksum = zlib.crc32(block, checksum)
    return str(checksum)
