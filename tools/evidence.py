"""Whether a conversation states a value, in whatever words."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time
from typing import Any

import regex

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.prompts.spans import cut
from kgdst_agent.prompts.wording import words
from kgdst_agent.schema import Slot
from kgdst_agent.schema.model import Kind
from kgdst_agent.tools import cues, meaning
from kgdst_agent.tools.transcript import Statement, exchanges
from kgdst_agent.values import candidates, restore
from kgdst_agent.values.dates import MONTH_NAMES

SCANNED = 5_000
"""The characters of a statement that are read for values in other words. All are searched."""

_SHAPES: dict[Kind, str] = {
    "date": r"\d{4}-\d\d-\d\d",
    "datetime": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*",
    "time": r"\d\d:\d\d(:\d\d)?",
    "email": r"[^@\s]+@[^@\s]+\.\w+",
    "integer": r"[1-9]\d{0,2}",
}
_HALF_OF_DAY = regex.compile(
    r"\d ?[ap]\.?m\b|\b(0\d|1[3-9]|2\d)[:.]?\d\d|morning|noon|evening|night"
)
_CALENDAR = regex.compile(r"\b(day|month|year|hour|minute)\b")
_MOMENT = regex.compile(
    rf"\b(\d\d?(st|nd|rd|th)? (of )?{MONTH_NAMES}|{MONTH_NAMES} \d\d?(st|nd|rd|th)?"
    r"|\d+[-/]\d+[-/]\d+(T[\d:.+Z-]+)?|\d\d?(:\d\d)? ?[ap]m|\d\d?(:\d\d)+)\b",
    regex.IGNORECASE,
)
"""A date or a time, whose digits are no count."""
_AFTER_NO_LETTER = r"(?<!\p{L}-?)"
_WHOLE_DAY = (time(0), time(23, 59), time(23, 59, 59))


def is_backed(
    tool: str, slot: Slot, value: Any, statements: Sequence[Statement], *, is_disputed: bool = False
) -> bool:
    """Whether the user or a tool gave this value, or the user accepted it from the assistant.

    A value is disputed when the tracker is sure of another. Then a hint is not enough.
    """
    slot = replace(slot, kind=_kind(slot, value))
    with suppress(InvalidValueError):
        value = restore(slot, value)
    if slot.kind == "boolean":
        return isinstance(value, bool) and meaning.implies_flag(
            tool, slot, value, statements, is_disputed=is_disputed
        )
    if slot.members == (value,):
        return True
    # A date and its time, or the lines of an address, often come in different turns.
    if all(_is_given(*part, statements) for part in _parts(slot, value)):
        return True
    is_open = value in slot.members and not is_disputed
    return is_open and meaning.implies_member(slot, value, statements)


def _kind(slot: Slot, value: Any) -> Kind:
    """The slot's kind. Tools often declare a date as text, or nothing at all."""
    if slot.kind != "text" or slot.pattern or slot.catalogue:
        return slot.kind
    if isinstance(value, bool | int | float):
        return "boolean" if isinstance(value, bool) else "number"
    shapes = (kind for kind, shape in _SHAPES.items() if regex.fullmatch(shape, str(value)))
    return next(shapes, "text")


def _parts(slot: Slot, value: Any) -> Iterator[tuple[Slot, Any]]:
    if isinstance(value, datetime):
        yield replace(slot, kind="date"), value.date()
        if value.time() not in _WHOLE_DAY:
            yield replace(slot, kind="time"), value.time()
    elif slot.kind == "text" and not slot.pattern and not slot.catalogue:
        lines = [line.strip() for line in regex.split(r", |\n", str(value)) if line.strip()]
        yield from ((slot, line) for line in lines)
    else:
        yield slot, value


def _is_given(slot: Slot, value: Any, statements: Sequence[Statement]) -> bool:
    for proposal, reply in reversed(list(exchanges(statements))):
        if _states(slot, value, reply.text, reply.at):
            return True
        # "OK, at eight" does not accept seven.
        is_taken = cues.accepts(proposal, reply.text) and not _stated(slot, reply.text, reply.at)
        if (is_taken or _names_part(slot, value, reply.text)) and _states(
            slot, value, proposal, reply.at
        ):
            return True
    return any(
        _states(slot, value, data.text, data.at) and not _states(slot, value, data.echo, data.at)
        for data in reversed(statements)
        if data.role == "data"
    )


def _names_part(slot: Slot, value: Any, reply: str) -> bool:
    """Whether a reply is no more than a part of a name, as "the Inn" is of "Blue Inn"."""
    said = set(_stems(reply)) - {"one", "please"}
    return slot.kind == "text" and "?" not in reply and set() < said <= set(_stems(str(value)))


def _states(slot: Slot, value: Any, text: str, now: datetime) -> bool:
    if slot.kind in ("integer", "number") and not _CALENDAR.search(words(slot.name)):
        text = _MOMENT.sub(" ", text)
    if _is_written(slot, value, text):
        return True
    found = _stated(slot, text, now)
    if isinstance(value, time):
        # A bare "seven" is the model's to place in the morning or the evening.
        hours = 24 if _HALF_OF_DAY.search(text.casefold()) else 12
        return any((t.hour - value.hour) % hours == 0 and t.minute == value.minute for t in found)
    return value in found


def _stated(slot: Slot, text: str, now: datetime) -> list[Any]:
    return candidates(replace(slot, is_list=False), text[:SCANNED], now)


def _is_written(slot: Slot, value: Any, text: str) -> bool:
    """Whether the text has the value as it stands, and not as a part of a longer one."""
    written = regex.escape(str(value).removesuffix(".0"))
    if slot.kind == "text":
        return _has_words(str(value), text) or _has_code(str(value), text)
    if isinstance(value, time):
        form = rf"(?<![\d:+]){value:%H:%M}(?!\d| ?[ap]\.?m)"
    elif slot.kind == "email":
        form = rf"(?<![\w.+-]){written}(?![\w-]|\.\w)"
    elif slot.kind == "enum":
        form = rf'"{written}"'
    else:
        # The 12 of "AB12" is no count, but the 4471 of "G4471" may well be an id.
        form = rf"(?<!\d[.,:]?){'' if len(written) > 2 else _AFTER_NO_LETTER}{written}(?![.,:]?\d)"
    return bool(regex.search(form, text, regex.IGNORECASE))


def _has_words(value: str, text: str) -> bool:
    """Whether the text has the value's words side by side, small words and plurals apart."""
    wanted, said = _stems(value), _stems(text)
    if not wanted:
        return cut(value, [text]) is not None
    runs = (said[start : start + len(wanted)] for start, word in enumerate(said) if word in wanted)
    is_numbered = any(map(str.isdigit, value))
    return any(run == wanted if is_numbered else sorted(run) == sorted(wanted) for run in runs)


def _stems(text: str) -> list[str]:
    small = ("the", "an", "my", "our", "of", "s")
    found = regex.findall(r"\d+|[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\d_]+", cues.plain(text))
    return [
        word.removesuffix("s") if len(word) > 3 else word for word in found if word not in small
    ]


def _has_code(value: str, text: str) -> bool:
    """Whether the text has an id or a phone number, whatever it is spaced with."""
    characters = regex.findall(r"[^\W_]", value)
    if len(characters) > 64 or not any(map(str.isdigit, characters)):
        return False
    code = r"[ ()./_-]{0,2}".join(characters)
    return bool(regex.search(rf"(?<![^\W_]){code}(?![^\W_])", text, regex.IGNORECASE))
