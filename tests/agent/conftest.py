from functools import cache

import pytest

from benchmarks.servers import INITDB, Postgres, running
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


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    if INITDB is None:
        pytest.skip("needs Debian's postgresql")
    with running(Postgres) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """Where to keep sessions."""
    if request.param == "sqlite":
        return tmp_path / "sessions.db"
    return request.getfixturevalue("postgres").url
