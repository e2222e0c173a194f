"""Read MultiWOZ 2.4 (Ye et al., 2022), with the slot descriptions of version 2.2."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.files import read_data
from kgdst_agent.finetune.datasets.files import find_folder, located, read_records
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.schema import Intent, Schema, Service, Slot

DOMAINS = ("attraction", "hotel", "restaurant", "taxi", "train")
# The 2.2 schema spells these unlike the labels, which also write free parking as "yes".
_RESPELT = {
    **{"guesthouse": "guest house", "concerthall": "concert hall"},
    **{"swimmingpool": "swimming pool", "free": "yes"},
}

State = dict[tuple[str, str], list[str]]
"""The accepted values, by domain and slot."""


@dataclass(frozen=True)
class WozDialogue(LabelledDialogue):
    """The set has no acts. The user's are the changes to the state; the assistant has none."""

    states: Sequence[State]
    """One for each user turn."""


class MultiWoz:
    """The 30 slots of the five domains that are scored, and the dialogues."""

    def __init__(self, data: Path) -> None:
        self.root = find_folder(data, "multiwoz", "schema_2.2.json")
        entries = read_records(self.root / "schema_2.2.json")
        with located(self.root / "schema_2.2.json"):
            services = [_service(entry) for entry in entries if entry["service_name"] in DOMAINS]
        self.schema = Schema({service.name: service for service in services})

    def dialogues(self, split: str, share: float = 1.0, seed: int = 0) -> list[WozDialogue]:
        """A split, or a seeded sample that is `share` of its dialogues."""
        file = self.root / f"{split}_dials.json"
        records = list(enumerate(read_records(file), 1))
        if share < 1 and records:
            records = Random(seed).sample(records, max(1, round(share * len(records))))
        dialogues = []
        for number, record in records:
            with located(f"{file}, dialogue {number}"):
                dialogues.append(self._dialogue(record))
        return dialogues

    def ontology(self) -> State:
        """Every value of every slot. It holds the test split's values too."""
        file = self.root / "ontology.json"
        values = read_data(file)
        with located(file):
            return self._state(
                [(name, "|".join(values[name])) for name in values if name.startswith(DOMAINS)]
            )

    def _dialogue(self, record: dict[str, Any]) -> WozDialogue:
        messages: list[Message] = []
        states: list[State] = [{}]
        active = None
        for turn in record["dialogue"]:
            state = self._state([pair for item in turn["belief_state"] for pair in item["slots"]])
            acts = list(_changes(states[-1], state))
            for domain in dict.fromkeys(act.service for act in acts):
                if domain != active:
                    acts.append(Act(act="inform_intent", service=domain, value=domain))
                    active = domain
            if turn["system_transcript"]:
                messages.append(Message(role="assistant", content=turn["system_transcript"]))
            messages.append(Message(role="user", content=turn["transcript"], acts=acts))
            states.append(state)
        return WozDialogue(record["dialogue_idx"], self.schema, messages, states[1:])

    def _state(self, pairs: list[tuple[str, str]]) -> State:
        state = {}
        for name, value in pairs:
            domain, _, slot = name.partition("-")
            if domain in DOMAINS and value != "none":
                slot = self.schema.services[domain].slots[slot].name
                state[domain, slot] = list(dict.fromkeys(value.split("|")))
        return state


def _service(entry: dict[str, Any]) -> Service:
    name, intents = entry["service_name"], entry["intents"]
    tracked = {slot for intent in intents for slot in intent["optional_slots"]}
    slots = {}
    for slot in entry["slots"]:
        if slot["name"] in tracked:
            key = slot["name"].partition("-")[2].replace("book", "book ")
            values = slot["possible_values"] if slot["is_categorical"] else ()
            members = tuple(dict.fromkeys(_RESPELT.get(value, value) for value in values))
            slots[key] = Slot(
                key, "enum" if members else "text", slot["description"], False, members
            )
    # The labels do not tell finding from booking, so a domain has one intent.
    description = ", or ".join(intent["description"] for intent in intents)
    intent = Intent(name, description, optional=tuple(slots), read_only=True)
    return Service(name, entry["description"], slots, {name: intent})


def _changes(before: State, after: State) -> Iterator[Act]:
    for (domain, slot), values in after.items():
        if values == before.get((domain, slot)):
            continue
        if values == ["dontcare"]:
            yield Act(act="dontcare", service=domain, slot=slot)
        else:
            yield Act(act="inform", service=domain, slot=slot, value=values[0])
    yield from (Act(act="clear", service=d, slot=s) for d, s in before if (d, s) not in after)
