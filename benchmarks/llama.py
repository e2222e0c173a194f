"""The tracker on llama.cpp, beside the usual way with the same model, on SGD's test dialogues.

The usual way shows the whole schema and the full history, and has the state written as JSON under a
grammar from the schema. It gets the same compact wording of the schema, and reuses its prefix too:
neither side's first reading of its fixed text is timed. All 21 test services are on offer to both.
"""

import json
import random
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

from llama_cpp import Llama

from kgdst_agent import LlamaModel, SlotValue, Tracker, Turn
from kgdst_agent.dialogue.exchange import Exchange, Grounding, Reading
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.finetune.datasets.sgd import SgdDialogue, SgdSplit
from kgdst_agent.finetune.evaluation.gold import sgd_credit
from kgdst_agent.finetune.evaluation.report import Scorer
from kgdst_agent.finetune.evaluation.sets import from_sgd
from kgdst_agent.prompts.llm import Prompt
from kgdst_agent.schema import Schema
from tests.smollm import smollm

INSTRUCTION = (
    "Track the conversation. Write all the values that the user has given or accepted so far as "
    'JSON, like {"Service": {"slot": "value"}}. Leave out the rest.'
)
STATE_TOKENS = 256
WAYS = ("tracker", "usual")


class UsualWay:
    def __init__(self, schema: Schema, path: Path, **options: Any) -> None:
        self.llama = Llama(str(path), n_ctx=8192, verbose=False, **options)
        whole = [Grounding(s, list(s.slots.values())) for s in schema.services.values()]
        listing = Prompt.of(Exchange(schema, Belief(), "", "", knowledge=whole)).user
        self.system = f"{listing.rpartition('User:')[0]}{INSTRUCTION}"
        self.shape = _object(
            {
                name: _object(
                    {
                        slot.name: {"enum": slot.choices} if slot.choices else {"type": "string"}
                        for slot in service.slots.values()
                        if service.takes(slot.name)
                    }
                )
                for name, service in schema.services.items()
            }
        )

    def track_turns(self, messages: Sequence[Message]) -> Iterator[Turn]:
        state: dict[str, dict[str, SlotValue]] = {}
        for end in (n for n, message in enumerate(messages, 1) if message.role == "user"):
            reply: Any = self.llama.create_chat_completion(
                [
                    {"role": "system", "content": self.system},
                    {"role": "user", "content": _history(messages[:end])},
                ],
                response_format={"type": "json_object", "schema": self.shape},
                temperature=0,
                max_tokens=STATE_TOKENS,
            )
            with suppress(ValueError):  # A state that was cut off leaves the last one standing.
                state = {
                    name: {slot: SlotValue(value=v, text=str(v)) for slot, v in values.items() if v}
                    for name, values in json.loads(
                        reply["choices"][0]["message"]["content"]
                    ).items()
                }
            yield Turn(state=state, usage=Usage(**reply["usage"]))


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _history(messages: Sequence[Message]) -> str:
    return "\n".join(f"{message.role.title()}: {message.content}" for message in messages)


def race(way: Tracker | UsualWay, dialogues: Sequence[SgdDialogue], turns: int) -> dict[str, float]:
    list(way.track_turns([Message(role="user", content="Hello")]))
    scorer, seconds, used = Scorer(sgd_credit, scores_dontcare=True), [], []
    cpu = time.process_time()
    for dialogue in dialogues:
        gold, tracked = from_sgd(dialogue, ()), []
        bare = [Message(role=m.role, content=m.content) for m in dialogue.messages[: 2 * turns]]
        start = time.perf_counter()
        for turn in way.track_turns(bare):
            seconds.append(time.perf_counter() - start)
            tracked.append(turn)
            start = time.perf_counter()
        used += [turn.usage for turn in tracked]
        scorer.add(replace(gold, frames=[f for f in gold.frames if f.turn < turns]), tracked)
    return {
        "turns": len(seconds),
        "median seconds": median(seconds),
        "mean seconds": fmean(seconds),
        "mean CPU seconds": (time.process_time() - cpu) / len(seconds),
        "prompt tokens": fmean(usage.prompt_tokens for usage in used),
        "completion tokens": fmean(usage.completion_tokens for usage in used),
        **{f"{name}, %": figure.value for name, figure in scorer.report().figures.items()},
    }


class Labels:
    """Stands in for a model that is always right, and keeps the prompts that it would be sent."""

    history = 0

    def __init__(self, dialogues: Sequence[SgdDialogue]) -> None:
        self.acts = (acts for dialogue in dialogues for _, acts in dialogue.exchanges())
        self.prompts: list[Prompt] = []

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]:
        self.prompts += map(Prompt.of, exchanges)
        return [Reading(next(self.acts)) for _ in exchanges]


def prompt_tokens(usual: UsualWay, dialogues: Sequence[SgdDialogue]) -> dict[str, float]:
    """The mean size of each way's prompts along the labelled states. It generates nothing."""
    labels = Labels(dialogues)
    tracker = Tracker(dialogues[0].schema, labels)
    for dialogue in dialogues:
        tracker.track([(message.role, message.content) for message in dialogue.messages])
    texts = {
        "usual way": [
            usual.system + _history(dialogue.messages[:end])
            for dialogue in dialogues
            for end in range(1, len(dialogue.messages) + 1, 2)
        ],
        "Llama": [p.system + p.user for p in map(Prompt.focused, labels.prompts)],
        "hosted and LangChain": [p.system + p.user for p in labels.prompts],
    }
    count = usual.llama.tokenize
    return {way: fmean(len(count(text.encode())) for text in found) for way, found in texts.items()}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data/sgd"))
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--model", type=Path, help="a GGUF; by default SmolLM2-135M-Instruct")
    parser.add_argument("--dialogues", type=int, default=2, help="to generate for; 0 skips that")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS, help="to generate with")
    parser.add_argument("--turns", type=int, default=99, help="the most user turns of each")
    parser.add_argument("--counted", type=int, default=50, help="dialogues to count tokens on")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    split, path = SgdSplit(options.data, options.split), options.model or smollm()
    records = random.Random(0).sample(
        list(split.records()), max(options.counted, options.dialogues)
    )
    dialogues = [split.dialogue(record) for record in records]
    threads = {"n_threads": options.threads, "n_threads_batch": options.threads}
    usual = UsualWay(split.schema, path, **threads)

    sizes = prompt_tokens(usual, dialogues)
    print(
        f"Prompt tokens a turn: {len(dialogues)} dialogues, {len(split.schema.services)} services"
    )
    for way, size in sizes.items():
        print(f"  {way:32}{size:8.0f}{sizes['usual way'] / size:8.1f}x")
    for name in options.ways if options.dialogues else ():
        racer = usual if name == "usual" else Tracker(split.schema, LlamaModel(path, **threads))
        print(f"{name.title()}: {options.dialogues} dialogues")
        for measure, value in race(racer, dialogues[: options.dialogues], options.turns).items():
            print(f"  {measure:32}{value:8.2f}")


if __name__ == "__main__":
    main()
