"""Unless a test says otherwise, it is Wednesday 10 March 2027 at 14:00."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.state import Mention
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Service, Slot
from kgdst_agent.values import Resolver


@pytest.mark.parametrize(
    ("words", "day"),
    {
        "today": "2027-03-10",
        "tmrw": "2027-03-11",
        "tomorrow's": "2027-03-11",
        "Friday's": "2027-03-12",
        "yesterday": "2027-03-09",
        "the day after tomorrow": "2027-03-12",
        "day before yesterday": "2027-03-08",
        "friday": "2027-03-12",
        "Wednesday": "2027-03-17",
        "this Wednesday": "2027-03-10",
        "this Thursday": "2027-03-11",
        "this coming monday": "2027-03-15",
        "next fri": "2027-03-19",
        "next Monday": "2027-03-15",
        "Friday next week": "2027-03-19",
        "next week on Tuesday": "2027-03-16",
        "the monday after next": "2027-03-22",
        "last friday": "2027-03-05",
        "a week on thursday": "2027-03-18",
        "a week from today": "2027-03-17",
        "a fortnight today": "2027-03-24",
        "sat week": "2027-03-20",
        "the 12th": "2027-03-12",
        "the 2nd": "2027-04-02",
        "the twenty-first": "2027-03-21",
        "Friday the 2nd": "2027-04-02",
        "fri 12": "2027-03-12",
        "dec 25": "2027-12-25",
        "Dec. 25th, 2028": "2028-12-25",
        "25dec": "2027-12-25",
        "25-Dec-2027": "2027-12-25",
        "3 March": "2028-03-03",
        "feb 29": "2028-02-29",
        "Friday, March 19": "2027-03-19",
        "june the fifth nineteen ninety": "1990-06-05",
        "14 oct last year": "2026-10-14",
        "the first of next month": "2027-04-01",
        "the 15th of this month": "2027-03-15",
        "last Friday in May": "2027-05-28",
        "end of the month": "2027-03-31",
        "christmas eve": "2027-12-24",
        "two days before christmas": "2027-12-23",
        "good friday": "2027-03-26",
        "in two weeks": "2027-03-24",
        "in a couple of days": "2027-03-12",
        "in 3 days' time": "2027-03-13",
        "in a month": "2027-04-10",
        "30 days from now": "2027-04-09",
        "six months ago": "2026-09-10",
        "2027-04-05": "2027-04-05",
        "2027-04-05T10:00:00": "2027-04-05",
        "17/08/1994": "1994-08-17",
        "10/14": "2027-10-14",
        "now": "2027-03-10",
        "on Friday, please!": "2027-03-12",
        "tomorrow at 5pm": "2027-03-11",
        "tomorrow, 5pm": "2027-03-11",
        "may 5 10 am": "2027-05-05",
        "may 5 at 10": "2027-05-05",
        "tomorrow (Thursday)": "2027-03-11",
        "Saturday morning": "2027-03-13",
        "nxt fri": "2027-03-19",
        "friday last": "2027-03-05",
        "two fridays from now": "2027-03-19",
        "2 fridays ago": "2027-02-26",
        "a week ago today": "2027-03-03",
        "in 3 mos": "2027-06-10",
        "the start of next month": "2027-04-01",
        "the end of last year": "2026-12-31",
        "20270312": "2027-03-12",
        "12MAR27": "2027-03-12",
        "12-Mar-28": "2028-03-12",
    }.items(),
)
def test_reads(read, words, day):
    assert read("date", words) == date.fromisoformat(day)


@pytest.mark.parametrize(
    ("words", "reason"),
    {
        "soon": "exact date",
        "last june": "exact date",
        "start in june": "exact date",
        "end in june": "exact date",
        "a while from now": "exact date",
        "next week": "exact date",
        "this weekend": "exact date",
        "april": "exact date",
        "march 2018": "exact date",
        "in a few days": "exact date",
        "after easter": "exact date",
        "not friday": "exact date",
        "every monday": "exact date",
        "the second one": "exact date",
        "the first week of june": "exact date",
        "a friday in june": "exact date",
        "3-5 may": "date",
        "3 to 5 may": "date",
        "may 3 to 5": "date",
        "may 3-5": "date",
        "monday or tuesday": "date",
        "monday, tuesday": "more than one",
        "3/4": "either way round",
        "feb 30": "no such date",
        "the 45th": "no such date",
        "fifth monday in april 2027": "no such date",
        "Monday 12 March": "is a Friday",
        "sat 9th": "is a Friday",
        "in 99999999 years": "out of range",
    }.items(),
)
def test_refuses(read, words, reason):
    with pytest.raises(InvalidValueError, match=reason):
        read("date", words)


@pytest.mark.parametrize(
    ("slot", "service"),
    [
        (Slot("receiptDate", "date"), "task"),
        (Slot("paid_on", "date"), "task"),
        (Slot("when", "date", "When the damage happened"), "task"),
        (Slot("date", "date"), "report_incident"),
    ],
)
def test_some_slots_look_back(read, slot, service):
    days = [read(slot, words, service=service) for words in ("monday", "the 12th", "dec 25")]
    assert days == [date(2027, 3, 8), date(2027, 2, 12), date(2026, 12, 25)]


def test_a_day_soon_to_come_needs_its_year_unless_the_slot_is_marked_as_past(read):
    with pytest.raises(InvalidValueError, match="2026 or in 2027"):
        read(Slot("paid_on", "date"), "march 22")
    assert read(Slot("paid_on", "date"), "march 22 last year") == date(2026, 3, 22)
    assert read(Slot("day", "date", tense="past"), "march 22") == date(2026, 3, 22)
    assert read(Slot("paid_on", "date", tense="future"), "march 22") == date(2027, 3, 22)


@pytest.mark.parametrize(("tense", "words"), [("future", "yesterday"), ("past", "tomorrow")])
def test_a_tense_refuses_the_other_side_of_today(read, tense, words):
    slot = Slot("when", "datetime", tense=tense)
    assert read(slot, "today at 9am").day == 10
    with pytest.raises(InvalidValueError, match="That day has"):
        read(slot, f"{words} at 9am")


def test_a_deadline_looks_ahead_in_any_service(read):
    assert read(Slot("due", "date"), "monday", service="file_expense") == date(2027, 3, 15)


def test_a_short_year_of_birth_is_past(read):
    assert read(Slot("dob", "date"), "17/08/45") == date(1945, 8, 17)


@pytest.mark.parametrize(
    ("old", "words", "day"),
    [
        ("2027-06-05", "the 12th", "2027-06-12"),
        ("2027-06-05", "the 25th", "2027-06-25"),
        ("2027-05-30", "the 2nd", "2027-06-02"),
        ("2027-03-28", "the 8th", "2027-04-08"),
        ("2027-06-05", "sunday", "2027-06-06"),
        ("2027-03-16", "friday", "2027-03-12"),
        ("2027-03-19", "friday", "2027-03-19"),
        ("2027-03-09", "monday", "2027-03-08"),
        ("1971-01-05", "6 jan", "1971-01-06"),
        ("2027-06-05", "a week later", "2027-06-12"),
        ("2027-06-05", "the day before", "2027-06-04"),
    ],
)
def test_a_correction_stays_near_the_old_date(read, old, words, day):
    assert read("date", words, old=old) == date.fromisoformat(day)


@pytest.mark.parametrize(
    ("words", "day"),
    {
        "the 2nd": "2027-07-02",
        "the 30th": "2027-06-30",
        "sunday": "2027-07-04",
        "the following monday": "2027-07-05",
        "the next day": "2027-06-29",
        "3 nights later": "2027-07-01",
        "may 1": "2028-05-01",
    }.items(),
)
def test_an_end_follows_its_start(read, words, day):
    beside = [(Slot("check_in", "date"), date(2027, 6, 28))]
    assert read(Slot("check_out", "date"), words, beside=beside) == date.fromisoformat(day)


def test_a_bound_fits_only_a_slot_for_that_bound(read):
    assert read(Slot("deadline", "date"), "before friday") == date(2027, 3, 12)


def test_tomorrow_is_in_the_zone_of_now(read):
    now = datetime(2027, 3, 10, 23, 30, tzinfo=ZoneInfo("America/Los_Angeles"))
    assert read("date", "tomorrow", now=now) == date(2027, 3, 11)


def test_a_carried_date_keeps_its_meaning_but_fresh_words_do_not(read):
    mentions = [Mention(service="hotel", slot="night", text="tomorrow", value="2027-03-05")]
    assert read("date", "tomorrow", mentions=mentions, said="the same day") == date(2027, 3, 5)
    assert read("date", "tomorrow", mentions=mentions, said="Tomorrow") == date(2027, 3, 11)


@pytest.mark.parametrize(("act", "day"), [("confirm", 5), ("offer", 11)])
def test_a_read_back_keeps_its_meaning_but_a_new_offer_does_not(act, day):
    slot = Slot("night", "date")
    mentions = [Mention(service="hotel", slot="night", text="tomorrow", value="2027-03-05")]
    resolver, hotel = Resolver(datetime(2027, 3, 10), mentions), Service("hotel", "", {}, {})
    said = Act(act=act, value="tomorrow", role="assistant")
    assert resolver.resolve(hotel, slot, said, {}).value == date(2027, 3, day)
