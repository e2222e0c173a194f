"""Read a date, a time, or both, from words that may hold either."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.values import dates, days, times
from kgdst_agent.values.context import Context
from kgdst_agent.values.scanning import TAKEN, Found, normalise, only, scan
from kgdst_agent.values.times import Clock

Moment = date | time | datetime

_RULES = [*times.CLEAR_RULES, *dates.RULES, *times.BARE_RULES]
_NOUNS = {"date": "date", "time": "time", "datetime": "day and time"}
# Left over beside a value, these words would change what it means.
_UNREAD = r"\d|\b(not|except|or(?! so\b)|between|every|ago|half|quarter|past|hours?|min(ute)?s?)\b"
_UNREAD_IN_DATE = (
    rf"\b(next|last|following|weeks?|weekend|fortnight|months?|years?|eve|{dates.MONTH_NAMES})\b"
)
_BOUNDS = {
    "after": r"\b(after|earliest|from|since)\b",
    "before": r"\b(before|latest|by|until|deadline)\b",
}
_HALF_OF_DAY = r" ?([ap]\.?m|in the (morning|afternoon|evening)|at night|tonight)\b"
_ZONE = re.compile(r"\b(utc|gmt|bst|ces?t|ist|[ecmp][sd]?t|eastern|central|pacific)\b")


def read_moment(text: str, context: Context) -> Moment:
    kind = context.slot.kind
    if moment := _from_iso(text, context):
        return moment
    # A span may stop short of the "pm" or the "in the evening" that follows it.
    whole = re.search(rf"(?<!\w){re.escape(text)}{_HALF_OF_DAY}", context.said, re.IGNORECASE)
    words = normalise(whole[0] if whole else text)
    if kind == "date" and (lone := re.fullmatch(r"\W*(?:the )?(\d\d?)\W*", words)):
        return days.in_some_month(int(lone[1]), context)
    if kind == "date":
        words = re.sub(r"\b((?:mon|tue|wed|thu|fri|sat|sun)\w* (?:the )?\d\d?)\W*$", r"\1th", words)
    found = scan(words, _RULES, context)
    if found.errors:
        raise found.errors[0]
    if _is_unclear(found, context):
        raise InvalidValueError(f"I need an exact {_NOUNS[kind]}.")
    on = [_as_date(value) for value in found.values if isinstance(value, date)]
    if kind == "date":
        return only(on, "date")
    day = only(on, "date") if on else None
    if kind == "time":
        day = day or (next(iter(context.days)) if len(context.days) == 1 else None)
        return only(_times(found, words, context, day), "time")
    if day is None:
        earlier = scan(normalise(context.unsettled), _RULES, context).values
        day = next((_as_date(value) for value in earlier if isinstance(value, date)), None)
    return _combine(found, words, context, day)


def find_moments(text: str, context: Context) -> list[Moment]:
    words = normalise(text)
    found = scan(words, _RULES, context)
    on = [_as_date(value) for value in found.values if isinstance(value, date)]
    if context.slot.kind == "date":
        return [*on]
    at = _times(found, words, context, None)
    if context.slot.kind == "time":
        return [*at]
    first = (on or [context.now.date()])[:10]
    return [datetime.combine(day, clock, context.now.tzinfo) for day in first for clock in at]


def _from_iso(text: str, context: Context) -> Moment | None:
    """Read what a program or an LLM wrote."""
    if not re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:", text):
        return None
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        if context.slot.kind == "datetime":
            return moment if moment.tzinfo else moment.replace(tzinfo=context.now.tzinfo)
        return moment.date() if context.slot.kind == "date" else moment.time()
    return None


def _is_unclear(found: Found, context: Context) -> bool:
    rest, kind = found.rest, context.slot.kind
    if re.search(_UNREAD, rest) or (kind != "time" and re.search(_UNREAD_IN_DATE, rest)):
        return True
    if kind == "datetime" and _ZONE.search(rest):
        return True
    # In "3 to 5 may" or "3-5 may", the 3 is no time.
    has_bare_number = any(isinstance(value, Clock) and not value.half for value in found.values)
    if kind == "date" and has_bare_number and re.search(rf"{TAKEN} ?(-|to|and|&) ?{TAKEN}", rest):
        return True
    # "After five" is a bound, which only a slot for that bound can hold.
    return any(
        re.search(rf"\b{word}\b", rest) and not re.search(fits, context.about)
        for word, fits in _BOUNDS.items()
    )


def _as_date(value: date) -> date:
    return value.date() if isinstance(value, datetime) else value


def _times(found: Found, words: str, context: Context, day: date | None) -> list[time]:
    return [
        value.time() if isinstance(value, datetime) else times.settle(value, words, context, day)
        for value in dict.fromkeys(found.values)
        if isinstance(value, Clock | datetime)
    ]


def _combine(found: Found, words: str, context: Context, day: date | None) -> datetime:
    """Join a day and a time. A part that is not said comes from the value being corrected."""
    now, old = context.now, context.old
    if len(found.values) == 1 and isinstance(found.values[0], datetime):
        return found.values[0]
    beside = old or (context.sibling("datetime") if context.is_end else None)
    clocks = _times(found, words, context, day or (beside or now).date())
    if not clocks and not (day and old):
        raise InvalidValueError("I need the day and the time together.")
    clock = only(clocks, "time") if clocks else old.time()
    if day:
        # The small hours of "friday night" are on Saturday.
        day += timedelta(bool(clocks) and clock.hour < 5 and "night" in words)
    elif beside:
        day = beside.date() + timedelta(beside is not old and clock <= beside.time())
    elif context.looks_back:
        day = now.date() - timedelta(clock > now.time())
    else:
        day = now.date() + timedelta(clock < now.time())
    return datetime.combine(day, clock, now.tzinfo)
