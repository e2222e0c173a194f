from contextlib import suppress
from datetime import date, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_jsonable_python

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Slot
from kgdst_agent.values import candidates, restore

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

NOWS = st.datetimes(datetime(2000, 1, 1), datetime(2090, 1, 1))
SLOTS = [
    *(Slot("x", kind) for kind in ("text", "boolean", "integer", "number", "email")),
    *(Slot("x", kind) for kind in ("date", "time", "datetime")),
    Slot("minutes", "integer"),
    Slot("x", "enum", members=("a", 2)),
    Slot("x", pattern=r"^[A-Z]\d{2}$"),
]
PIECES = (
    "a the of in and half quarter to past ago next last week hour day year month friday may feb "
    "noon pm oh me my dozen k million 0 1 12 29 31st 0th 99 2027 1e99 1/0 : . , - / $ @ dot ٣ ²"
)
JUMBLES = st.builds(
    str.join, st.sampled_from([" ", " ", ""]), st.lists(st.sampled_from(PIECES.split()), max_size=7)
)


@seeded
@given(JUMBLES | st.text(max_size=30), NOWS)
def test_any_words_give_a_refusal_or_a_value_that_survives_json(read, words, now):
    for slot in SLOTS:
        values = candidates(slot, words, now)
        with suppress(InvalidValueError):
            values.append(read(slot, words, now=now))
        assert [restore(slot, to_jsonable_python(value)) for value in values] == values


@seeded
@given(
    st.dates(date(1900, 1, 1), date(2099, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%A %d %b %Y"]),
    NOWS,
)
def test_a_full_date_reads_back(read, day, form, now):
    assert read("date", day.strftime(form), now=now) == day


@seeded
@given(NOWS, st.integers(1, 364))
def test_a_partial_date_is_the_next_such_day(read, now, ahead):
    day = now.date() + timedelta(ahead)
    assert read("date", f"{day:%B} {day.day}", now=now) == day
    assert read("date", f"{day:%A}", now=now) == now.date() + timedelta((ahead - 1) % 7 + 1)


@seeded
@given(st.times(), st.sampled_from(["%I:%M %p", "%I.%M%p", "%I %M %p", "%H:%M:00"]))
def test_a_full_time_reads_back(read, clock, form):
    assert read("time", clock.strftime(form)) == clock.replace(second=0, microsecond=0)


@seeded
@given(st.integers(-(10**12), 10**12), st.sampled_from(["{}", "{:,}", "about {:,} units."]))
def test_an_integer_reads_back(read, number, form):
    assert read("integer", form.format(number)) == number


@seeded
@given(st.from_regex(r"[A-Z]{2}-[0-9]{4}", fullmatch=True), st.sampled_from(["", " "]))
def test_a_code_reads_back_however_it_is_spaced(read, code, gap):
    words = gap.join(code.replace("-", "").lower())
    assert read(Slot("x", pattern=r"^[A-Z]{2}-\d{4}$"), words) == code
