"""What surrounds a value: the moment, the slot's wording and the values beside it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any

from pydantic.alias_generators import to_snake

from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Service, Slot
from kgdst_agent.schema.rules import restore

_END = re.compile(
    r"\b(ends?|until|till|to|through|return|back|(check ?)?out|last|finish|stop|closes?|resume"
    r"|drop ?off|departure|latest|before)\b"
)
_PAST_NOUNS = r"receipts?|incidents?|accidents?|expenses?|transactions?|statements?|history"
_PAST = re.compile(
    rf"\b({_PAST_NOUNS}|birth|birthdate|dob|born|death|purchase|txn|loss|onset|since|past|was|were"
    r"|did|began|bought|paid|lost|stolen|seen|taken|spent|happened|occurred|noticed|purchased"
    r"|issued|started|incurred)\b"
)
_PAST_SERVICE = re.compile(rf"\b({_PAST_NOUNS}|lost|dispute|log)\b")
_PARTICIPLE = re.compile(r"\b\w{3,}ed( on| at| date)?$")
_FUTURE = re.compile(
    r"\b(due|new|next|expir\w+|deadline|will|should|planned|needed|wanted|preferred|requested"
    r"|required|desired|expected|scheduled|proposed|estimated|booked|selected|appointment)\b"
)


def plain(name: str) -> str:
    """An identifier or a sentence as lower-case words."""
    return " ".join(re.findall(r"[^\W_]+", to_snake(name)))


@dataclass(frozen=True)
class Context:
    """All that the reading of one value may depend on."""

    slot: Slot
    now: datetime
    service: Service | None = None
    known: Mapping[str, SlotValue] = field(default_factory=dict)
    said: str = ""
    """The whole message that the value is from, if known."""
    unsettled: str = ""
    """Words that came up for this slot without filling it, such as a day that lacked its time."""

    @cached_property
    def name(self) -> str:
        return plain(self.slot.name)

    @cached_property
    def about(self) -> str:
        """The slot's name and description."""
        return f"{self.name} {plain(self.slot.description)}"

    @cached_property
    def topic(self) -> str:
        """The service's name and description."""
        return plain(f"{self.service.name} {self.service.description}") if self.service else ""

    @cached_property
    def is_end(self) -> bool:
        """Whether the slot closes a period."""
        return bool(_END.search(self.name) or re.search(r"\b(end|return|last)\b", self.about))

    @cached_property
    def looks_back(self) -> bool:
        """Whether the slot is about something that has happened."""
        if self.slot.tense:
            return self.slot.tense == "past"
        if _FUTURE.search(self.about):
            return False
        service = plain(self.service.name) if self.service else ""
        return bool(
            _PAST.search(self.about)
            or _PARTICIPLE.search(self.name)
            or _PAST_SERVICE.search(service)
        )

    @cached_property
    def old(self) -> Any:
        """The value that the new one replaces."""
        return None if self.slot.is_list else self._value(self.slot)

    def sibling(self, *kinds: str) -> Any:
        """The value of the nearest slot of those kinds that the schema lists before this one."""
        slots = list(self.service.slots.values()) if self.service else []
        names = [slot.name for slot in slots]
        earlier = slots[: names.index(self.slot.name)] if self.slot.name in names else []
        values = (self._value(s) for s in earlier[::-1] if s.kind in kinds and not s.is_list)
        return next((value for value in values if value is not None), None)

    def filled(self, kind: str) -> list[Slot]:
        """The service's slots of one kind that have a value."""
        slots = self.service.slots.values() if self.service else ()
        return [slot for slot in slots if slot.kind == kind and self._value(slot) is not None]

    @cached_property
    def days(self) -> set[date]:
        """The dates that the task has."""
        return {self._value(slot) for slot in self.filled("date") if not slot.is_list}

    def _value(self, slot: Slot) -> Any:
        held = self.known.get(slot.name)
        try:
            return restore(slot, held.value) if held else None
        except InvalidValueError:
            return None  # Words that were taken on trust.
