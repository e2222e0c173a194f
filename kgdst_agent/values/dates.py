"""The forms in which people say a date."""

import re
from collections.abc import Callable
from datetime import date, timedelta

from dateutil.easter import easter
from dateutil.relativedelta import relativedelta
from dateutil.relativedelta import weekday as nth_weekday

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.values import days
from kgdst_agent.values.context import Context
from kgdst_agent.values.numbers import AMOUNT, amount
from kgdst_agent.values.scanning import Rule

Match = re.Match[str]

_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAY_STEMS = "(?:mon|tues?|weds?|wednes|thu|thurs?|fri|sat|satur|sun)"
_WEEKDAY_NAMES = rf"{_WEEKDAY_STEMS}(?:day)?\b"
MONTH_NAMES = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_HOLIDAYS: dict[str, Callable[[int], date]] = {
    "(?:christmas|xmas) eve": lambda year: date(year, 12, 24),
    "(?:christmas|xmas)(?: day)?": lambda year: date(year, 12, 25),
    "boxing day": lambda year: date(year, 12, 26),
    "new years? eve|nye": lambda year: date(year, 12, 31),
    "new years? day|new years": lambda year: date(year, 1, 1),
    "valentines(?: day)?": lambda year: date(year, 2, 14),
    "halloween": lambda year: date(year, 10, 31),
    "good friday": lambda year: easter(year) - timedelta(2),
    "easter saturday": lambda year: easter(year) - timedelta(1),
    "easter monday": lambda year: easter(year) + timedelta(1),
    "easter(?: sunday| day)?": easter,
}
_NEARBY = {
    r"today|2day|tonight|tonite|this (?:morning|afternoon|evening|arvo)": 0,
    r"tomm?orr?ow|tmrw?|tmw|tomoz?|2moro|2mrw?": 1,
    r"yesterday|yday|last night": -1,
}
_STEPS = {"last": -1, "previous": -1, "this": 0, "the": 0, "next": 1}

_WEEKDAY = rf"(?P<weekday>{_WEEKDAY_NAMES})"
_ON_WEEKDAY = rf"(?:(?:this |next |last )?{_WEEKDAY}[.,]? )?(?:the )?"
_MONTH = rf"(?P<month>{MONTH_NAMES})\.?"
_DAY = r"(?<![\d:.])(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = (
    r"(?:(?:,? (?:of |in )?|-(?=\d{4}))"
    r"(?P<year>(?:19|20) ?\d\d|19 oh \d|(?:last|this|next) year|[3-9]\d))?"
)
_SOME_MONTH = rf"(?:{_MONTH}{_YEAR}|(?P<step>last|this|next|the) month)"
_UNIT = r"(?:day|night|week|wk|fortnight|month|mo|year|yr)s?"
_PERIOD = rf"(?:{AMOUNT}|the) {_UNIT}"


def _shifted(form: str, read: Callable[[Match, Context], date]) -> Rule:
    """Let a form take "the day after ...", "a week on ..." or "... week"."""

    def read_shifted(match: Match, context: Context) -> date:
        day = read(match, context)
        if match["ahead"]:
            day += _length(match["ahead"]) * (-1 if match["way"] in ("before", "ago") else 1)
        return day + days.WEEK if match["week"] else day

    way = "(?P<way>after|before|from|on|ago(?= today| yesterday))"
    before = rf"(?:(?P<ahead>{_PERIOD}|day|week) (?:{way} |(?=to)))?"
    return Rule(rf"{before}(?:{form})(?P<week> week| in (?:a|1) week)?", read_shifted)


def _length(period: str) -> relativedelta:
    count, _, unit = period.rpartition(" ")
    size = amount(count) if count not in ("", "the") else 1
    unit = unit.removesuffix("s")
    size *= {"week": 7, "wk": 7, "fortnight": 14, "year": 12, "yr": 12}.get(unit, 1)
    if size != int(size):
        raise InvalidValueError("I need an exact date.")
    return (
        relativedelta(months=int(size))
        if unit in ("month", "mo", "year", "yr")
        else relativedelta(days=int(size))
    )


def _weekday(match: Match) -> int | None:
    return _WEEKDAYS.index(match["weekday"][:3]) if match["weekday"] else None


def _year(text: str, context: Context) -> int:
    this = context.now.year
    if text.endswith("year"):
        return this + _STEPS[text.split()[0]]
    year = int(text.replace("oh", "0").replace(" ", ""))
    latest = this if context.looks_back else this + 20
    return year if year > 99 else latest - (latest - year) % 100


def _yearly(
    make: Callable[[int], date], year: str | None, context: Context, weekday: int | None = None
) -> date:
    if not year:
        return days.in_some_year(make, context, weekday)
    try:
        day = make(_year(year, context))
    except ValueError:
        raise InvalidValueError("There is no such date.") from None
    return days.with_weekday(day, weekday)


def _named_month(match: Match, context: Context) -> date:
    month, day = _MONTHS.index(match["month"][:3]) + 1, int(match["day"])
    return _yearly(lambda year: date(year, month, day), match["year"], context, _weekday(match))


def _numeric(match: Match, context: Context) -> date:
    one, two = int(match["one"]), int(match["two"])
    is_iso = len(match["year"] or "") == 4 and match.start("year") < match.start("one")
    if not is_iso and one != two and max(one, two) <= 12:
        raise InvalidValueError("The day and the month could be either way round. Name the month.")
    month, day = (one, two) if is_iso or one <= 12 else (two, one)
    return _yearly(lambda year: date(year, month, day), match["year"], context, _weekday(match))


def _within_month(match: Match, context: Context) -> date:
    """ "The first friday in june", "the 3rd of next month" or "the end of march"."""
    place, weekday = match["place"], _weekday(match)
    nth = int(place[:-2]) if place[0].isdigit() else -1 if place in ("last", "end") else 1

    def find(first: date) -> date:
        if weekday is None:
            return first + relativedelta(day=31) if nth < 0 else first.replace(day=nth)
        day = first + relativedelta(day=31 if nth < 0 else 1, weekday=nth_weekday(weekday, nth))
        if day.month != first.month:
            raise InvalidValueError("There is no such date.")
        return day

    if match["month"]:
        month = _MONTHS.index(match["month"][:3]) + 1
        return _yearly(lambda year: find(date(year, month, 1)), match["year"], context)
    if match["step"] == "the" and weekday is None and nth > 0:
        return days.in_some_month(nth, context)
    return find(context.now.date() + relativedelta(day=1, months=_STEPS[match["step"]]))


def _in_week(match: Match, context: Context) -> date:
    today = context.now.date()
    step = 2 if "after" in match["step"] else _STEPS[match["step"].split()[0]]
    return today + timedelta((_weekday(match) or 0) - today.weekday(), weeks=step)


def _by_weekday(match: Match, context: Context) -> date:
    today, weekday, which = context.now.date(), _weekday(match) or 0, match["which"] or ""
    if which == "next":
        return today + timedelta(weekday - today.weekday(), weeks=1)
    if which.endswith(("last", "past")) or match["side"] in ("just gone", "last"):
        return days.preceding(weekday, today)
    if which == "following" or match["side"] == "after":
        return days.following(weekday, days.anchor(context))
    if which == "previous" or match["side"] == "before":
        return days.preceding(weekday, days.anchor(context))
    if which.endswith("coming"):
        return days.following(weekday, today)
    if which == "this":
        if weekday == today.weekday():
            return today
        is_past = context.looks_back and weekday < today.weekday()
        return days.preceding(weekday, today) if is_past else days.following(weekday, today)
    return days.on_weekday(weekday, context)


def _counted_weekday(match: Match, context: Context) -> date:
    """ "Two fridays ago" or "three mondays from now"."""
    today, weekday, more = context.now.date(), _weekday(match) or 0, int(match["count"]) - 1
    if match["way"] == "ago":
        return days.preceding(weekday, today) - more * days.WEEK
    return days.following(weekday, today) + more * days.WEEK


def _end_of_year(match: Match, context: Context) -> date:
    return date(_year(match["year"], context), 12, 31)


def _offset(match: Match, context: Context) -> date:
    way = match["way"]
    origin = (
        context.now.date() if way in ("ago", "back", "from now", "time") else days.anchor(context)
    )
    return origin + _length(match["period"]) * (
        -1 if way in ("ago", "back", "earlier", "before") else 1
    )


def _holiday(form: str, make: Callable[[int], date]) -> Rule:
    return _shifted(rf"(?:{form}){_YEAR}", lambda m, context: _yearly(make, m["year"], context))


def _nearby(form: str, step: int) -> Rule:
    return _shifted(f"(?:{form})s?", lambda _, context: context.now.date() + timedelta(step))


_ALONE = r"(?<![\d/.-])"
RULES = [
    Rule(r"(?P<year>(?:19|20)\d\d)(?P<one>\d\d)(?P<two>\d\d)(?P<weekday>)", _numeric),
    Rule(rf"{_DAY}-{_MONTH}-(?P<year>\d\d)(?P<weekday>)(?![:.]\d)", _named_month),
    Rule(rf"{_DAY}(?P<month>{'|'.join(_MONTHS)})(?P<year>\d\d|\d{{4}})(?P<weekday>)", _named_month),
    Rule(
        rf"(?P<count>[1-9]) (?P<weekday>{_WEEKDAY_STEMS}days?) (?P<way>ago|from now)",
        _counted_weekday,
    ),
    Rule(
        r"(?:the )?(?:end|last day) of (?P<year>(?:last|this|next|the) year|(?:19|20)\d\d)",
        _end_of_year,
    ),
    Rule(rf"{_ON_WEEKDAY}(?P<year>\d{{4}})[-/.](?P<one>\d\d?)[-/.](?P<two>\d\d?)", _numeric),
    Rule(
        rf"{_ON_WEEKDAY}{_ALONE}(?P<one>\d\d?)[-/.](?P<two>\d\d?)[-/.](?P<year>\d{{4}}|\d\d)",
        _numeric,
    ),
    Rule(rf"{_ON_WEEKDAY}{_ALONE}(?P<one>\d\d?)/(?P<two>\d\d?)(?P<year>)", _numeric),
    _shifted(rf"{_ON_WEEKDAY}{_DAY}[ -]?(?:of )?{_MONTH}{_YEAR}", _named_month),
    _shifted(rf"{_ON_WEEKDAY}{_MONTH} ?(?:the )?{_DAY}{_YEAR}", _named_month),
    _shifted(
        rf"(?:the )?(?P<place>\d\d?(?:st|nd|rd|th)|last(?! {MONTH_NAMES})|end(?! in)"
        rf"|(?:start|beginning)(?= of))(?: {_WEEKDAY}| day)? (?:of |in )?{_SOME_MONTH}",
        _within_month,
    ),
    *(_holiday(form, make) for form, make in _HOLIDAYS.items()),
    _shifted(
        rf"{_ON_WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th)",
        lambda match, context: days.in_some_month(int(match["day"]), context, _weekday(match)),
    ),
    _shifted(
        rf"{_WEEKDAY},? (?:of )?(?P<step>(?:last|this|next) (?:week|wk)|after next)", _in_week
    ),
    _shifted(rf"(?P<step>last|this|next) (?:week|wk)s?,? (?:on )?{_WEEKDAY}", _in_week),
    _shifted(
        r"(?:the )?(?:(?P<which>(?:this )?(?:coming|past|last)|this|next|following|previous) )?"
        rf"{_WEEKDAY}(?: (?P<side>after|before|just gone|last)(?! \w))?",
        _by_weekday,
    ),
    *(_nearby(form, step) for form, step in _NEARBY.items()),
    Rule(rf"(?:in )?(?P<period>{_PERIOD}) (?P<way>ago|back|from now|time|later|earlier)", _offset),
    Rule(rf"(?P<period>{_PERIOD}) (?P<way>after|before)(?: that)?(?! \w)", _offset),
    Rule(rf"in ((?:{AMOUNT}) {_UNIT})", lambda m, context: context.now.date() + _length(m[1])),
    Rule(r"the (?:next|following) day", lambda _, context: days.anchor(context) + timedelta(1)),
    Rule(r"(?:the )?same day", lambda _, context: days.anchor(context)),
]
