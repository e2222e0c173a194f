"""The median turn of SGD dev, told the services, beside a full-history prompt to the same T5."""

from argparse import Namespace
from collections.abc import Iterator
from statistics import median
from time import perf_counter
from typing import Any
from unittest.mock import patch

from benchmarks.speed.baseline import InTransformers, full_history_turns, on_our_runtime
from benchmarks.speed.public import sgd_dialogues, text_of
from benchmarks.timing import Row, timed
from kgdst_agent import Tracker

EVERY = 3
"""One turn in this many is timed, since the baselines take seconds."""


class Clocked:
    """Stands in for an ONNX session, and adds up the milliseconds of its runs."""

    def __init__(self, session: Any) -> None:
        self.session, self.get_outputs, self.taken = session, session.get_outputs, 0.0

    def run(self, *arguments: Any) -> Any:
        started = perf_counter()
        outputs = self.session.run(*arguments)
        self.taken += 1000 * (perf_counter() - started)
        return outputs


def rows(options: Namespace) -> Iterator[Row]:
    dialogues = sgd_dialogues(options.data, options.dialogues)
    tracker, usual = Tracker(dialogues[0].schema), InTransformers()
    runtime = tracker.model.runtime
    tracker.track("hello")
    usual([5, 1], 2)
    on_our_runtime(runtime, [5, 1], 2)

    times, inside = [], 0.0
    for number, dialogue in enumerate(dialogues):
        turns = tracker.track_turns(text_of(dialogue), services=dialogue.services)
        for place, prompt in enumerate(full_history_turns(dialogue, runtime), number):
            graphs = {name: Clocked(getattr(runtime, name)) for name in ("encoder", "decoder")}
            with patch.multiple(runtime, **graphs):
                ours = timed(next, turns)
            if place % EVERY == 0:
                inside += sum(graph.taken for graph in graphs.values())
                times.append((ours, timed(on_our_runtime, runtime, *prompt), timed(usual, *prompt)))
    base, same_runtime, transformers = map(median, zip(*times, strict=True))
    yield Row("kgdst-agent", base, note=f"{len(times)} turns of {len(dialogues)} dialogues")
    yield Row("full history, on our runtime", same_runtime, base=base)
    yield Row("full history, in transformers", transformers, base=base, note="goal: 10x")
    share = 100 * inside / sum(ours for ours, *_ in times)
    yield Row("of a turn's time, inside the T5's graphs", share, "%", note="goal: 80%")
