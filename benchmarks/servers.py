"""A PostgreSQL and a Chroma server of our own, which can be crashed and started again."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

INITDB = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
"""Debian's, if it is installed."""


class Postgres:
    """It listens only on a socket in its own folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.user = "postgres" if os.geteuid() == 0 else None
        self.url = f"postgresql://kgdst@/postgres?host={folder}"
        if self.user:
            shutil.chown(folder, self.user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=kgdst", "--encoding=UTF8")

    def start(self) -> None:
        options = f"-c listen_addresses='' -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self) -> None:
        """Stop as in a crash, with no checkpoint."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program: str, *arguments: str | Path) -> None:
        if INITDB is None:
            raise SystemExit("PostgreSQL is not installed: apt-get install postgresql")
        command = [INITDB.with_name(program), "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)


class Chroma:
    """`chroma run` on a free local port."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self) -> None:
        command = [Path(sys.executable).with_name("chroma"), "run", "--path", self.folder]
        address = ["--host", "127.0.0.1", "--port", str(self.port)]
        self._process = subprocess.Popen([*command, *address], stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)
        raise RuntimeError("`chroma run` stopped before it listened.")

    def stop(self) -> None:
        """Stop as in a crash."""
        self._process.kill()
        self._process.wait()


Server = TypeVar("Server", Postgres, Chroma)


@contextmanager
def running(kind: type[Server]) -> Iterator[Server]:
    # A folder that the server's user can enter, with a path short enough for a socket.
    with tempfile.TemporaryDirectory() as folder:
        server = kind(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
