import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from kgdst_agent.agent import Agent
from kgdst_agent.tracker import Tracker
from tests.agent.worlds import PAGES, WORLDS, Chat
from tests.scripted import Scripted


@pytest.fixture(scope="session")
def trackers(tmp_path_factory):
    """Gives a world's tracker, with its documents. It keeps no conversation, so tests share it."""

    @cache
    def tracker(world, is_real=False):
        folder = tmp_path_factory.mktemp(world)
        for name, text in PAGES[world].items():
            (folder / name).write_text(text)
        return Tracker(WORLDS[world], None if is_real else Scripted(), folder)

    return tracker


@pytest.fixture
def town(trackers):
    return Chat(Agent(trackers("town"), sessions=":memory:"))


@pytest.fixture
def bank(trackers):
    return Chat(Agent(trackers("bank"), sessions=":memory:"))


class Postgres:
    """A private server, which listens only on a socket in its own folder."""

    def __init__(self, binaries, folder):
        self.binaries, self.folder = binaries, folder
        self.user = "postgres" if os.geteuid() == 0 else None
        self.url = f"postgresql://kgdst@/postgres?host={folder}"
        if self.user:
            shutil.chown(folder, self.user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=kgdst", "--encoding=UTF8")

    def start(self):
        options = f"-c listen_addresses='' -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self):
        """Stop as in a crash, with no checkpoint."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        command = [self.binaries / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("needs Debian's postgresql")
    # Not pytest's folder: the server's user cannot enter it, and a socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(initdb.parent, Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """Where to keep sessions."""
    if request.param == "sqlite":
        return tmp_path / "sessions.db"
    return request.getfixturevalue("postgres").url
