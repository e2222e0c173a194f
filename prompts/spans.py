"""Runs of whole words in a text, so that a value keeps the characters that were typed."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

# Scripts that are written without spaces break anywhere. "2.5", "7:30" and "1,500" do not break.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_PIECE = regex.compile(
    rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+|\d+(?:[.:]\d+|,\d{{3}}(?!\d))*|\S", regex.V1
)
_TYPEWRITER = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class Piece(NamedTuple):
    """A word, a number or a mark."""

    folded: str
    start: int
    end: int


def fold(text: str) -> str:
    """Drop case, accents and typographic punctuation, which a model does not copy faithfully."""
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_TYPEWRITER))
    return "".join(letter for letter in letters if not unicodedata.combining(letter)) or text


@lru_cache(maxsize=512)
def pieces(text: str) -> tuple[Piece, ...]:
    return tuple(Piece(fold(match[0]), *match.span()) for match in _PIECE.finditer(text))


def cut(value: str, texts: Iterable[str]) -> str | None:
    """The value as the first text that holds it spells it, or `None` if none does."""
    wanted = [piece.folded for piece in pieces(value)]
    for text in texts if wanted else ():
        found = pieces(text)
        folded = [piece.folded for piece in found]
        matches = [
            text[found[first].start : found[first + len(wanted) - 1].end]
            for first, word in enumerate(folded)
            if word == wanted[0] and folded[first : first + len(wanted)] == wanted
        ]
        if matches:
            return value if value in matches else matches[0]
    return None


def spans(text: str, longest: int = 24) -> Iterator[tuple[int, int]]:
    """The place of the whole text, and of each run of up to `longest` pieces that holds a word."""
    found = pieces(text)
    for first, piece in enumerate(found):
        for last in found[first : first + longest] if piece.folded not in ",;:!?)" else ():
            if any(map(str.isalnum, text[piece.start : last.end])):
                yield piece.start, last.end
    if len(found) > longest:
        yield found[0].start, found[-1].end
