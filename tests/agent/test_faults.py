"""Kills, rival writers, restarts and a full disk: no acknowledged turn lost, no call repeated."""

import itertools
import multiprocessing
import os
import random
import resource
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from benchmarks import load
from kgdst_agent.agent import Agent
from kgdst_agent.agent.database import SESSIONS, Database
from kgdst_agent.errors import StorageError
from tests.agent.worlds import Labelled

FORK = multiprocessing.get_context("fork")
# The children use neither the threads nor the libraries that other tests have started.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class Log:
    """Lines that outlive the process that wrote them."""

    def __init__(self, path):
        self.path, self.file = path, os.open(path, os.O_CREAT | os.O_APPEND | os.O_WRONLY)

    def add(self, line):
        os.write(self.file, f"{line}\n".encode())

    def read(self):
        return self.path.read_text().splitlines()


class Bank:
    """An agent whose one function notes each payment, and a user who notes each reply."""

    def __init__(self, store, folder):
        self.calls, self.acknowledged = Log(folder / "calls"), Log(folder / "acknowledged")
        self.during_call = lambda: time.sleep(0.005)

        def pay(payee: str):
            self.calls.add(payee)
            self.during_call()

        self.agent = Agent(Labelled([pay]), sessions=store)

    def say(self, text, session):
        reply = self.agent.respond(text, session)
        self.acknowledged.add(f"{session} {reply.id} {[call.status for call in reply.calls]}")
        return reply

    def pay(self, session):
        self.say(f"start pay; payee={session}/{uuid4().hex}", session)
        self.say("yes", session)
        self.say("yes", session)

    def audit(self, sessions):
        """Check the promises, and count the recorded outcomes."""
        entries = [(s, entry) for s in sessions for entry in self.agent.history(s)]
        kept = {f"{s} {e.id} {[call.status for call in e.calls]}" for s, e in entries}
        assert set(self.acknowledged.read()) <= kept
        made = self.calls.read()
        assert len(made) == len(set(made))
        calls = {c.arguments["payee"]: (s, c.status) for s, entry in entries for c in entry.calls}
        assert {payee for payee in calls if calls[payee][1] == "done"} <= set(made) <= set(calls)
        assert all(payee.startswith(f"{session}/") for payee, (session, _) in calls.items())
        return Counter(status for _, status in calls.values())


@pytest.fixture
def bank(store, tmp_path):
    bank = Bank(store, tmp_path)
    # Compile the templates and the SQL once, rather than in every child.
    bank.pay("warm-up")
    bank.agent.reset("warm-up")
    for log in (bank.calls, bank.acknowledged):
        os.truncate(log.path, 0)
    bank.agent.sessions.close()
    yield bank
    for child in multiprocessing.active_children():
        child.kill()
    bank.agent.sessions.close()


def start(target, *arguments):
    process = FORK.Process(target=target, args=arguments)
    process.start()
    return process


def finish(processes):
    for process in processes:
        process.join(120)
    assert [process.exitcode for process in processes] == [0] * len(processes)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_fifty_kills_at_random_moments(bank):
    session, rng = uuid4().hex, random.Random(0)

    def work():
        bank.say("yes", session)  # The user never saw a reply, and says it again.
        while True:
            bank.pay(session)

    for number in range(50):
        # Every fifth kill is aimed at a call, so that the narrow window is surely hit.
        log, delay = (bank.calls, 0.004) if number % 5 == 0 else (bank.acknowledged, 0.06)
        size, worker = log.path.stat().st_size, start(work)
        wait_for(lambda log=log, size=size: log.path.stat().st_size > size)
        time.sleep(rng.uniform(0, delay))
        worker.kill()
        worker.join()
        assert worker.exitcode == -signal.SIGKILL
    outcomes = bank.audit([session])
    assert outcomes["done"] and outcomes["unknown"]


def test_a_kill_during_a_call_is_told_and_the_call_is_not_repeated(bank):
    session = uuid4().hex
    bank.during_call = lambda: os.kill(os.getpid(), signal.SIGKILL)
    start(bank.pay, session).join()
    bank.during_call = lambda: None
    for _ in range(3):
        assert "outcome is unknown" in bank.say("yes", session).text
    assert bank.audit([session]) == {"unknown": 1}


@pytest.mark.parametrize("kind", ["processes", "threads"])
def test_eight_writers_on_one_session(bank, kind):
    session, barrier, rounds = uuid4().hex, FORK.Barrier(8), 3

    def work(writer):
        for _ in range(rounds):
            bank.pay(session)
            # Then all eight say yes to one read-back at once.
            if barrier.wait(120) == 0:
                bank.say(f"start pay; payee={session}/shared-{uuid4().hex}", session)
            barrier.wait(120)
            bank.say("yes", session)
            barrier.wait(120)

    if kind == "processes":
        finish([start(work, writer) for writer in range(8)])
    else:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    assert set(bank.audit([session])) == {"done"}
    assert len(bank.agent.history(session)) == rounds * (8 * 4 + 1)
    assert sum("shared" in payee for payee in bank.calls.read()) == rounds


@pytest.mark.usefixtures("postgres")
def test_workers_go_on_through_a_kill_and_a_crash_of_each_server():
    counts = load.run(workers=2, sessions=12)
    assert [counts[name] for name in load.PROMISES] == [0] * 4
    assert (counts["turns acknowledged"], counts["calls made"] > 20) == (72, True)
    assert counts["messages sent again"] >= 3


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_a_worker_that_freezes_in_a_transaction_holds_up_its_session_only_briefly(
    bank, store, monkeypatch
):
    monkeypatch.setattr("kgdst_agent.agent.database.IDLE_WAIT", 0.2)
    session = uuid4().hex
    bank.say(f"start pay; payee={session}/1", session)
    with pytest.raises(StorageError), Database(store).transaction() as frozen:
        frozen.execute(SESSIONS.delete().where(SESSIONS.c.name == session))
        bank.say("yes", session)
    assert bank.audit([session]) == {"done": 1}


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_a_database_that_is_down_blocks_the_call_and_one_that_restarts_keeps_it(bank, postgres):
    session = uuid4().hex
    bank.say(f"start pay; payee={session}/1", session)
    postgres.stop()
    try:
        with pytest.raises(StorageError, match="Earlier turns are safe"):
            bank.say("yes", session)
    finally:
        postgres.start()
    assert bank.calls.read() == []
    bank.during_call = lambda: (postgres.stop(), postgres.start())
    bank.say("yes", session)
    assert bank.audit([session]) == {"done": 1}


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_full_disk_loses_nothing_acknowledged(bank, store, monkeypatch):
    monkeypatch.setattr("kgdst_agent.agent.turns.OUTAGE_WAIT", 0.1)

    def fill(room):
        # A limit on the size of files fails writes as a full disk does, and needs no mount.
        resource.setrlimit(resource.RLIMIT_FSIZE, (store.stat().st_size + room,) * 2)
        with pytest.raises(StorageError):
            for _ in itertools.count():
                bank.pay("ana")

    for room in range(10_000, 60_000, 7_000):
        finish([start(fill, room)])
    bank.pay("ana")
    assert bank.audit(["ana"])["done"] > 5
