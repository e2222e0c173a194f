"""The forms in which people say a time, and the choice between morning and evening."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.values.context import Context
from kgdst_agent.values.dates import MONTH_NAMES
from kgdst_agent.values.numbers import AMOUNT, amount
from kgdst_agent.values.scanning import Rule

_PART_OF_DAY = re.compile(
    r"(?<!good )(?<!last )(?<!one )(?<!1 )(?<!per )"
    r"\b(?:to)?(morning|afternoon|evening|night|nite)\b"
)
_MORNING = re.compile(r"\b(alarms?|wake|breakfast|morning)\b")
_EVENING = re.compile(
    r"\b(dinner|table|restaurants?|evening|night|bedtime|movies?|cinema|concerts?|theat(re|er))\b"
)
_DAY_MINUTES = 24 * 60


@dataclass(frozen=True)
class Clock:
    """A time as it was said, which may leave open the half of the day."""

    hour: int
    minutes: int = 0
    """Past the hour; negative for "ten to"."""
    half: str = ""
    """`a`, `p`, `24`, or empty if not said."""
    second: int = 0


def settle(clock: Clock, words: str, context: Context, day: date | None = None) -> time:
    """The time of day that a clock reading means."""
    if clock.half == "24":
        minutes = clock.hour * 60 + clock.minutes
    else:
        morning = clock.hour % 12 * 60 + clock.minutes
        is_pm = clock.half == "p" if clock.half else _is_pm(morning, words, context, day)
        minutes = morning + 720 * is_pm
    return time(*divmod(minutes % _DAY_MINUTES, 60), clock.second)


def _is_pm(morning: int, words: str, context: Context, day: date | None) -> bool:
    """Decide from the wording, then the times beside it, then the subject, then habit."""
    hour = morning // 60
    dates = " ".join(context.known[slot.name].text for slot in context.filled("date"))
    start = _minutes(context.sibling("time", "datetime")) if context.is_end else None
    old = _minutes(context.old)
    if parts := _PART_OF_DAY.findall(words):
        if parts[0] in ("night", "nite"):
            return hour >= 5
        # "Ten to twelve in the morning" counts back from noon.
        return parts[0] != "morning" or morning < 0
    if start is None and old is None:
        # Further off, a part of the day counts only for the hours that it could hold.
        parts = _PART_OF_DAY.findall(f"{context.said} {dates}".casefold())
        if len(set(parts)) == 1 and hour >= 5 and parts[0] != "afternoon":
            return bool(parts[0] != "morning")
    if start is not None and len(context.days) < 2:
        return (morning + 720 - start - 1) % _DAY_MINUTES < (morning - start - 1) % _DAY_MINUTES
    if old is not None and abs(morning + 720 - old) <= 240:
        return True
    if old is not None and abs(morning - old) <= (240 if hour >= 7 else 120):
        return False
    subject = f"{context.about} {context.topic}"
    if _MORNING.search(subject) and hour >= 3:
        return False
    if hour < 8 or (_EVENING.search(subject) and hour < 11):
        return True
    has_passed = day == context.now.date() and morning < context.now.hour * 60 + context.now.minute
    return has_passed and not context.looks_back


def _minutes(value: object) -> int | None:
    return value.hour * 60 + value.minute if isinstance(value, time | datetime) else None


def _clock(match: re.Match[str], _: Context) -> Clock:
    parts = match.groupdict()
    said = parts["hour"]
    hour = {"noon": 12, "midday": 12, "midnight": 0}[said] if said.isalpha() else int(said)
    minutes = int((parts.get("minutes") or "0").replace("oh ", ""))
    second = int(parts.get("second") or 0)
    if lead := parts.get("lead"):
        minutes = {"half": 30, "quarter": 15}.get(lead) or int(lead)
    half = parts.get("half") or ""
    if hour > 24 or minutes > 59 or second > 59 or (half == "a" and hour > 12):
        raise InvalidValueError("There is no such time.")
    if said.isalpha() or hour > 12 or (not half and (said[0] == "0" or parts.get("second"))):
        half = "24"
    is_before = parts.get("way") in ("to", "till", "til", "before")
    return Clock(hour, -minutes if is_before else minutes, half, second)


def _offset(match: re.Match[str], context: Context) -> datetime:
    parts = re.findall(_LENGTH_PART, match["length"])
    minutes = sum(amount(n + part) * (60 if unit[0] == "h" else 1) for n, unit, part in parts)
    way = match.groupdict().get("way")
    shift = timedelta(minutes=float(-minutes if way in ("ago", "earlier") else minutes))
    origin = context.old if way in ("later", "earlier") else context.now
    if isinstance(origin, time):
        origin = datetime.combine(context.now.date(), origin)
    if not isinstance(origin, datetime):
        raise InvalidValueError("I need an exact time.")
    # Python adds on the wall clock, which is wrong across a change to summer time.
    moment = (
        (origin.astimezone(UTC) + shift).astimezone(origin.tzinfo)
        if origin.tzinfo
        else origin + shift
    )
    return moment.replace(second=0, microsecond=0)


_START = r"(?<![\d:./-])(?<![$£€])"
_HOUR = r"(?P<hour>\d\d?)"
_MINUTES = r"(?P<minutes>\d\d|oh \d)"
_HALF = r" ?(?P<half>[ap])(?:\.? ?m\b\.?|(?<=\d[ap]))"
_TAIL = rf"(?: ?o ?clock)?(?:[ -]?ish)?(?:{_HALF})?(?:[ -]?ish)?"
_NOT_A_DATE = rf"(?![./-]\d+[./-]|/|\.\d|,? (?:of )?{MONTH_NAMES})"
_LENGTH_PART = rf"({AMOUNT}) ?(hour|hr|h|min(?:ute)?)s?( and a half)?"
_LENGTH = rf"(?P<length>{_LENGTH_PART}(?: (?:and )?{_LENGTH_PART})?)"

CLEAR_RULES = [
    Rule(rf"(?:in )?{_LENGTH} (?P<way>ago|from now|later|earlier)", _offset),
    Rule(rf"in {_LENGTH}", _offset),
    Rule(
        r"(?<![:.])(?:a )?(?P<lead>half|quarter|[12]?[05]|\d\d?(?= min| past))"
        r"(?: min(?:ute)?s?)?[ -]"
        rf"(?P<way>past|after|to|till?|before)[ -](?P<hour>\d\d?|noon|midday|midnight){_TAIL}"
        rf"(?![:.]\d){_NOT_A_DATE}",
        _clock,
    ),
    Rule(rf"(?P<lead>half) {_HOUR}{_TAIL}", _clock),
    Rule(rf"(?<![\d:.]){_HOUR}[:h]{_MINUTES}(?::(?P<second>\d\d))?{_TAIL}", _clock),
    Rule(r"(?:12 )?(?P<hour>noon|midday|midnight)(?:[ -]?ish)?", _clock),
    Rule(rf"(?<![\d:.]){_HOUR}(?:[. ]?{_MINUTES})?(?= ?o ?clock|[ -]?ish){_TAIL}", _clock),
    # In "may 5 10 am" the 5 is the day, so a spaced "5 10 am" is left until dates are read.
    Rule(
        rf"(?<![\d:.])(?<!\d )(?<!oh )(?P<hour>\d\d??)(?:\.?{_MINUTES})?{_HALF}(?:[ -]?ish)?",
        _clock,
    ),
]
"""Forms that are surely times, and so are read before dates."""

BARE_RULES = [
    Rule(
        r"(?<!from )(?:right )?now", lambda _, context: context.now.replace(second=0, microsecond=0)
    ),
    Rule(rf"{_START}(?P<hour>\d\d??)[. ]?{_MINUTES}(?: ?(?:hours|hrs|h))?{_TAIL}", _clock),
    Rule(rf"{_START}{_HOUR}h?(?![.:/]\d)(?! (?:hours?|hrs?|min|days?|people)){_TAIL}", _clock),
]
"""Forms that are times only if no date has claimed their numbers."""
