"""The labelled sets that `kgdst eval` knows, each with its own rules of scoring."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from random import Random
from typing import TypeVar

from pydantic_core import to_jsonable_python

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.reducer import as_said, reduce
from kgdst_agent.dialogue.state import Belief, SlotValue
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.finetune.datasets import assistant, corpus
from kgdst_agent.finetune.datasets.files import find_folder
from kgdst_agent.finetune.datasets.functions import read_requests
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue, is_held_out
from kgdst_agent.finetune.datasets.multidogo import read_answers
from kgdst_agent.finetune.datasets.multiwoz import MultiWoz, WozDialogue
from kgdst_agent.finetune.datasets.sgd import SgdDialogue, SgdSplit
from kgdst_agent.finetune.evaluation.gold import (
    Credit,
    Frame,
    GoldDialogue,
    exact_credit,
    quoted_credit,
    sgd_credit,
    typed_credit,
)
from kgdst_agent.schema import Schema, Service, Slot
from kgdst_agent.values import Resolver

Item = TypeVar("Item")

NOW = datetime(2027, 3, 10, 14)
"""The time of dialogues that state none, so that their labels and a tracker resolve dates alike."""

SGD_VARIANTS = {"sgd": (0,), "sgd-x": (1, 2, 3, 4, 5)}


@dataclass(frozen=True)
class Selection:
    """Which dialogues to read."""

    data: Sequence[Path]
    split: str = "dev"
    limit: int | None = None
    seed: int = 0

    def sample(self, items: Iterable[Item]) -> list[Item]:
        """A seeded sample. That of a smaller limit is part of that of a larger one."""
        shuffled = list(items)
        Random(self.seed).shuffle(shuffled)
        return shuffled[: self.limit]


@dataclass(frozen=True)
class LabelledSet:
    read: Callable[[Selection], list[GoldDialogue]]
    credit: Credit
    scores_dontcare: bool = False
    """Whether "no preference" is a value. Otherwise it is the same as no value."""
    tells_services: bool = False
    """Whether the set's usual protocol tells the tracker which services a dialogue is about."""
    has_splits: bool = True


def from_sgd(dialogue: SgdDialogue, seen: Iterable[str], *groups: str) -> GoldDialogue:
    frames = [
        Frame(
            turn,
            {(service, slot): spellings for slot, spellings in values.items()},
            service,
            ("seen" if service in seen else "unseen", *groups),
        )
        for turn, state in enumerate(dialogue.states)
        for service, values in state.items()
    ]
    return GoldDialogue(dialogue.id, dialogue.schema, dialogue.messages, frames, dialogue.services)


def from_multiwoz(dialogue: WozDialogue) -> GoldDialogue:
    frames = [Frame(turn, state) for turn, state in enumerate(dialogue.states)]
    domains = sorted({domain for state in dialogue.states for domain, _ in state})
    return GoldDialogue(dialogue.id, dialogue.schema, dialogue.messages, frames, domains or None)


def from_acts(dialogue: LabelledDialogue, now: datetime = NOW) -> GoldDialogue:
    """Expect the states that the labelled acts lead to, with their words resolved to values."""
    belief, frames = Belief(), []
    for turn, (exchange, acts) in enumerate(dialogue.exchanges()):
        resolve = partial(_resolve_or_keep, Resolver(now, belief.mentions, exchange.user))
        belief = reduce(dialogue.schema, belief, acts, resolve)[0]
        values = {
            (service, slot): to_jsonable_python(known.value)
            for service, slots in belief.state.items()
            for slot, known in slots.items()
            if not known.dontcare
        }
        frames.append(Frame(turn, values, out_of_scope=any(a.act == "undefined" for a in acts)))
    services = list(dict.fromkeys(task.service for task in belief.tasks)) or None
    return GoldDialogue(dialogue.id, dialogue.schema, dialogue.messages, frames, services, now)


def from_conversation(saved: assistant.Conversation, schema: Schema) -> GoldDialogue:
    labels = [message.expect for message in saved.messages if message.role == "user"]
    if not any(labels):
        return from_acts(LabelledDialogue(str(saved.id), schema, saved.messages), saved.now or NOW)
    frames = [
        Frame(
            turn,
            {(name, slot): v for name, slots in label.state.items() for slot, v in slots.items()},
            groups=label.tags,
            out_of_scope=label.out_of_scope,
        )
        for turn, label in enumerate(labels)
        if label
    ]
    named = saved.services or sorted({name for frame in frames for name, _ in frame.values})
    return GoldDialogue(str(saved.id), schema, saved.messages, frames, named or None, saved.now)


def _resolve_or_keep(
    resolver: Resolver, service: Service, slot: Slot, act: Act, known: Mapping[str, SlotValue]
) -> SlotValue:
    """A label that the resolver refuses is still expected, so that the refusal is an error."""
    try:
        return resolver.resolve(service, slot, act, known)
    except InvalidValueError:
        return as_said(service, slot, act, known)


def _sgd(chosen: Selection, variants: Sequence[int]) -> list[GoldDialogue]:
    records = chosen.sample(SgdSplit(chosen.data[0], chosen.split).records())
    golds = []
    for variant in variants:
        split = SgdSplit(chosen.data[0], chosen.split, variant)
        seen = SgdSplit(chosen.data[0], "train", variant).schema.services
        groups = [f"v{variant}"] if variant else []
        golds += [from_sgd(split.dialogue(record), seen, *groups) for record in records]
    return golds


def _multiwoz(chosen: Selection) -> list[GoldDialogue]:
    return list(map(from_multiwoz, chosen.sample(MultiWoz(chosen.data[0]).dialogues(chosen.split))))


def _assistants(chosen: Selection) -> list[GoldDialogue]:
    golds = []
    for folder in chosen.data:
        schema = assistant.read_schema(folder)
        for saved in assistant.read_conversations(folder, schema):
            gold = from_conversation(saved, schema)
            golds.append(replace(gold, id=f"{folder.name}/{gold.id}"))
    return chosen.sample(golds)


def _corpus(chosen: Selection) -> list[GoldDialogue]:
    files = [file for file in sorted(corpus.FOLDER.glob("*.txt")) if is_held_out(file.stem)]
    return list(map(from_acts, chosen.sample(d for f in files for d in corpus.read_assistant(f))))


def _last_turn(dialogue: LabelledDialogue) -> GoldDialogue:
    """Expect exactly what the last message is labelled with."""
    informs = (act for act in dialogue.messages[-1].acts or () if act.act == "inform")
    values = {(str(act.service), str(act.slot)): act.value for act in informs}
    turn = sum(message.role == "user" for message in dialogue.messages) - 1
    frame = Frame(turn, values, groups=["with values" if values else "with no value"])
    return GoldDialogue(dialogue.id, dialogue.schema, dialogue.messages, [frame])


def _functions(chosen: Selection) -> list[GoldDialogue]:
    requests = read_requests(find_folder(chosen.data[0], "functions", "flat.jsonl") / "flat.jsonl")
    return list(map(_last_turn, chosen.sample(r for r in requests if is_held_out(r.id))))


def _multidogo(chosen: Selection) -> list[GoldDialogue]:
    return list(map(_last_turn, chosen.sample(read_answers(chosen.data[0], chosen.split))))


SETS = {
    "assistants": LabelledSet(_assistants, typed_credit, has_splits=False),
    "corpus": LabelledSet(_corpus, typed_credit, has_splits=False),
    "functions": LabelledSet(_functions, quoted_credit, has_splits=False),
    "multidogo": LabelledSet(_multidogo, quoted_credit),
    "multiwoz": LabelledSet(_multiwoz, exact_credit, scores_dontcare=True),
    **{
        name: LabelledSet(partial(_sgd, variants=variants), sgd_credit, True, tells_services=True)
        for name, variants in SGD_VARIANTS.items()
    },
}
