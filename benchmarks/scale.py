"""How a turn's cost depends on the dialogue's length, the schema's size and batching."""

import subprocess
import sys
from argparse import ArgumentParser
from itertools import islice, product
from statistics import median

from benchmarks.timing import timed
from kgdst_agent import Tracker
from kgdst_agent.finetune.datasets import corpus
from kgdst_agent.schema import Schema, load_schema

OPENING = "I'd like to order 3 of the teal toaster"
COLD = (
    "from benchmarks.scale import OPENING, Tracker, order_product\n"
    "Tracker([order_product]).track(OPENING)"
)


def order_product(item: str, quantity: int, gift_wrap: bool = False) -> None:
    """Order a product from the shop."""


def tracker_of(functions: int, values: int = 0) -> Tracker:
    """`order_product`, among the corpus's functions and with a catalogue of that many values."""
    words = [["teal", "amber", "slate", "ivory"], ["toaster", "kettle", "lamp", "rug", "stool"]]
    names = (f"{a} {b} {n or ''}".strip() for n, a, b in product(range(values), *words))
    catalogues = {"item": list(islice(names, values))} if values else None
    services = dict(load_schema([order_product], catalogues).services)
    for file in sorted(corpus.FOLDER.glob("*.txt")):
        others = corpus.read_assistant(file)[0].schema.services
        services |= dict(islice(others.items(), max(functions - len(services), 0)))
    return Tracker(Schema(services))


def turn_times(tracker: Tracker, turns: int) -> list[float]:
    """Time each turn of a conversation in which the user keeps changing the quantity."""
    messages = [("user", OPENING)]
    latest = [tracker.track(messages, services=["order_product"])]

    def reply(number: int) -> None:
        messages.extend([("ai", "How many do you want?"), ("user", f"make it {number % 7 + 2}")])
        latest.append(tracker.track(messages, latest.pop()))

    return [timed(reply, number) for number in range(turns)]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--values", type=int, default=10_000)
    arguments = parser.parse_args()
    small = tracker_of(10)
    times = turn_times(small, arguments.turns)
    rows = {"turns 1-9": median(times[:9]), f"the last 9 of {len(times)}": median(times[-9:])}
    for tracker, catalogue in (
        (tracker_of(1000), 0),
        (tracker_of(10, arguments.values), arguments.values),
    ):
        name = f"{len(tracker.schema.services)} functions, {catalogue:,} values"
        rows[name] = median(turn_times(tracker, 9))
    rows["an opening turn"] = median(timed(small.track, OPENING) for _ in range(9))
    rows["the same in a batch of 16"] = timed(small.track_batch, [{"messages": OPENING}] * 16) / 16
    start = [sys.executable, "-c", COLD]
    rows["process start to first answer"] = min(
        timed(subprocess.run, start, check=True) for _ in "ab"
    )
    for name, taken in rows.items():
        print(f"{name:36}{taken:8.0f} ms")


if __name__ == "__main__":
    main()
