"""What a tracker should find, and how much a value that it found is worth."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python
from rapidfuzz.fuzz import token_sort_ratio
from rapidfuzz.utils import default_process

from kgdst_agent.dialogue.messages import Message
from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.schema import Schema, Slot

Key = tuple[str, str]
"""A service and one of its slots."""

Credit = Callable[[Slot, Any, SlotValue], float]
"""From 0 to 1: how well a found value matches the expected one."""


@dataclass(frozen=True)
class Frame:
    """The expected state after a user turn: the unit that joint goal accuracy is the mean of."""

    turn: int
    values: Mapping[Key, Any]
    service: str | None = None
    """The only service to compare. `None` is the whole state."""
    groups: Sequence[str] = ()
    """The rows of the report that the frame counts in, besides the overall one."""
    out_of_scope: bool | None = None


@dataclass(frozen=True)
class GoldDialogue:
    id: str
    """Dialogues that share an id are resampled together for the intervals."""
    schema: Schema
    messages: Sequence[Message]
    frames: Sequence[Frame]
    services: Sequence[str] | None = None
    now: datetime | None = None


def sgd_credit(slot: Slot, expected: Sequence[str], found: SlotValue) -> float:
    """A categorical value must be equal. Free text earns its best fuzzy match, as in DSTC8."""
    if slot.choices:
        return float(("dontcare" if found.dontcare else str(found.value)) in expected)
    text = "dontcare" if found.dontcare else found.text
    return max(token_sort_ratio(gold, text, processor=default_process) for gold in expected) / 100


def exact_credit(slot: Slot, expected: Sequence[str], found: SlotValue) -> float:
    return float(("dontcare" if found.dontcare else str(found.value).lower()) in expected)


def typed_credit(slot: Slot, expected: Any, found: SlotValue) -> float:
    return float(is_same(expected, to_jsonable_python(found.value)))


def quoted_credit(slot: Slot, expected: Any, found: SlotValue) -> float:
    """For labels that quote the user, either the typed value or the words that gave it will do."""
    return typed_credit(slot, expected, found) or float(is_same(str(expected), found.text))


def is_same(expected: Any, found: Any) -> bool:
    """Equal but for the order of a list and, in text, case, a leading article and punctuation."""
    match expected, found:
        case {"any_of": options}, _:
            return any(is_same(option, found) for option in options)
        case list(), list():
            is_found = (any(is_same(item, other) for other in found) for item in expected)
            return len(expected) == len(found) and all(is_found)
        case str(), str():
            return _bare(expected) == _bare(found)
    return bool(expected == found) and isinstance(expected, bool) == isinstance(found, bool)


def _bare(text: str) -> str:
    spaced = " ".join(text.casefold().split())
    return re.sub(r"^(?:a|an|the|my) ", "", spaced.strip(" .,!?"))
