"""The median turn of SGD dev, told the services, beside a full-history prompt to the same T5."""

from argparse import Namespace
from collections.abc import Iterator
from statistics import median
from typing import Any
from unittest.mock import patch

from onnxruntime import InferenceSession

from benchmarks.speed.baseline import InTransformers, full_history_turns, on_our_runtime
from benchmarks.speed.public import sgd_dialogues, text_of
from benchmarks.timing import Row, in_turns, timed
from kgdst_agent import Tracker, Turn


def rows(options: Namespace) -> Iterator[Row]:
    dialogues = sgd_dialogues(options.data, options.dialogues)
    tracker, usual = Tracker(dialogues[0].schema), InTransformers()
    runtime = tracker.model.runtime
    tracker.track("hello")
    usual([5, 1], 2)
    on_our_runtime(runtime, [5, 1], 2)
    in_model: list[float] = []

    def run(session: InferenceSession, *arguments: Any, run: Any = InferenceSession.run) -> Any:
        results = []
        taken = timed(lambda: results.append(run(session, *arguments)))
        in_model.append(taken if session in (runtime.encoder, runtime.decoder) else 0)
        return results[0]

    def tracked() -> Iterator[Turn]:
        for dialogue in dialogues:
            turns = tracker.track_turns(text_of(dialogue), services=dialogue.services)
            for _ in dialogue.states:
                with patch.object(InferenceSession, "run", run):
                    turn = next(turns)
                yield turn

    prompts = [turn for dialogue in dialogues for turn in full_history_turns(dialogue, runtime)]
    ours, same_runtime, transformers = in_turns(
        tracked(),
        (on_our_runtime(runtime, *prompt) for prompt in prompts),
        (usual(*prompt) for prompt in prompts),
    )
    base = median(ours)
    yield Row("kgdst-agent", base, note=f"{len(ours)} turns of {len(dialogues)} dialogues")
    yield Row("full history, on our runtime", median(same_runtime), base=base)
    yield Row("full history, in transformers", median(transformers), base=base, note="goal: 10x")
    yield Row("time inside the T5's graphs", 100 * sum(in_model) / sum(ours), "%", note="goal: 80%")
