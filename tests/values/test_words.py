"""Text, codes, emails, members and catalogues."""

from datetime import date, datetime, time

import pytest

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Limits, Slot
from kgdst_agent.schema.catalogue import Catalogue
from kgdst_agent.values import candidates, restore

ORDER, ZIP = r"^[A-Z]{2}-\d{4}$", r"^\d{5}$"


@pytest.mark.parametrize(
    ("words", "text"),
    {
        '"Back at 5."': "Back at 5.",
        "\u201cŁódź\u201d": "Łódź",
        "'Luigi's'": "Luigi's",
        " the Red Lion, ": "the Red Lion",
        '"a" or "b"': '"a" or "b"',
        "Acme Inc.": "Acme Inc.",
        42: "42",
    }.items(),
)
def test_text_loses_only_its_wrapping(read, words, text):
    assert read("text", words) == text


@pytest.mark.parametrize(
    ("pattern", "words", "code"),
    [
        (ZIP, "01234", "01234"),
        (ZIP, "My postcode is 01234.", "01234"),
        (ZIP, "#01234", "01234"),
        (ZIP, "oh one two three four", "01234"),
        (ZIP, "zero double seven, one two", "07712"),
        (ORDER, "ab1234", "AB-1234"),
        (ORDER, "it's ab 1234, thanks", "AB-1234"),
        (ORDER, "a b dash twelve thirty four", "AB-1234"),
        (ORDER, "alpha bravo 1 2 3 4", "AB-1234"),
        (ORDER, "m as in mary b 1234", "MB-1234"),
        (r"^[A-Z0-9]{6,12}$", "booking xk42pq", "XK42PQ"),
        (r"^[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}$", "sw1a1aa", "SW1A 1AA"),
        (r"^\(\d{3}\) \d{3}-\d{4}$", "555.010.4477", "(555) 010-4477"),
        (r"^\+\d{8,15}$", "+44 7700 900123", "+447700900123"),
        (r"^[A-Z]{3}$", "to lhr", "LHR"),
        (r"^#[0-9a-f]{6}$", "FF00AA", "#ff00aa"),
    ],
)
def test_codes_are_fitted_to_the_pattern(read, pattern, words, code):
    assert read(Slot("x", pattern=pattern), words) == code


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (ZIP, "1234"),
        (ZIP, "123456"),
        (ZIP, "12345 6"),
        (ZIP, "123.45"),
        (ZIP, "01234 or 56789"),
        (r"^\d+-\d+$", "1234"),
        (r"^[A-Z0-9]{6,8}$", "not sure"),
        (r"^(a|aa)+$", "a" * 70 + "!x"),
        (r"^(\w+\s?)*\d\1$", "word " * 2000),
    ],
)
def test_codes_are_not_guessed(read, pattern, words):
    with pytest.raises(InvalidValueError):
        read(Slot("x", pattern=pattern), words)


@pytest.mark.parametrize(
    "words",
    [
        "sam.lee@example.com",
        "<sam.lee@EXAMPLE.com>.",
        "it's sam.lee@example.com thanks",
        "sam.lee @ example.com",
        "sam dot lee at example dot com",
        "email me at sam dot lee at example dot com",
        "s a m dot lee [at] example [dot] com",
        "sam dot lee@example.com",
    ],
)
def test_emails(read, words):
    assert read("email", words) == "sam.lee@example.com"


@pytest.mark.parametrize(
    "words",
    ["sam dot example", "sam@example", "sam lee at example dot com", "a@example.com b@example.com"],
)
def test_emails_are_not_guessed(read, words):
    with pytest.raises(InvalidValueError):
        read("email", words)


@pytest.mark.parametrize(
    ("members", "given", "member"),
    [
        (("large", "extra_large"), "Extra Large", "extra_large"),
        (("large", "extra_large"), "an extra large please", "extra_large"),
        (("m", "M"), "M", "M"),
        (("1", "2"), 2, "2"),
        ((1, 2), "two", 2),
        ((1.5, 15), "1.5 litres", 1.5),
        (("True", "False"), False, "False"),
        (("yes", "no"), True, "yes"),
        (("C", "C++"), "c++", "C++"),
    ],
)
def test_members(read, members, given, member):
    assert read(Slot("x", "enum", members=members), given) == member


def test_a_member_by_its_label(read):
    assert read(Slot("x", "enum", members=(1, 3), labels=("LOW", "HIGH")), "high") == 3


@pytest.mark.parametrize("given", ["green", "red or blue", "not red"])
def test_a_stranger_is_refused_with_the_members(read, given):
    with pytest.raises(InvalidValueError, match="one of: red, blue"):
        read(Slot("x", "enum", members=("red", "blue")), given)


def test_booleans(read):
    assert [read("boolean", v) for v in (False, True, "No.", "true")] == [False, True, False, True]
    with pytest.raises(InvalidValueError, match="yes or no"):
        read("boolean", "maybe")


SHOP = Slot("x", catalogue=Catalogue(["Café Crème", "The Blue Inn", "Pixel 8 Pro", "Pixel 8 Case"]))


@pytest.mark.parametrize(
    ("words", "entry"),
    {
        "cafe creme": "Café Crème",
        "blue inn": "The Blue Inn",
        "bleu inn": "The Blue Inn",
        "pixel8 pro": "Pixel 8 Pro",
        "pixle 8 pro": "Pixel 8 Pro",
        "pixel case": "Pixel 8 Case",
    }.items(),
)
def test_a_catalogue_snaps(read, words, entry):
    assert read(SHOP, words) == entry


@pytest.mark.parametrize(
    ("words", "reason"),
    {
        "pixel 9 pro": 'Did you mean "Pixel 8 Pro"',
        "pixel 8": '"Pixel 8 Pro" or "Pixel 8 Case"',
        "kettle": "not on the list.$",
    }.items(),
)
def test_a_catalogue_refuses(read, words, reason):
    with pytest.raises(InvalidValueError, match=reason):
        read(SHOP, words)


@pytest.mark.parametrize(
    ("slot", "values"),
    [
        (Slot("x", "date"), [date(2027, 3, 12), date(2027, 5, 3)]),
        (Slot("x", "email"), ["jo@example.org"]),
        (Slot("x", pattern=ORDER), ["AB-1234"]),
        (Slot("x", "enum", members=("cash", "card")), ["card"]),
        (Slot("x", "integer", limits=Limits(minimum=10, maximum=99)), [12]),
        (Slot("x"), []),
    ],
)
def test_candidates(slot, values):
    text = "A dozen on Friday or 3 May, by card, order ab 1234, mail jo@example.org."
    assert candidates(slot, text, datetime(2027, 3, 10)) == values


def test_restore():
    assert restore(Slot("x", "time", is_list=True), ["19:00:00"]) == [time(19)]
    assert restore(Slot("x", "date"), None) is None
    with pytest.raises(InvalidValueError, match="a date"):
        restore(Slot("x", "date"), 0)


def test_a_range_of_times_holds_both_ends():
    found = candidates(Slot("x", "time"), "8:15 to 12:30", datetime(2027, 3, 10))
    assert found == [time(8, 15), time(12, 30)]
