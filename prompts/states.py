"""What the papers' formats share: they read the whole conversation and write the whole state."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from random import Random
from string import ascii_lowercase

from kgdst_agent.dialogue.messages import Message
from kgdst_agent.errors import ModelError
from kgdst_agent.prompts.tokens import END, Vocabulary
from kgdst_agent.schema import Service, Slot

Key = tuple[str, str]
"""A service and one of its slots."""

State = Mapping[Key, str]

DONTCARE, NOTHING = "dontcare", "none"
ID_RANGE = 400


def conversation(messages: Iterable[Message]) -> str:
    return " ".join(f"[{'user' if m.role == 'user' else 'system'}] {m.content}" for m in messages)


def fit(vocabulary: Vocabulary, head: str, context: str, limit: int) -> tuple[int, ...]:
    """The tokens of a prompt. If they are too many, the oldest of the context are left out."""
    ids = vocabulary.ids(head)
    room = limit - len(ids) - 1
    if room < limit // 8:
        raise ModelError(
            f"The schema takes {len(ids)} of the {limit} tokens that this model reads. "
            "Track fewer services, or train with a higher max_tokens."
        )
    return (*ids, *vocabulary.ids(context)[-room:], END)


def write_pairs(pairs: Iterable[tuple[str, str]], sign: str) -> str:
    return "; ".join(f"{name}{sign}{value.replace(';', ',')}" for name, value in pairs) or NOTHING


def read_pairs(text: str, sign: str) -> list[tuple[str, str]] | None:
    """Undo `write_pairs`. It is `None` for any other text."""
    if text.strip() == NOTHING:
        return []
    parts = (part.partition(sign) for part in text.split(";"))
    pairs = [(name.strip(), value.strip()) for name, _, value in parts]
    return pairs if all(name and value for name, value in pairs) else None


def numbers(size: int, random: Random | None) -> Iterator[int]:
    """Ids for `size` symbols: counted from 0, or drawn at random."""
    return iter(random.sample(range(max(ID_RANGE, size)), size)) if random else count()


class Params:
    """Slots as numbered symbols and their members as lettered ones, as in D3ST and IFST."""

    def __init__(
        self, slots: Sequence[tuple[Service, Slot]], ids: Iterable[int], mark: str
    ) -> None:
        self._slots = {(service.name, slot.name): slot for service, slot in slots}
        self._numbers = dict(zip(self._slots, ids, strict=False))
        self.symbols = {key: f"{mark}{number}" for key, number in self._numbers.items()}

    def describe(self, *, with_service: bool = False) -> str:
        return write_pairs(
            (
                (self.symbols[key], self._description(key, slot, with_service))
                for key, slot in self._slots.items()
            ),
            "=",
        )

    def write(self, state: State) -> str:
        pairs = []
        for key in filter(state.__contains__, self._slots):
            letters = {member: symbol for symbol, member in self._members(key).items()}
            pairs.append((self.symbols[key], letters.get(state[key], state[key])))
        return write_pairs(pairs, "=")

    def read(self, text: str) -> State | None:
        keys, pairs = {symbol: key for key, symbol in self.symbols.items()}, read_pairs(text, "=")
        if pairs is None or any(symbol not in keys for symbol, _ in pairs):
            return None
        return {keys[name]: self._members(keys[name]).get(value, value) for name, value in pairs}

    def _description(self, key: Key, slot: Slot, with_service: bool) -> str:
        members = (f"{symbol}) {member}" for symbol, member in self._members(key).items())
        return " ".join([key[0]] * with_service + [slot.description or slot.name, *members])

    def _members(self, key: Key) -> dict[str, str]:
        """Members past the 26th have no symbol, and are written out like free text."""
        lettered = zip(ascii_lowercase, self._slots[key].choices, strict=False)
        return {f"{self._numbers[key]}{letter}": str(member) for letter, member in lettered}
