"""The items of a call's result: their names, which one is meant, and what they can fill."""

import re
from typing import Any

from kgdst_agent.agent.conversation import Results
from kgdst_agent.agent.phrases import LONGEST, Phrases, has, plain, without
from kgdst_agent.prompts.wording import words
from kgdst_agent.schema import Slot
from kgdst_agent.values.members import PLACES

Item = dict[str, Any]

ITEMS_KEPT = 200

_PRICE, _WHEN = "price cost fare fee rate total amount", "time departure departs start starts date"
_MEASURES = {
    "cheaper|cheapest|less expensive|least expensive": (_PRICE, -1),
    "dearer|dearest|more expensive|most expensive": (_PRICE, 1),
    "earlier|earliest|sooner|soonest": (_WHEN, -1),
    "later|latest": (_WHEN, 1),
    "closer|closest|nearer|nearest": ("distance", -1),
    "shorter|shortest|quicker|quickest|faster|fastest": ("duration minutes hours", -1),
    "bigger|biggest|larger|largest": ("size capacity seats area", 1),
    "(better|best|higher|highest|top) rated|better|best": ("rating stars score", 1),
}
_NUMBERS = {"1": 0, "one": 0, "2": 1, "two": 1, "3": 2, "three": 2}
_ORDINAL = re.compile(
    rf"\b(?:the )?({'|'.join(PLACES)}) (?:one|option)\b"
    rf"|\b(?:option|number) ({'|'.join(_NUMBERS)})\b",
    re.IGNORECASE,
)
_TAKING = (
    "ill (take|have)|i will take|id like|i want|(lets )?go (with|for)|(can|could) i (have|get)"
    "|give me|book|(how|what) about|the|\\?"
)
_ANY = (
    "is there|do you have|have you got|got|show me|any(thing)?|something|a bit|ones?|options?"
    "|an?|which is|whats|what is"
)


def to_items(result: Any) -> list[Item] | None:
    """The rows of a result that is a list, or an object around one list of objects."""
    if isinstance(result, dict) and len(result) == 1:
        (result,) = result.values()
    if not isinstance(result, list):
        return None
    return [item if isinstance(item, dict) else {"name": item} for item in result[:ITEMS_KEPT]]


def title_field(item: Item) -> str | None:
    named = (name for name in item if words(name).rpartition(" ")[2] in ("name", "title"))
    texts = (name for name, value in item.items() if isinstance(value, str))
    return next(named, None) or next(texts, None) or next(iter(item), None)


def title(item: Item) -> str:
    return str(item.get(title_field(item) or "", ""))


def pointed_at(
    results: Results, text: str, phrases: Phrases, is_choosing: bool
) -> tuple[int | None, str, bool]:
    """Find the item that a message means.

    Also return the message with "the second one" spelled out for the model, and whether it does no
    more than point at an item or ask for a better one.
    """
    padding = f"{_TAKING}|{phrases.yes}|{phrases.filler}"
    core = without(padding, plain(text)) if len(text) <= LONGEST else "?"
    if measure(results, text):
        things = [f"{re.escape(noun)}s?" for noun in _nouns(results)]
        return None, text, not without("|".join([*_MEASURES, *things, _ANY, phrases.no]), core)
    if re.search(r"\b(not|dont|except|other than|but)\b", plain(text)) or not results.shown:
        return None, text, False
    match = _ORDINAL.search(text)
    word = (match[1] or match[2]).lower() if match else core if is_choosing else ""
    place = (PLACES | _NUMBERS).get(word)
    if place is not None and place < len(results.shown):
        index = results.shown[place]
        spelled = text.replace(match[0], title(results.items[index])) if match else text
        return index, spelled, not match or not _ORDINAL.sub("", core).strip()
    named = [index for index in results.seen if has(title(results.items[index]), text)]
    titles = [plain(title(results.items[index])) for index in named]
    # Of "Inn" and "Blue Inn" the longer is meant; two different names point at neither.
    longest = max(titles, key=len, default="")
    if titles.count(longest) != 1 or not all(has(other, longest) for other in titles):
        return None, text, False
    is_bare = core == without(padding, longest)
    if not is_choosing and not any(map(str.isalpha, longest)):
        return None, text, False
    return named[titles.index(longest)], text, is_bare and is_choosing


def measure(results: Results, text: str) -> tuple[str, int, str] | None:
    """The field that "cheaper" or "the latest" compares, which way is better, and the word used."""
    for pattern, (names, sign) in _MEASURES.items():
        if match := re.search(rf"\b({pattern})\b", plain(text)):
            for wanted in names.split():
                for name in results.items[0]:
                    if wanted in words(name).split():
                        return name, sign, match[0]
    return None


def size(value: Any) -> tuple[float, ...]:
    """A sort key for a number, a price such as "$1,200", a clock time or an ISO date."""
    if isinstance(value, int | float):
        return (value,)
    text = str(value).lower().replace(",", "")
    parts = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]
    if half := re.fullmatch(r"[\d:]+ ?([ap])m", text):
        parts[:1] = [hour % 12 + 12 * (half[1] == "p") for hour in parts[:1]]
    return tuple(parts)


def asked_about(item: Item, text: str) -> list[str]:
    """The fields that a question names."""
    said = {word.removesuffix("s") for word in plain(text).split()}
    if has("how much", text) or said & {"price", "cost"}:
        said |= set(_PRICE.split())
    units = {"number", "per", "night", "of", "is", "ha"}
    return [
        name
        for name, value in item.items()
        if name != title_field(item) and value is not None
        if (needed := {word.removesuffix("s") for word in words(name).split()} - units)
        if needed <= said
    ]


def filling(results: Results, index: int, slot: Slot) -> Any:
    """What an item holds for a slot: `hotel` or `hotel_id` come from a `find_hotels` item."""
    item, wanted = results.items[index], words(slot.name)
    nouns = _nouns(results)
    for name, value in item.items():
        # A bare "name" is as likely to be the guest's as the hotel's.
        is_same = words(name) == wanted and (
            wanted not in ("name", "title") or any(has(noun, slot.description) for noun in nouns)
        )
        if is_same or any(wanted == f"{noun} {words(name)}" for noun in nouns):
            return value
    return title(item) if wanted in nouns else None


def _nouns(results: Results) -> set[str]:
    return {word.removesuffix("s") for word in words(results.call.name).split()[1:]}


def is_identifier(name: str) -> bool:
    return words(name).rpartition(" ")[2] in ("id", "ref", "reference", "number", "code")
