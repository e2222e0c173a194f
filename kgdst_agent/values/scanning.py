"""Find the values that a text states, with an ordered list of rules."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from text_to_num import alpha2digit

from kgdst_agent.errors import InvalidValueError

T = TypeVar("T")

TAKEN = "\0"
"""Stands in for each character that a rule has used."""

_SIGNS = str.maketrans(
    {"\u2019": "", "'": "", "\u2212": "-", "\u2013": "-", "\u2014": " - ", TAKEN: " "}
    | {"½": " 1/2", "¼": " 1/4", "¾": " 3/4"}
)
# The 's of "Friday's", the hyphen of "seven-thirty" and the mark in 5'10.
_BREAKS = re.compile(
    r"(?<=day)['\u2019]s\b|(?<=[a-z])-(?=[a-z])|(?<=\d)['\u2019](?=\d)", re.IGNORECASE
)
_SHORT = {"nxt": "next", "mid day": "midday", "in the eve": "in the evening"}
_SHORTENED = re.compile(rf"\b(?:{'|'.join(_SHORT)})\b")
_PRONOUN = re.compile(
    r"\b((?:the|that|this) (?:\S+ ){1,2})(?<!ty )(?<!just )(?<!only )one\b(?! \w)"
)
_POINTER = re.compile(
    r"\b(first|second|third|fourth|fifth|last|\d(st|nd|rd|th)|that|this) (one|option)\b"
)


def normalise(text: str) -> str:
    """Lower case, single spaces, no apostrophes, and digits for number words."""
    text = unicodedata.normalize("NFKC", _BREAKS.sub(" ", text).translate(_SIGNS)).casefold()
    text = " ".join(text.encode(errors="replace").decode().split())
    text = _SHORTENED.sub(lambda match: _SHORT[match[0]], text)
    text = re.sub(r"\b(\w+(?:ty|teen|five))ish\b", r"\1 ish", text)
    # "The second one" points at an offer, and "the 7pm one" holds no 1.
    text = _PRONOUN.sub(r"\1", _POINTER.sub("that", text))
    return str(alpha2digit(re.sub(r"\ba (?=hundred|thousand|million)", "one ", text), "en", 0))


@dataclass(frozen=True)
class Rule:
    """A form of words, and the function of a match and a context that gives its value."""

    form: str
    read: Callable[[re.Match[str], Any], Any]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"(?<!\w)(?:{self.form})(?!\w)")


@dataclass(frozen=True)
class Found:
    """What the rules made of a text."""

    values: list[Any]
    """In the order said."""
    errors: list[InvalidValueError]
    rest: str
    """The words that no rule used."""


def scan(text: str, rules: Iterable[Rule], context: Any) -> Found:
    """Apply each rule to what the earlier ones left of a normalised text."""
    placed, errors = [], []
    for rule in rules:

        def take(match: re.Match[str], rule: Rule = rule) -> str:
            try:
                placed.append((match.start(), rule.read(match, context)))
            except InvalidValueError as error:
                errors.append(error)
            except (ValueError, ArithmeticError):
                errors.append(InvalidValueError("It is out of range."))
            return TAKEN * len(match[0])

        text = rule.pattern.sub(take, text)
    placed.sort(key=lambda pair: pair[0])
    return Found([value for _, value in placed], errors, text)


def only(values: Sequence[T], noun: str) -> T:
    """The one value that was given, however often."""
    if not values:
        raise InvalidValueError(f"I need an exact {noun}.")
    if any(value != values[0] for value in values):
        raise InvalidValueError(f"That is more than one {noun}.")
    return values[0]
