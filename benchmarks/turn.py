"""The median turn on SGD dev dialogues, beside a full-history prompt to the same T5."""

from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.baseline import InTransformers, full_history_turns, on_our_runtime
from benchmarks.timing import timed
from kgdst_agent import Tracker
from kgdst_agent.finetune.datasets.sgd import SgdSplit


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data/sgd"))
    parser.add_argument("--dialogues", type=int, default=3)
    arguments = parser.parse_args()
    split = SgdSplit(arguments.data, "dev")
    records = Random(0).sample(list(split.records()), arguments.dialogues)
    tracker, usual = Tracker(split.schema), InTransformers()
    runtime = tracker.model.runtime
    tracker.track("hello")
    usual([5, 1], 2)
    on_our_runtime(runtime, [5, 1], 2)

    times = defaultdict(list)
    for dialogue in map(split.dialogue, records):
        text = [{"role": message.role, "content": message.content} for message in dialogue.messages]
        turns = tracker.track_turns(text, services=dialogue.services)
        for prompt, length in full_history_turns(dialogue, runtime):
            times["kgdst-agent"].append(timed(next, turns))
            times["full history, our runtime"].append(
                timed(on_our_runtime, runtime, prompt, length)
            )
            times["full history, transformers"].append(timed(usual, prompt, length))
    ours = median(times["kgdst-agent"])
    print(f"{len(times['kgdst-agent'])} turns of {len(records)} dialogues")
    for name, taken in times.items():
        print(f"{name:28}{median(taken):8.0f} ms{median(taken) / ours:7.1f}x")


if __name__ == "__main__":
    main()
