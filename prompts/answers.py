"""The grammar of an answer. It limits the model's choices in training and in inference alike.

An answer is a row of items, the assistant's first. An item is a keyword that names an act, then,
for some acts, a value: one of a closed set, or a span of the conversation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kgdst_agent.dialogue.acts import ActName, Role
from kgdst_agent.prompts.tokens import END, UNKNOWN, Tokens

MAX_ITEMS = 16
WORTH_A_TRY = 0.2
ARTICLES = ("the", "an", "my")


@dataclass(frozen=True)
class Choice:
    """A member of a closed set."""

    ids: tuple[int, ...]
    value: Any


@dataclass(frozen=True)
class Keyword:
    """An act that an answer may hold, and where its value comes from."""

    token: int
    role: Role
    act: ActName
    values: Sequence[Choice | Tokens] = ()
    repeats: bool = False
    is_last: bool = False


@dataclass(frozen=True)
class Question:
    """What the decoder is asked: it reads `cue` and goes on with the answer."""

    cue: tuple[int, ...]
    keywords: Sequence[Keyword]
    slot: str | None = None


@dataclass(frozen=True)
class Item:
    """One act of an answer."""

    keyword: Keyword
    value: Any = None
    span: tuple[str, int, int] | None = None
    """The text that the value was cut from, and its place there."""
    probability: float = 1.0


class Answer:
    """An answer as it is written, a token at a time."""

    def __init__(self, question: Question, separator: int, *, user_only: bool = False) -> None:
        self.question, self.separator, self.user_only = question, separator, user_only
        self.ids: list[int] = []
        self.items: list[Item] = []
        self.is_done = False
        self.certainty = 1.0
        """The lowest probability with which the user's part opened an item or ended."""
        self.chances: dict[ActName, float] = {}
        """For each of the user's acts, the highest probability that it had of coming next."""
        self._keyword: Keyword | None = None
        self._matches: list[tuple[Choice | Tokens, int]] = []
        self._length = 0
        self._probability = 1.0

    def allowed(self) -> list[int]:
        """The tokens that may come next."""
        if self._keyword is None:
            return [END, *(keyword.token for keyword in self._open_keywords())]
        if self.user_only and self._keyword.role == "assistant":  # Its value was given whole.
            return [END, self.separator]
        onward = {
            source.ids[start + self._length]
            for source, start in self._matches
            if start + self._length < len(source.ids)
        }
        if any(self._complete()) or not onward:
            onward |= {END} if self._keyword.is_last else {END, self.separator}
        return sorted(onward)

    def choose(self, probabilities: dict[int, float]) -> int:
        """Write the likeliest of the allowed tokens, and return it."""
        for keyword in self.question.keywords if self._keyword is None else ():
            if keyword.role == "user":
                chance = probabilities.get(keyword.token, 0.0)
                self.chances[keyword.act] = max(self.chances.get(keyword.act, 0.0), chance)
        token = max(probabilities, key=probabilities.__getitem__)
        if token == END and self._keyword is None:
            # An answer with a fair chance is written out, so that it can be judged with its value.
            edits = [k.token for k in self._open_keywords() if k.act in ("inform", "add")]
            token = next((edit for edit in edits if probabilities[edit] >= WORTH_A_TRY), END)
        self.write(token, sum(probabilities[alike] for alike in self._as_good_as(token)))
        return token

    def _as_good_as(self, token: int) -> set[int]:
        """A doubt between "the station" and "station" is no doubt about the value."""
        alike = {token}
        for source, start in self._matches if self._keyword and not self._length else ():
            if (
                isinstance(source, Tokens)
                and start + 1 in source.starts
                and start + 1 in source.ends
            ):
                pair = set(source.ids[start : start + 2])
                alike |= (
                    pair if token in pair and source.cut(start, start + 1) in ARTICLES else set()
                )
        return alike

    def write(self, token: int, probability: float = 1.0) -> None:
        """Add one of the allowed tokens."""
        self.ids.append(token)
        self.is_done = token == END
        if self._keyword is None:
            self._open(token, probability)
        elif token in (END, self.separator):
            self._probability *= probability
            self._close()
            # A model that names the same item twice would go on doing so.
            if len(self.items) > 1 and any(_alike(self.items[-1], i) for i in self.items[:-1]):
                self.items.pop()
                self.is_done = self.is_done or self.items[-1].keyword.role == "user"
        else:
            self._probability *= probability
            self._matches = [
                (source, start)
                for source, start in self._matches
                if source.ids[start + self._length : start + self._length + 1] == (token,)
            ]
            self._length += 1

    def _open(self, token: int, probability: float) -> None:
        keyword = next((k for k in self.question.keywords if k.token == token), None)
        if keyword is None or keyword.role == "user":
            self.certainty = min(self.certainty, probability)
        if keyword and keyword.values:
            self._keyword, self._length, self._probability = keyword, 0, probability
            self._matches = [
                (source, start)
                for source in keyword.values
                for start in (source.starts if isinstance(source, Tokens) else [0])
            ]
        elif keyword:
            self.items.append(Item(keyword, probability=probability))

    def _close(self) -> None:
        keyword, self._keyword, places = self._keyword, None, list(self._complete())
        if keyword is None or not places:
            return
        source, start = places[0]
        if isinstance(source, Choice):
            self.items.append(Item(keyword, source.value, None, self._probability))
            return
        end = start + self._length
        value, span = source.cut(start, end), (source.starts[start], source.ends[end])
        # Words in a script that T5 lacks all look alike to it, so it cannot have meant one.
        twins = {source.cut(at, at + self._length) for other, at in places if other is source}
        if UNKNOWN not in source.ids[start:end] or len(twins) == 1:
            self.items.append(Item(keyword, value, (source.text, *span), self._probability))

    def _complete(self) -> Iterator[tuple[Choice | Tokens, int]]:
        """The places at which the tokens so far are a whole value."""
        for source, start in self._matches if self._length else ():
            end = start + self._length
            if end in source.ends if isinstance(source, Tokens) else end == len(source.ids):
                yield source, start

    def _open_keywords(self) -> Iterator[Keyword]:
        used = [item.keyword for item in self.items]
        if len(used) >= MAX_ITEMS or any(keyword.is_last for keyword in used):
            return
        user_only = self.user_only or any(keyword.role == "user" for keyword in used)
        for keyword in self.question.keywords:
            is_spent = not keyword.repeats and any(keyword is other for other in used)
            if not is_spent and (keyword.role == "user" or not user_only):
                yield keyword


def _alike(one: Item, other: Item) -> bool:
    return one.keyword is other.keyword and one.value == other.value


def spell(keyword: Keyword, value: Any, separator: int) -> list[int] | None:
    """The tokens of one item, or `None` if the grammar cannot express its value."""
    if not keyword.values:
        return [keyword.token]
    for source in keyword.values:
        if isinstance(source, Choice):
            if source.value == value:
                return [keyword.token, *source.ids, separator]
        elif span := _find(source, str(value)):
            return [keyword.token, *source.ids[slice(*span)], separator]
    return None


def _find(source: Tokens, value: str) -> tuple[int, int] | None:
    """Locate a value: as whole words if possible, else within the words that hold it."""
    text, wanted = source.text.lower(), value.lower().strip().rstrip(".")
    spans = [
        span
        for place in range(len(text))
        if wanted
        and text.startswith(wanted, place)
        and (span := source.covering(place, place + len(wanted)))
        and len(source.cut(*span)) <= len(wanted) + 2
    ]
    return min(spans, key=lambda span: len(source.cut(*span)), default=None)
