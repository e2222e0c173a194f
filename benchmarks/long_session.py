"""Whether the agent's cost per turn and its memory stay flat over one very long session.

By default a model that reads nothing stands in, so that the agent, retrieval and the store show.
"""

import argparse
import resource
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

from kgdst_agent.agent import Agent
from kgdst_agent.dialogue.exchange import Exchange, Reading

WINDOW = 20
"""The turns over which each time is averaged: five whole tasks."""


class Silent:
    history = 0

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]:
        return [Reading([]) for _ in exchanges]


def order_boxes(boxes: int, floor: int) -> dict[str, str]:
    """Order boxes for a move."""
    return {"order_id": uuid4().hex}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--real", action="store_true", help="use the shipped model")
    parser.add_argument("--sessions", help="a PostgreSQL URL (default: a temporary SQLite file)")
    options = parser.parse_args()
    marks = {mark for mark in (WINDOW, 200, 1000, 5000, options.turns) if mark <= options.turns}
    with tempfile.TemporaryDirectory() as folder:
        store = options.sessions or Path(folder) / "sessions.db"
        agent = Agent([order_boxes], model=None if options.real else Silent(), sessions=store)
        session, times, calls = uuid4().hex, [], 0
        print("turn    ms a turn  ms of CPU  peak MB  calls")
        # The first task is a warm-up.
        for turn in range(-4, options.turns):
            text = ["order boxes", str(turn % 97 + 1), str(turn % 11), "yes"][turn % 4]
            start, cpu = time.perf_counter(), time.process_time()
            calls += len(agent.respond(text, session).calls)
            times = [*times, (time.perf_counter() - start, time.process_time() - cpu)][-WINDOW:]
            if turn + 1 in marks:
                wall, cpu = (1000 * statistics.mean(column) for column in zip(*times, strict=True))
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                print(f"{turn + 1:<7} {wall:9.1f} {cpu:10.1f} {peak:8.0f} {calls:6}")
        agent.reset(session)


if __name__ == "__main__":
    main()
