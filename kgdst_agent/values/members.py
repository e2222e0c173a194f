"""Match what a model or an app wrote to a member of an enum, or to a boolean."""

import re
from collections.abc import Callable
from enum import Enum
from functools import lru_cache
from typing import Any

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Slot
from kgdst_agent.schema.catalogue import words_of
from kgdst_agent.schema.rules import not_a_member
from kgdst_agent.values.scanning import normalise

CLOSE = 85
PLACES = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "last": -1}
"""The words that pick from a list of offers."""

_YES = {"true", "yes", "y", "yeah", "yep", "yup", "sure", "on", "1", "yes please"}
_NO = {"false", "no", "n", "nope", "nah", "off", "0", "no thanks"}
_NEGATIONS = {"no", "not", "non", "dont", "without", "except", "but", "never"}


def read_boolean(value: Any) -> bool:
    words = " ".join(words_of(str(value)))
    if words not in _YES | _NO:
        raise InvalidValueError("It must be yes or no.")
    return words in _YES


def read_member(value: Any, slot: Slot) -> Any:
    value = value.value if isinstance(value, Enum) else value
    text = str(value).strip()
    names = _names(slot)
    tests: tuple[Callable[[Any], bool], ...] = (
        lambda name: name == value and isinstance(name, bool) == isinstance(value, bool),
        lambda name: str(name).casefold() == text.casefold(),
        lambda name: _key(str(name)).replace(" ", "") == _key(text).replace(" ", "") != "",
        lambda name: isinstance(value, bool) and _key(str(name)) in (_YES if value else _NO),
    )
    for test in tests:
        if found := list(dict.fromkeys(member for name, member in names if test(name))):
            break
    else:
        found = [] if _NEGATIONS & set(_key(text).split()) else find_members(text, slot)
    if len(found) != 1:
        raise not_a_member(slot)
    return found[0]


def find_members(text: str, slot: Slot) -> list[Any]:
    """The members that a text names. "Extra large" does not also name "large"."""
    rest, found = f" {_key(text)} ", []
    for name, member in sorted(_names(slot), key=lambda pair: -len(str(pair[0]))):
        if (key := _key(str(name))) and f" {key} " in rest:
            found.append(member)
            rest = rest.replace(f" {key} ", " | ")
    return list(dict.fromkeys(found))


def wording(member: Any, said: str) -> str | None:
    """The words of a message that name a member, give or take a plural or a typo."""
    name = _key(str(member))
    places = [match.span() for match in re.finditer(r"[^\W_]+", said)]
    phrases = [
        said[first[0] : last[1]]
        for first, last in zip(places, places[name.count(" ") :], strict=False)
    ]
    match = extractOne(name, phrases, scorer=ratio, processor=_key, score_cutoff=CLOSE)
    return match[0] if name and match else None


def _names(slot: Slot) -> list[tuple[Any, Any]]:
    return [
        *zip(slot.members, slot.members, strict=True),
        *zip(slot.labels, slot.members, strict=False),
    ]


@lru_cache(maxsize=20_000)
def _key(text: str) -> str:
    """The words of a text. The sign and the point of a number stay, so that 1.5 is not 15."""
    plain = re.sub(r"(?<!\w)-(?=\d)", "minus ", normalise(text[:1000]))
    return " ".join(words_of(re.sub(r"(?<=\d)[.-](?=\d)", " to ", plain)))
