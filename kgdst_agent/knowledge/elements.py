"""The texts by which a service is found."""

from collections.abc import Iterator

from kgdst_agent.knowledge.index import Element
from kgdst_agent.prompts.wording import label, words
from kgdst_agent.schema import Service

MEMBERS = 16
"""An enum of up to this many members is shown whole. A longer one is searched."""


def elements_of(service: Service) -> Iterator[Element]:
    """Its intents, in order, and then each slot with its members."""

    def element(text: str, kind: str, slot: str = "") -> Element:
        return Element(text.strip(": "), {"service": service.name, "kind": kind, "slot": slot})

    for intent in service.intents.values():
        yield element(f"{words(intent.name)}: {intent.description}", "intent")
    for slot in service.slots.values():
        yield element(f"{words(slot.name)}: {slot.description}", "slot", slot.name)
        for member in slot.members if len(slot.members) <= MEMBERS else ():
            if label(member) not in ("yes", "no") and not label(member).isdigit():
                yield element(f"{words(slot.name)}: {label(member)}", "value", slot.name)
