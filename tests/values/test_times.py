"""Unless a test says otherwise, it is Wednesday 10 March 2027 at 14:00."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import pytest

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Slot


@pytest.mark.parametrize(
    ("words", "clock"),
    {
        "half past six": "18:30",
        "half ten": "10:30",
        "quarter to 8": "19:45",
        "quarter to 8 in the morning": "07:45",
        "a quarter past nine": "09:15",
        "twenty-five to 7 p.m.": "18:35",
        "ten to twelve": "11:50",
        "10 to 12 in the morning": "11:50",
        "ten to one": "12:50",
        "ten to midnight": "23:50",
        "ten past 12 am": "00:10",
        "noon": "12:00",
        "12 noon": "12:00",
        "12": "12:00",
        "12am": "00:00",
        "12:30pm": "12:30",
        "midnight": "00:00",
        "12 at night": "00:00",
        "7ish": "19:00",
        "7:30-ish": "19:30",
        "9": "09:00",
        "3 o'clock": "15:00",
        "eight forty five": "08:45",
        "four thirty pm": "16:30",
        "six oh five am": "06:05",
        "730pm": "19:30",
        "seven-thirty": "19:30",
        "6 or so": "18:00",
        "6.45am": "06:45",
        "7 P.M.": "19:00",
        "7p": "19:00",
        "06:30": "06:30",
        "0630": "06:30",
        "18h30": "18:30",
        "fourteen hundred": "14:00",
        "07:00:15": "07:00:15",
        "ten at night": "22:00",
        "2 at night": "02:00",
        "8 in the eve": "20:00",
        "nine thirtyish": "09:30",
        "mid-day": "12:00",
        "8 tonight": "20:00",
        "in half an hour": "14:30",
        "in an hour and a half": "15:30",
        "20 minutes ago": "13:40",
        "at around 5pm,": "17:00",
        "the 7pm one": "19:00",
        "friday the 12th at 9": "09:00",
    }.items(),
)
def test_reads(read, words, clock):
    assert read("time", words) == time.fromisoformat(clock)


@pytest.mark.parametrize(
    "words",
    [
        *["as early as you can", "morning", "lunchtime", "25:00", "7:75", "13am", "99"],
        *["5 or 6", "9 to 5", "9-10", "between 2 and 4", "after 5", "2 hours", "the first one"],
    ],
)
def test_refuses(read, words):
    with pytest.raises(InvalidValueError):
        read("time", words)


@pytest.mark.parametrize(
    ("old", "words", "clock"),
    [("19:00", "8", "20:00"), ("06:00", "half six", "06:30"), ("09:00", "4", "16:00")],
)
def test_a_bare_hour_stays_near_the_old_time(read, old, words, clock):
    assert read("time", words, old=old) == time.fromisoformat(clock)


def test_a_bare_hour_follows_the_start(read):
    end, start = Slot("end_time", "time"), Slot("start_time", "time")
    assert read(end, "10", beside=[(start, time(19))]) == time(22)
    assert read(end, "7", beside=[(start, time(5))]) == time(7)


def test_a_bare_hour_takes_hints(read):
    assert read("time", "6", service="set_alarm") == time(6)
    assert read("time", "8", old="09:00", said="no, 8 in the evening") == time(20)
    assert read("time", "8", service="book_table") == time(20)
    assert read("time", "7", said="tomorrow morning at 7") == time(7)
    assert read("time", "3", said="Good morning! 3 please") == time(15)
    assert read("time", "3", said="one night, arriving at 3") == time(15)
    assert read("time", "9", beside=[(Slot("day", "date"), date(2027, 3, 10))]) == time(21)


@pytest.mark.parametrize(
    ("old", "words", "moment"),
    [
        (None, "next fri at half past six", "2027-03-19T18:30"),
        (None, "9am on dec 25", "2027-12-25T09:00"),
        (None, "tomorrow 10", "2027-03-11T10:00"),
        (None, "tonight at 8", "2027-03-10T20:00"),
        (None, "tonight at midnight", "2027-03-11T00:00"),
        (None, "5pm", "2027-03-10T17:00"),
        (None, "9am", "2027-03-11T09:00"),
        (None, "in 2 hours", "2027-03-10T16:00"),
        (None, "2027-05-01T07:00", "2027-05-01T07:00"),
        (None, datetime(2027, 5, 1, 7), "2027-05-01T07:00"),
        ("2027-03-12T19:00", "8", "2027-03-12T20:00"),
        ("2027-03-12T19:00", "saturday", "2027-03-13T19:00"),
        ("2027-03-12T19:00", "an hour later", "2027-03-12T20:00"),
    ],
)
def test_reads_a_day_and_time(read, old, words, moment):
    assert read("datetime", words, old=old) == datetime.fromisoformat(moment)


@pytest.mark.parametrize("words", ["friday", "tomorrow 3pm EST"])
def test_a_day_and_time_is_not_guessed(read, words):
    with pytest.raises(InvalidValueError):
        read("datetime", words)


def test_times_cross_the_change_to_summer_time(read):
    now = datetime(2027, 3, 28, 0, 30, tzinfo=ZoneInfo("Europe/London"))
    assert read("datetime", "in an hour", now=now).isoformat() == "2027-03-28T02:30:00+01:00"
    assert read("datetime", "noon", now=now).isoformat() == "2027-03-28T12:00:00+01:00"
