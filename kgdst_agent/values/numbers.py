"""Read numbers: "1,200", "a dozen", "2k", "an hour and a half", "me and my wife"."""

import re
from decimal import Decimal

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.values.context import Context
from kgdst_agent.values.scanning import Rule, normalise, only, scan

_DIGITS = (
    r"\d{1,3}(?:,\d{2,3}){0,9},\d{3}(?!\d)(?:\.\d+)?"
    r"|\d{1,3}(?:\.\d{3}){1,9},\d\d?|\d{1,3}(?: 000){1,9}"
    r"|\d+,\d\d?(?![\d,])|(?:\d+ )?\d/\d\d?|\d{1,30}(?:\.\d+)?(?:e-?\d\d?)?|\.\d+"
)
_PARTS = {"half": Decimal("0.5"), "quarter": Decimal("0.25")}
_AND_PART = r" and a (?:half|quarter)"
_COUNTS = {"couple": 2, "pair": 2, "both": 2, "twice": 2, "once": 1, "single": 1, "none": 0}
_COUNTS |= {"thrice": 3, "trio": 3}
_SCALES = {"k": 1000, "grand": 1000, "dozen": 12, "mil": 10**6, "mn": 10**6, "bn": 10**9}
_SCALES |= {"lakhs": 10**5, "lakh": 10**5, "crores": 10**7, "crore": 10**7}
_SCALE = rf"{'|'.join(_SCALES)}|1(?:00|000|000000|000000000)(?!\d)"
_SECONDS = {"sec": 1, "min": 60, "hour": 3600, "hr": 3600, "day": 86_400, "night": 86_400}
_SECONDS |= {"week": 604_800, "wk": 604_800, "fortnight": 1_209_600}
_MONTHS = {"month": 1, "year": 12, "yr": 12}
_UNIT = rf"({'|'.join(_SECONDS | _MONTHS)})(?:ond|ute)?s?"
_CURRENCY = r"dollars?|bucks|pounds?|quid|euros?"
_CENTS = r"cents?|pence|p"
_PRICE = re.compile(rf"\b({_CURRENCY}|cents|usd|price|cost|fee|tip|amount|budget)\b")

AMOUNT = rf"(?:half an?|(?:a )?quarter of an?|(?:a )?couple(?: of)?|an?|{_DIGITS})(?:{_AND_PART})?"
"""The words that may count a unit."""

_DURATION = re.compile(rf"({AMOUNT})[ -]?{_UNIT}({_AND_PART})?\b")
_REWRITES = [
    (r"\b(?:a )?bakers dozen\b", "13"),
    (r"\ba fiver\b", "5 pounds"),
    (r"\ba tenner\b", "10 pounds"),
    (r"(?<=\d) ?h ?(\d\d?)(?: ?m)?\b", r" hours \1 minutes"),
    (r"(?<=\d) ?h\b", " hours"),
    (r"(?<=\d)(?=[a-z])(?!e-?\d)", " "),
    (r"\b(x|usd|eur|gbp|rs)(?=\d)", r"\1 "),
    (r"(?<!\d )\bpoint (?=\d)", "0."),
    (r"\b([13])[ -]quarters?\b(?: of an?\b)?", r"\1/4"),
    (r"\b(?:a|1) (\d) (?:rd|th)\b(?: of\b|$)", r"1/\1"),
    (r"(?<!and a )\bhalf(?: a| 1)? (?=dozen|1000)", "0.5 "),
    (r"(?<!and a )\bquarter(?: of)?(?: a)? (?=1000)", "0.25 "),
    # The unit of a rate, as in "$20 an hour" or "twice a week", is no second number.
    (rf"(\d(?: (?!and)\w+)?|once|twice) an? {_UNIT}\b", r"\1"),
]
_VAGUE = re.compile(r"\b(few|several|some|many|lots|dozens|hundreds|thousands|not)\b|\d")
_SELF = re.compile(r"\b(me|myself|i|my own|alone|solo)\b")
_COMPANION = re.compile(
    r"\b(?:(?:my|our|the|his|her|an?) )?(\d+)\b|\b(?:my|our|the|his|her|an?) (\w+)"
)
_GROUP = re.compile(r"\w+[^s]s|children|family|team|people|group|crew|class|staff|whole|rest|few")


def amount(text: str) -> Decimal:
    """The value of words that match `AMOUNT`."""
    text, _, part = text.partition(" and a ")
    extra = _PARTS.get(part, Decimal(0))
    if words := [v for word, v in (_PARTS | _COUNTS).items() if word in text]:
        return Decimal(words[0]) + extra
    if text in ("a", "an"):
        return 1 + extra
    if fraction := re.fullmatch(r"(?:(\d+) )?(\d)/(\d+)", text):
        return int(fraction[1] or 0) + Decimal(fraction[2]) / Decimal(fraction[3])
    if re.search(r",\d\d?$", text):
        text = text.replace(".", "").replace(",", ".")
    return Decimal(re.sub("[, ]", "", text)) + extra


def read_number(text: str, context: Context) -> int | float:
    words = normalise(text)
    if _PRICE.search(context.about):  # Elsewhere "22c" is a temperature, and "2c" may be cups.
        words = re.sub(r"(?<=\d\d) ?c\b|(?<=\d) ?¢", " cents", words)
    value = _headcount(words)
    if value is None and not re.search(r"\d", text):
        value = _spoken(words, context)
    if value is None:
        found = scan(_tidy(words), _RULES, context)
        if found.errors:
            raise found.errors[0]
        is_sum = len(found.values) > 1 and re.search(r"\b(and|plus|x|by)\b|\+", found.rest)
        value = only([] if is_sum or _VAGUE.search(found.rest) else found.values, "number")
    if (change := re.search(r"\b(more|fewer|less)\b(?! than)", words)) and context.old is not None:
        value = Decimal(str(context.old)) + (value if change[1] == "more" else -value)
    return _typed(value, context)


def find_numbers(text: str, context: Context) -> list[int | float]:
    values = scan(_tidy(normalise(text)), _RULES, context).values
    return [_typed(v, context) for v in values if context.slot.kind != "integer" or v == int(v)]


def _typed(value: Decimal, context: Context) -> int | float:
    if context.slot.kind != "integer":
        return float(value)
    if value != int(value):
        raise InvalidValueError("It must be a whole number.")
    return int(value)


def _tidy(words: str) -> str:
    for form, plain in _REWRITES:
        words = re.sub(form, plain, words)
    return words


def _headcount(words: str) -> Decimal | None:
    """Count the speaker and those named with them."""
    if re.fullmatch(
        r"\W*(?:(?:just|only|its|by|on|all) )*(?:me|myself|my own|alone|solo)(?: only)?\W*", words
    ):
        return Decimal(1)
    if not _SELF.search(words) or not re.search(r"\b(and|plus)\b|[+&]|, my", words):
        return None
    if re.search(r"\b(of us|in all|total|including|or|not|\d for)\b", words):
        return None
    count = 1
    for part in re.split(r"\band\b|\bplus\b|[,+&]", _SELF.sub(",", words)):
        others = _COMPANION.findall(part)
        if any(_GROUP.fullmatch(noun) for _, noun in others) or (not others and _is_group(part)):
            raise InvalidValueError("I need an exact number.")
        count += sum(int(number or 1) for number, _ in others) if others else bool(_named(part))
    return Decimal(count)


def _named(part: str) -> list[str]:
    return [word for word in re.findall(r"\w+", part) if word not in ("just", "only", "its", "for")]


def _is_group(part: str) -> bool:
    names = _named(part)
    return len(names) > 1 or any(map(_GROUP.fullmatch, names))


def _spoken(words: str, context: Context) -> Decimal | None:
    """Read "no", "a room" for `rooms`, and numbers said in pieces, such as "two oh five"."""
    if re.fullmatch(r"\W*(no|nil|nothing|nobody|no 1|no [a-z]+s)\W*", words):
        return Decimal(0)
    one = re.fullmatch(r"\W*(?:just )?an? (?:\w+ ){0,2}(\w+)\W*", words)
    if one and f"{one[1]}s" in context.name.split() and not re.search(r"\d|half|quarter", words):
        return Decimal(1)
    pieces = re.fullmatch(r"\W*(\d\d? \d\d|\d\d? oh \d|\d(?: (?:\d|oh)){2,})\W*", words)
    # For a price, "two fifty" may be 250 or 2.50.
    if pieces and context.slot.kind == "integer":
        return Decimal(pieces[1].replace("oh", "0").replace(" ", ""))
    return None


def _duration(match: re.Match[str], context: Context) -> Decimal:
    """A length of time, in the unit that the slot's name or description gives."""
    parts = [(amount(n + part), unit) for n, unit, part in _DURATION.findall(match[0])]
    units = re.findall(rf"(?<!per )(?<!a )\b{_UNIT}\b", context.about)
    # `min_stay` is a minimum, while `duration_min` is in minutes.
    units = units[1:] if context.name.startswith("min ") else units
    if not units and len(parts) == 1 and re.match(r"\d", match[0]):
        return parts[0][0]
    for sizes in (_SECONDS, _MONTHS):
        if units and units[0] in sizes and all(unit in sizes for _, unit in parts):
            return sum((count * sizes[unit] for count, unit in parts), Decimal(0)) / sizes[units[0]]
    raise InvalidValueError(f"I need it in {units[0]}s." if units else "I need an exact number.")


def _money(match: re.Match[str], context: Context) -> Decimal:
    cents = amount(match["whole"] or "0") * 100 + int(match["cents"])
    return cents if re.search(r"\b(cents|pence)\b", context.about) else cents / 100


def _quantity(match: re.Match[str], context: Context) -> Decimal:
    value = amount(match["count"] or "1")
    for scale in match["scales"].split():
        value *= _SCALES.get(scale) or int(scale)
    if match["currency"] and match["million"]:
        value *= 10**6
    is_money = match["currency"] or re.match(
        rf" (?:{_CURRENCY})\b", match.string[match.end() :][:12]
    )
    if is_money and re.search(r"\b(cents|pence)\b", context.about):
        value *= 100
    if match["percent"] and context.slot.limits.maximum == 1:
        value /= 100
    return -value if match["sign"] else value


_SIGN = r"(?P<sign>(?<![\w.] )-|(?<=[a-z] )-(?=\S)|minus |negative )?(?P<currency>[$£€¥₹] ?)?"
_SUFFIX = r"(?P<million> m\b)?(?P<percent> ?%| percent)?"
_RULES = [
    Rule(rf"{_DURATION.pattern}(?:,? (?:and )?{_DURATION.pattern})*", _duration),
    Rule(
        rf"(?P<whole>{_DIGITS}) (?:{_CURRENCY}) (?:and )?(?P<cents>\d\d?)(?: (?:{_CENTS}))?", _money
    ),
    Rule(rf"(?P<whole>)(?<![.,])(?P<cents>\d\d?) (?:{_CENTS})", _money),
    Rule(
        rf"{_SIGN}(?:(?P<count>{AMOUNT}) |(?=dozen))"
        rf"(?P<scales>(?:{_SCALE})(?: (?:{_SCALE}))?){_SUFFIX}",
        _quantity,
    ),
    Rule(
        rf"{_SIGN}(?P<count>(?:{_DIGITS})(?:{_AND_PART})?)"
        rf"(?: (?:st|nd|rd|th))?(?P<scales>){_SUFFIX}",
        _quantity,
    ),
    Rule("|".join([*_COUNTS, *_PARTS]), lambda match, _: amount(match[0])),
]
