"""Dialogues tracked one at a time, and side by side. Best of 2."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from benchmarks.speed import shop
from benchmarks.speed.public import sgd_dialogues, text_of
from benchmarks.timing import Row, in_turns
from kgdst_agent import Tracker

TURNS = 2
"""Of each dialogue."""


def rows(options: Namespace) -> Iterator[Row]:
    short = [
        {"messages": [("user", f"I'd like {2 + n % 7} of the {name}"), *rest]}
        for n, name in enumerate(shop.products(options.batch))
        for rest in [shop.conversation(TURNS)[1:]]
    ]
    yield from _compared("a small function", Tracker([shop.order_product]), short)
    sgd = sgd_dialogues(options.data, options.batch)
    real = [{"messages": text_of(d)[: 2 * TURNS], "services": d.services} for d in sgd]
    yield from _compared("SGD dev", Tracker(sgd[0].schema), real)


def _compared(name: str, tracker: Tracker, dialogues: list[dict[str, Any]]) -> Iterator[Row]:
    tracker.track("hello")
    times = in_turns(
        ([tracker.track(**dialogue) for dialogue in dialogues] for _ in range(2)),
        (tracker.track_batch(dialogues) for _ in range(2)),
    )
    alone, together = (1000 * TURNS * len(dialogues) / min(taken) for taken in times)
    yield Row(f"{name}, one at a time", alone, "turns/s")
    yield Row(f"{name}, {len(dialogues)} together", together, "turns/s", alone, "goal: 2x")
