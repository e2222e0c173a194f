import pytest

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Limits, Slot


@pytest.mark.parametrize(
    ("words", "number"),
    {
        "a dozen": 12,
        "half a dozen": 6,
        "two dozen": 24,
        "a couple": 2,
        "a couple hundred": 200,
        "1,200": 1200,
        "1 000": 1000,
        "1,00,000": 100_000,
        "2k": 2000,
        "two grand": 2000,
        "$1.5m": 1_500_000,
        "1.5 million": 1_500_000,
        "half a million": 500_000,
        "a hundred and five": 105,
        "two oh five": 205,
        "nineteen ninety": 1990,
        "third": 3,
        "the 21st floor": 21,
        "twice": 2,
        "two and a half thousand": 2500,
        "a quarter of a million": 250_000,
        "me, my wife": 2,
        "zero": 0,
        "no": 0,
        "none": 0,
        "-4": -4,
        "minus four": -4,
        "just me": 1,
        "just the one": 1,
        "only one": 1,
        "one more": 1,
        "me and my wife": 2,
        "my wife and I": 2,
        "me, Sam and two friends": 4,
        "me plus 3": 4,
        "3 of us including me": 3,
        "four people.": 4,
        "x2": 2,
        "size 42,": 42,
        "a 5-star": 5,
        7: 7,
        8.0: 8,
    }.items(),
)
def test_reads_integers(read, words, number):
    value = read("integer", words)
    assert (value, type(value)) == (number, int)


@pytest.mark.parametrize(
    ("words", "number"),
    {
        "$86.40": 86.4,
        "-$5": -5,
        "twenty dollars": 20,
        "twelve pounds fifty": 12.5,
        "4 dollars and 5 cents": 4.05,
        "50p": 0.5,
        "€1.200,50": 1200.5,
        "2,5": 2.5,
        ".5": 0.5,
        "point five": 0.5,
        "2½": 2.5,
        "3/4": 0.75,
        "three quarters": 0.75,
        "four and a half": 4.5,
        "fourteen point two": 14.2,
        "3e-4": 0.0003,
        "15%": 15,
        "5kg": 5,
        "1.5 lakh": 150_000,
        "a tenner": 10,
        "a baker's dozen": 13,
        "5m": 5,
        "about 20.": 20,
        "$20 an hour": 20,
        "3 times a week": 3,
    }.items(),
)
def test_reads_decimals(read, words, number):
    assert read("number", words) == number


@pytest.mark.parametrize(
    "words",
    [
        *["a few", "a few hundred", "lots", "2 or 3", "2-3", "three, not two", "not 3", "2.5"],
        *["2 adults and 2 kids", "me and the kids", "the second one", "1.2.3", "A12", "5:30"],
        *["one for me and one for my wife", "5'10"],
        *["1/0", "a third", True, float("nan"), [1], "", None, "9" * 600],
    ],
)
def test_refuses(read, words):
    with pytest.raises(InvalidValueError):
        read("integer", words)


def test_a_price_in_pieces_is_ambiguous(read):
    with pytest.raises(InvalidValueError):
        read("number", "two fifty")


@pytest.mark.parametrize(
    ("name", "words", "number"),
    [
        ("duration_min", "an hour and a half", 90),
        ("durationMinutes", "half an hour", 30),
        ("minutes", "1 hour 15 minutes", 75),
        ("minutes", "1h30", 90),
        ("minutes", "2h", 120),
        ("minutes", "45", 45),
        ("nights", "a week", 7),
        ("rooms", "a double room", 1),
        ("min_nights", "3 nights", 3),
        ("term_months", "two years", 24),
        ("age", "5 years", 5),
        ("amount_cents", "$12.50", 1250),
    ],
)
def test_converts_to_the_unit_that_the_slot_names(read, name, words, number):
    assert read(Slot(name, "integer"), words) == number


def test_c_means_cents_only_in_a_price(read):
    assert read(Slot("tip", "number"), "99c") == 0.99
    assert read(Slot("temperature", "number"), "22c") == 22


def test_months_have_no_exact_number_of_days(read):
    with pytest.raises(InvalidValueError, match="in days"):
        read(Slot("days", "integer"), "two months")


def test_more_counts_from_the_old_value(read):
    assert read("integer", "two more", old=4) == 6


@pytest.mark.parametrize(
    ("limits", "good", "bad", "reason"),
    [
        (Limits(maximum=500.0), "500", "900", "It must be at most 500."),
        (Limits(minimum=1), "1", "zero", "It must be at least 1."),
        (Limits(exclusive_minimum=0), "0.1", "0", "It must be more than 0."),
        (Limits(multiple_of=0.1), "0.3", "0.35", "It must be a multiple of 0.1."),
    ],
)
def test_bounds(read, limits, good, bad, reason):
    slot = Slot("x", "number", limits=limits)
    assert read(slot, good) == float(good)
    with pytest.raises(InvalidValueError, match=reason):
        read(slot, bad)
