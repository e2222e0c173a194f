"""Choose the day that a partial date means: "friday", "the 12th", "dec 25"."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import TypeVar

from dateutil.relativedelta import relativedelta

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.values.context import Context

T = TypeVar("T")

WEEK = timedelta(weeks=1)
SOON = timedelta(days=31)
YEAR = timedelta(days=366)


def anchor(context: Context) -> date:
    """The day that "the day after" or "a week later" counts from."""
    start, old = _start(context), _day(context.old)
    if day := old or start or _day(context.sibling("date", "datetime")):
        return day
    raise InvalidValueError("I need an exact date.")


def on_weekday(weekday: int, context: Context) -> date:
    today = context.now.date()
    near, start = _near(context), _start(context)
    if near and (near == _day(context.old) and near.weekday() == weekday):
        return near
    # Within a week of today, people count weekdays from today.
    if near and abs(near - today) > WEEK and not (start and near - start <= WEEK):
        return near + timedelta((weekday - near.weekday() + 3) % 7 - 3)
    if start:
        return following(weekday, start)
    return preceding(weekday, today) if _looks_back(context) else following(weekday, today)


def following(weekday: int, day: date) -> date:
    return day + timedelta((weekday - day.weekday() - 1) % 7 + 1)


def preceding(weekday: int, day: date) -> date:
    return day - timedelta((day.weekday() - weekday - 1) % 7 + 1)


def in_some_month(day: int, context: Context, weekday: int | None = None) -> date:
    """A day of the month. Beside another date, it stays in that month or just over its edge."""
    near = _near(context)
    middle = near or _start(context) or context.now.date()
    months = (middle + relativedelta(months=step) for step in range(-2, 3))
    options = _existing(lambda month: month.replace(day=day), months)

    def distance(option: date, near: date) -> timedelta:
        gap = abs(option - near)
        return gap if gap <= WEEK or option.month == near.month else gap + YEAR

    return _choose(options, context, weekday, distance)


def in_some_year(make: Callable[[int], date], context: Context, weekday: int | None = None) -> date:
    """A day that comes once a year, given the function that finds it in a year."""
    year = (_near(context) or _start(context) or context.now.date()).year
    options = _existing(make, range(year - 1, year + 2))
    if len(options) < 3:
        options = _existing(make, range(year - 4, year + 5))  # 29 February
    day = _choose(options, context, weekday, lambda option, near: abs(option - near))
    # Wording only hints at the past. Nearly a year back is no likelier than next week.
    today, is_hinted = context.now.date(), context.looks_back and not context.slot.tense
    is_soon = any(today < option <= today + SOON for option in options)
    if is_hinted and is_soon and day < today and weekday is None and not context.old:
        raise InvalidValueError(f"That could be in {day.year} or in {day.year + 1}. Name the year.")
    return day


def with_weekday(day: date, weekday: int | None) -> date:
    if weekday not in (None, day.weekday()):
        raise InvalidValueError(f"{day.day} {day:%B %Y} is a {day:%A}.")
    return day


def _choose(
    options: list[date],
    context: Context,
    weekday: int | None,
    distance: Callable[[date, date], timedelta],
) -> date:
    today, near, start = context.now.date(), _near(context), _start(context)
    looks_back = _looks_back(context)

    def rank(option: date) -> tuple[bool, timedelta]:
        is_wrong_side = (
            option < start if start else (option > today if looks_back else option < today)
        )
        return is_wrong_side, distance(option, near) if near else abs(option - (start or today))

    if not options:
        raise InvalidValueError("There is no such date.")
    ranked = sorted(options, key=rank)
    # A weekday may point a little way off, but a match a year away is more likely a slip.
    close = (
        o for o in ranked if abs(o - (near or start or today)).days <= (14 if rank(o)[0] else 62)
    )
    fitting = (option for option in (ranked[0], *close) if option.weekday() == weekday)
    return with_weekday(next(fitting, ranked[0]), weekday)


def _existing(make: Callable[[T], date], keys: Iterable[T]) -> list[date]:
    days = []
    for key in keys:
        with suppress(ValueError):
            days.append(make(key))
    return days


def _looks_back(context: Context) -> bool:
    old = _day(context.old)
    return old < context.now.date() or context.looks_back if old else context.looks_back


def _start(context: Context) -> date | None:
    """The start of the period that the slot ends."""
    start = _day(context.sibling("date", "datetime")) if context.is_end else None
    return start if start and start > context.now.date() - YEAR else None


def _near(context: Context) -> date | None:
    """The date under discussion: the old value, or an upcoming sibling that starts no period."""
    if context.old or context.is_end or context.looks_back:
        return _day(context.old)
    sibling = _day(context.sibling("date", "datetime"))
    return sibling if sibling and timedelta(0) <= sibling - context.now.date() < YEAR else None


def _day(value: object) -> date | None:
    if isinstance(value, datetime):
        return value.date()
    return value if isinstance(value, date) else None
