"""Workers share Chroma and PostgreSQL, while a worker is killed and each server crashes.

Any worker takes any turn, and a message that gets no reply is sent again with its id. By default a
scripted model stands in for the T5, so the time goes to the agent, retrieval and the two servers.
The status is 1 if a promise is broken.
"""

import argparse
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import RLock

from tqdm import tqdm

from benchmarks.servers import Chroma, Postgres, running
from kgdst_agent import Act, Agent, Reply, StorageError, Tracker
from kgdst_agent.agent.sessions import Sessions
from kgdst_agent.dialogue.exchange import Exchange, Reading

MESSAGES = ("I want to pay invoice {}", "yes", "yes") * 2
"""Each session pays two invoices, and says each yes twice."""
PATIENCE = 120.0
"""The seconds without a reply that count as a hang."""
PROMISES = ("acknowledged turns lost", "calls repeated", "calls unrecorded", "values leaked")


class Scripted:
    history = 0

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]:
        place = {"service": "pay_invoice", "slot": "invoice_number"}
        return [
            Reading([Act(act="inform", value=n, **place) for n in re.findall(r"\d+", each.user)])
            for each in exchanges
        ]


@dataclass(frozen=True)
class Setup:
    chroma: str
    postgres: str
    ledger: Path
    is_real: bool

    def calls(self) -> list[list[int]]:
        """The invoice and the process, for each time that the function ran."""
        return [[*map(int, line.split())] for line in self.ledger.read_text().splitlines()]


def serve(pipe: Connection, setup: Setup) -> None:
    """A worker's life: answer each message with its reply, or with `None` if a server is down."""

    def pay_invoice(invoice_number: int) -> None:
        """Pay an invoice."""
        with setup.ledger.open("a") as ledger:
            print(invoice_number, os.getpid(), file=ledger)
        time.sleep(0.02)

    tqdm.set_lock(RLock())  # Its own is a semaphore, which a killed process would leave behind.
    agent = None
    while True:
        text, session, id = pipe.recv()
        try:
            model = None if setup.is_real else Scripted()
            agent = agent or Agent(
                Tracker([pay_invoice], model, chroma=setup.chroma), sessions=setup.postgres
            )
            pipe.send(agent.respond(text, session, id=id))
        except StorageError:
            pipe.send(None)


class Worker:
    """A process that is started again when it dies."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._start()

    def ask(self, text: str, session: str, id: str) -> Reply | None:
        with suppress(EOFError, ConnectionError):
            self._pipe.send((text, session, id))
            if not self._pipe.poll(PATIENCE):
                raise RuntimeError(f"A worker hangs on message {id} of session {session}.")
            return self._pipe.recv()
        self._start()
        return None

    def kill(self) -> None:
        self._process.kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(theirs, self.setup), daemon=True)
        self._process.start()
        theirs.close()


class Users:
    """Every session's next message, and the replies that they have been given."""

    def __init__(self, sessions: int) -> None:
        self.due: SimpleQueue[tuple[int, int]] = SimpleQueue()
        for session in range(sessions):
            self.due.put((session, 0))
        self.replies: list[tuple[int, Reply]] = []
        self.resent: list[int] = []
        self.total, self.is_over = sessions * len(MESSAGES), False

    def talk_to(self, worker: Worker) -> None:
        while not self.is_over:
            with suppress(Empty):
                session, step = self.due.get(timeout=0.1)
                text = MESSAGES[step].format(invoices(session)[step // 3])
                if reply := worker.ask(text, str(session), str(step)):
                    self.replies.append((session, reply))
                    step += 1
                else:
                    self.resent.append(session)
                    time.sleep(0.1)
                if step < len(MESSAGES):
                    self.due.put((session, step))


def invoices(session: int) -> tuple[int, int]:
    return 10_000 + 2 * session, 10_001 + 2 * session


def run(workers: int, sessions: int, is_real: bool = False) -> dict[str, int]:
    with (
        running(Chroma) as chroma,
        running(Postgres) as postgres,
        tempfile.NamedTemporaryFile() as ledger,
        ThreadPoolExecutor(workers) as threads,
    ):
        setup, users = Setup(chroma.url, postgres.url, Path(ledger.name), is_real), Users(sessions)
        pool = [Worker(setup) for _ in range(workers)]
        talks = [threads.submit(users.talk_to, worker) for worker in pool]

        def wait(count: Callable[[], int], target: float) -> None:
            last, since = count(), time.monotonic()
            while last < target:
                time.sleep(0.005)
                for talk in talks:
                    if talk.done():
                        talk.result()
                if count() > last:
                    last, since = count(), time.monotonic()
                elif time.monotonic() - since > PATIENCE:
                    raise RuntimeError(f"Nothing has moved for {PATIENCE:.0f} s.")

        def answered() -> int:
            return len(users.replies)

        try:
            # Sessions take turns, so each sixth of the run is one message of every session.
            wait(answered, 1.2 * sessions)
            wait(lambda: len(setup.calls()), len(setup.calls()) + 1)
            os.kill(setup.calls()[-1][1], signal.SIGKILL)  # In the middle of its call.
            for server, share in ((chroma, 3.1), (postgres, 4.2)):  # Searches, then calls again.
                wait(answered, share * sessions)
                server.stop()
                time.sleep(0.5)
                server.start()
            wait(answered, users.total)
        finally:
            users.is_over = True
            threads.shutdown()
            for worker in pool:
                worker.kill()
        return audit(users, setup, sessions)


def audit(users: Users, setup: Setup, sessions: int) -> dict[str, int]:
    """Compare what the users were told, what the function did and what the database holds."""
    with closing(Sessions(setup.postgres)) as store:
        stored = {session: store.history(str(session)) for session in range(sessions)}
    kept = {(session, e.id): e for session, entries in stored.items() for e in entries}
    calls = [(session, call) for (session, _), entry in kept.items() for call in entry.calls]
    outcomes = {call.arguments["invoice_number"]: call.status for _, call in calls}
    made = Counter(invoice for invoice, _ in setup.calls())
    seen = defaultdict(set)
    for session, reply in users.replies:
        seen[session] |= {int(n) for n in re.findall(r"(?<![\d.])\d{5,}", f"{reply} {reply.state}")}
    return {
        "turns acknowledged": len(users.replies),
        "messages sent again": len(users.resent),
        "calls made": made.total(),
        "outcomes told as unknown": list(outcomes.values()).count("unknown"),
        "acknowledged turns lost": sum(
            (entry := kept.get((session, reply.id))) is None
            or (entry.text, entry.calls) != (reply.text, reply.calls)
            for session, reply in users.replies
        ),
        "calls repeated": made.total() - len(made),
        "calls unrecorded": len(made.keys() - outcomes.keys()),
        "values leaked": sum(len(seen[session] - set(invoices(session))) for session in seen),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--sessions", type=int, default=500)
    parser.add_argument("--real", action="store_true", help="use the shipped model")
    options = parser.parse_args()
    counts = run(options.workers, options.sessions, options.real)
    model = "the shipped" if options.real else "a scripted"
    print(f"{options.workers} workers, {options.sessions} sessions, {model} model. Nothing hung.")
    for name, count in counts.items():
        print(f"{name:<26}{count:>6}")
    sys.exit(any(counts[name] for name in PROMISES))


if __name__ == "__main__":
    main()
