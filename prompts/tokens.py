"""T5 tokens that keep their place in the text, so that a value is cut from the original."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

PAD, END, UNKNOWN = 0, 1, 2


@dataclass(frozen=True)
class Tokens:
    """A tokenised text. A span of it may start and end only between words."""

    text: str
    ids: tuple[int, ...]
    starts: dict[int, int]
    """For each token at which a span can start, its place in the text."""
    ends: dict[int, int]
    """For each token before which a span can end, that place in the text."""

    def cut(self, start: int, end: int) -> str:
        return self.text[self.starts[start] : self.ends[end]]

    def covering(self, first: int, last: int) -> tuple[int, int] | None:
        """The shortest span of tokens that holds the characters from `first` up to `last`."""
        start = max((i for i, place in self.starts.items() if place <= first), default=None)
        end = min((i for i, place in self.ends.items() if place >= last), default=None)
        return None if start is None or end is None else (start, end)


class Vocabulary:
    """A T5 tokenizer through which no text can become a special token."""

    def __init__(self, file: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(file))
        self._tokenizer.no_truncation()
        self._special = frozenset(self._tokenizer.get_added_tokens_decoder())
        known = self._tokenizer.get_vocab()
        self.mark: int = known["<extra_id_0>"]
        """Stands before each part of a prompt, where text cannot forge it."""
        self.separator: int = known[";"]
        self.ids = lru_cache(maxsize=4096)(self._ids)
        self.tokens = lru_cache(maxsize=1024)(self._tokens)

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids))

    def _ids(self, text: str) -> tuple[int, ...]:
        return self._plain(
            self._tokenizer.encode(" ".join(text.split()), add_special_tokens=False).ids
        )

    def _plain(self, ids: list[int]) -> tuple[int, ...]:
        return tuple(UNKNOWN if token in self._special else token for token in ids)

    def _tokens(self, text: str) -> Tokens:
        # The separator ends a value, so inside one it is read as a comma.
        encoding = self._tokenizer.encode(text.replace(";", ","), add_special_tokens=False)
        starts, ends, after_space = {}, {}, False
        for index, (piece, (first, last)) in enumerate(
            zip(encoding.tokens, encoding.offsets, strict=True)
        ):
            while first < len(text) and text[first].isspace():
                first += 1
            # Some tokens join a number to the punctuation beside it, which is no part of a value.
            if any(character.isalnum() for character in piece):
                first += piece.lstrip("▁").startswith("(")
                last -= len(piece) - len(piece.rstrip(".,:!?)"))
            if not after_space and first < len(text) and _is_boundary(text, first):
                starts[index] = first
            after_space = piece == "▁"
            if not after_space and _is_boundary(text, last):
                ends[index + 1] = last
        return Tokens(text, self._plain(encoding.ids), starts, ends)


def _is_boundary(text: str, place: int) -> bool:
    pair = text[place - 1 : place + 1] if place else ""
    return len(pair) < 2 or not (pair.isalpha() or pair.isdigit())
