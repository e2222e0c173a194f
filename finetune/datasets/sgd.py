"""Read Schema-Guided Dialogue (Rastogi et al., 2020) and its SGD-X schema variants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kgdst_agent.dialogue.acts import Act, Role
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.dialogue.reducer import reduce
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.finetune.datasets.files import find_folder, located, read_records
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.schema import Schema
from kgdst_agent.schema.sgd import service_from_sgd

Json = dict[str, Any]
GoldState = dict[str, dict[str, list[str]]]
"""For each service that a user turn is about, the accepted spellings of each slot's value."""


@dataclass(frozen=True)
class SgdDialogue(LabelledDialogue):
    services: Sequence[str]
    states: Sequence[GoldState]
    """One for each user turn."""
    calls: Sequence[Sequence[tuple[str, str]]]
    """For each message, the services and intents that the assistant queried to write it."""


class SgdSplit:
    """One split under its own schema (variant 0) or under an SGD-X variant (1 to 5)."""

    def __init__(self, root: Path, split: str, variant: int = 0) -> None:
        root = find_folder(root, "sgd", f"{split}/schema.json")
        self.files = sorted((root / split).glob("dialogues_*.json"))
        folder = root / "sgd_x" / "data" / f"v{variant}" if variant else root
        original = read_records(root / split / "schema.json")
        entries = read_records(folder / split / "schema.json")
        self._names: dict[tuple[str, str], str] = {}
        with located(folder / split / "schema.json"):
            self.schema = Schema({e["service_name"]: service_from_sgd(e) for e in entries})
            self._pair_names(original, entries)

    def _pair_names(self, original: list[Json], entries: list[Json]) -> None:
        """A variant lists the same things in the same order under other names."""
        for old, new in zip(original, entries, strict=True):
            self._names[old["service_name"], ""] = new["service_name"]
            for key in ("slots", "intents"):
                for before, after in zip(old[key], new[key], strict=True):
                    self._names[old["service_name"], before["name"]] = after["name"]

    def records(self) -> Iterator[Json]:
        for file in self.files:
            for number, record in enumerate(read_records(file), 1):
                with located(place := f"{file}, dialogue {number}"):
                    placed = record | {"place": place}
                yield placed

    def dialogue(self, record: Json) -> SgdDialogue:
        """Label one of `records`, under this variant's names."""
        with located(record["place"]):
            return self._dialogue(record)

    def _dialogue(self, record: Json) -> SgdDialogue:
        messages: list[Message] = []
        states: list[GoldState] = []
        belief, proposed = Belief(), list[Act]()
        for turn in record["turns"]:
            role: Role = "user" if turn["speaker"] == "USER" else "assistant"
            acts = [act for frame in turn["frames"] for act in self._acts(role, frame)]
            if role == "user":
                states.append(dict(map(self._state, turn["frames"])))
                acts += self._carried(reduce(self.schema, belief, proposed + acts)[0], states[-1])
                belief = reduce(self.schema, belief, proposed + acts)[0]
            proposed = acts
            messages.append(Message(role=role, content=turn["utterance"], acts=acts))
        services = [self._names[name, ""] for name in record["services"]]
        calls = [self._calls(turn) for turn in record["turns"]]
        return SgdDialogue(record["dialogue_id"], self.schema, messages, services, states, calls)

    def _calls(self, turn: Json) -> list[tuple[str, str]]:
        called = [(f["service"], f["service_call"]) for f in turn["frames"] if "service_call" in f]
        return [(self._names[name, ""], self._names[name, call["method"]]) for name, call in called]

    def _acts(self, role: Role, frame: Json) -> Iterator[Act]:
        original = frame["service"]
        service = self.schema.services[self._names[original, ""]]
        for action in frame["actions"]:
            name, slot = action["act"].lower(), self._names.get((original, action["slot"]), "")
            if name in ("inform_intent", "affirm_intent", "offer_intent"):
                intent = (action["values"] or [frame["state"]["active_intent"]])[0]
                name = "offer_intent" if role == "assistant" else "inform_intent"
                value = self._names[original, intent]
                yield Act(act=name, service=service.name, value=value, role=role)
            elif slot not in service.slots:
                name = "negate" if name == "negate_intent" else name
                yield Act(act=name, service=service.name, role=role)
            elif name == "request":
                yield Act(act=name, service=service.name, slot=slot, role=role)
            else:
                is_enum = bool(service.slots[slot].members)
                for value in action["canonical_values" if is_enum else "values"]:
                    yield _valued(name, service.name, slot, value, role)

    def _state(self, frame: Json) -> tuple[str, dict[str, list[str]]]:
        service, values = frame["service"], frame["state"]["slot_values"]
        return self._names[service, ""], {self._names[service, s]: values[s] for s in values}

    def _carried(self, belief: Belief, gold: GoldState) -> Iterator[Act]:
        """Informs for the values that the data set carries over without labelling an act."""
        for service, values in gold.items():
            for slot, spellings in values.items():
                known = belief.state.get(service, {}).get(slot)
                if known is None or (not known.dontcare and known.text not in spellings):
                    earlier = [m.text for m in belief.mentions if m.text in spellings]
                    yield _valued("inform", service, slot, (earlier or spellings)[-1], "user")


def _valued(name: Any, service: str, slot: str, value: str, role: Role) -> Act:
    if value == "dontcare":
        return Act(act="dontcare", service=service, slot=slot, role=role)
    return Act(act=name, service=service, slot=slot, value=value, role=role)
