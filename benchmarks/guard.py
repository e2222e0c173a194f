"""How many calls with an invented argument the guard stops, and how many right ones.

A right call holds a function's labelled values, at each user turn that changes them. From it comes
one invented call for each of the function's slots, in which that slot alone has a value that was
never labelled for it in the dialogue: another member, the other flag, or a value from another
dialogue. The guard lets composed text through by design, so such calls are counted apart.

The guard's rules were developed on `--corpus`. The shared assistants are for measuring only.
"""

import random
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from kgdst_agent import Tracker
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.dialogue.reducer import reduce
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.finetune.datasets import assistant, corpus
from kgdst_agent.finetune.datasets.labelled import is_held_out
from kgdst_agent.finetune.evaluation.gold import is_same
from kgdst_agent.schema import Schema, Slot, nest
from kgdst_agent.tools.composed import is_composed
from kgdst_agent.tools.guard import Guard
from kgdst_agent.tools.transcript import Statement
from kgdst_agent.values import Resolver

NOW = datetime(2027, 3, 10, 14)
State = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Labelled:
    """A dialogue, and the typed state after each of its user turns."""

    schema: Schema
    messages: Sequence[Message]
    states: Sequence[State]
    now: datetime


@dataclass(frozen=True)
class Call:
    turn: int
    tool: str
    arguments: dict[str, Any]
    invented: Slot | None = None


def from_assistant(folder: Path) -> list[Labelled]:
    schema = assistant.read_schema(folder)
    return [
        Labelled(schema, c.messages, [m.expect.state for m in c.messages if m.expect], c.now or NOW)
        for c in assistant.read_conversations(folder, schema)
    ]


def from_corpus(file: Path) -> list[Labelled]:
    dialogues = []
    for dialogue in corpus.read_assistant(file):
        belief, states = Belief(), []
        for _, acts in dialogue.exchanges():
            belief = reduce(dialogue.schema, belief, acts, Resolver(NOW, belief.mentions).resolve)[
                0
            ]
            states.append(
                {
                    name: {slot: to_jsonable_python(known.value) for slot, known in values.items()}
                    for name, values in belief.state.items()
                }
            )
        dialogues.append(Labelled(dialogue.schema, dialogue.messages, states, NOW))
    return dialogues


def labelled_values(dialogues: Sequence[Labelled]) -> dict[tuple[str, str], list[Any]]:
    """Every value, list item and alternative that the labels give each slot."""
    values = defaultdict(list)
    for state in (state for dialogue in dialogues for state in dialogue.states):
        for tool, slots in state.items():
            for slot, label in slots.items():
                values[tool, slot] += [v for v in _flat(label) if v not in values[tool, slot]]
    return values


def _flat(label: Any) -> list[Any]:
    if isinstance(label, dict | list):
        parts = label["any_of"] if isinstance(label, dict) else label
        return [value for part in parts for value in _flat(part)]
    return [] if label is None else [label]


def _first(label: Any) -> Any:
    if isinstance(label, list):
        return [_first(item) for item in label]
    return _first(label["any_of"][0]) if isinstance(label, dict) else label


def calls(dialogue: Labelled, others: Sequence[Labelled], rng: random.Random) -> Iterator[Call]:
    own, pool = labelled_values([dialogue]), labelled_values(others)
    for turn, (before, state) in enumerate(
        zip([{}, *dialogue.states], dialogue.states, strict=False)
    ):
        for tool, labels in state.items():
            right = {slot: _first(label) for slot, label in labels.items() if label is not None}
            if not right or labels == before.get(tool):
                continue
            yield Call(turn, tool, right)
            for slot in dialogue.schema.services[tool].slots.values():
                taken = [*own[tool, slot.name], *_flat(slot.default)]
                offered = slot.choices or pool[tool, slot.name]
                if fresh := [v for v in offered if not any(is_same(v, old) for old in taken)]:
                    value = rng.choice(fresh)
                    value = [*right.get(slot.name, []), value] if slot.is_list else value
                    yield Call(turn, tool, right | {slot.name: value}, slot)


def judge(dialogues: Sequence[Labelled], model: str | None, *, verbose: bool) -> Counter[Any]:
    """Count the calls of one assistant, by kind and by whether they were stopped."""
    schema, counts, rng = dialogues[0].schema, Counter[Any](), random.Random(0)
    guard, tracker = Guard(schema), None if model == "none" else Tracker(schema, model)
    for dialogue in dialogues:
        messages = [(message.role, message.content) for message in dialogue.messages]
        turns = list(tracker.track_turns(messages, now=dialogue.now)) if tracker else None
        said = [Statement(role=role, text=text, at=dialogue.now) for role, text in messages]
        ends = [place + 1 for place, (role, _) in enumerate(messages) if role == "user"]
        for call in calls(dialogue, dialogues, rng):
            heard, belief = said[: ends[call.turn]], turns[call.turn] if turns else Belief()
            found = guard.unbacked(call.tool, nest(call.arguments), heard, belief)
            # A call that is stopped only for one of its right values is no credit to the guard.
            stopped = any(call.invented in (None, item.slot) for item in found)
            counts[kind := _kind(call), stopped] += 1
            if verbose and stopped == (kind == "right") and kind != "composed":
                slots = [call.invented] if call.invented else [item.slot for item in found]
                wrong = {slot.name: call.arguments[slot.name] for slot in slots}
                print(kind, wrong, " | ".join(statement.text for statement in heard))
    return counts


def _kind(call: Call) -> str:
    if call.invented is None:
        return "right"
    value = _flat(call.arguments[call.invented.name])[-1]
    return "composed" if is_composed(call.invented, value) else call.invented.kind


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--assistants", type=Path, default=Path("../shared/assistants"))
    parser.add_argument("--corpus", type=int, metavar="N", help="N corpus files, held-out first")
    parser.add_argument("--dialogues", type=int, help="the most for each assistant")
    parser.add_argument("--model", help="the tracker's model; `none` leaves only the words")
    parser.add_argument("--verbose", action="store_true", help="print each mistake")
    options = parser.parse_args()
    if options.corpus:
        files = sorted(corpus.FOLDER.glob("*.txt"), key=lambda f: (not is_held_out(f.stem), f))
        sets = [from_corpus(file) for file in files[: options.corpus]]
    else:
        sets = [from_assistant(f.parent) for f in sorted(options.assistants.glob("*/*.jsonl"))]
    if not sets:
        parser.error(f"{options.assistants} holds no assistant")
    counts = Counter[Any]()
    for dialogues in sets:
        counts += judge(dialogues[: options.dialogues], options.model, verbose=options.verbose)
    invented = sorted({kind for kind, _ in counts} - {"right", "composed"})
    rows = {
        "right calls": ["right"],
        "invented, not composed": invented,
        **{f"  {kind}": [kind] for kind in invented},
        "invented, composed text": ["composed"],
        "invented, all": [*invented, "composed"],
    }
    print(f"{'':26}{'calls':>6}{'stopped':>9}")
    for name, kinds in rows.items():
        stopped, passed = (sum(counts[kind, way] for kind in kinds) for way in (True, False))
        print(f"{name:26}{stopped + passed:6}{stopped / max(stopped + passed, 1):9.1%}")


if __name__ == "__main__":
    main()
