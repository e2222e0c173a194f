"""Catalogues: the known values of a text slot, and the search for the one that was meant."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import regex
from rapidfuzz import fuzz, process

from kgdst_agent.errors import InvalidValueError, SchemaError
from kgdst_agent.files import read_data, read_table, read_text

MAX_ENTRIES = 1_000_000

# Similarities out of 100: to be suggested, to be taken, and the lead over the next entry.
_SUGGEST, _TAKE, _LEAD = 60, 84, 5
_WORD = regex.compile(r"\d+|[^\W\d_]+|[+#]")
_SILENT = regex.compile(r"[\u0300-\u036f'\u2019]|^(?:the|an?) ")


def words_of(text: str) -> list[str]:
    """A text's words, without case, accents, punctuation or an opening article."""
    words: list[str] = _WORD.findall(
        _SILENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    )
    return words


class Catalogue(tuple[str, ...]):
    """Entries, with indexes that are built on first use."""

    def snap(self, text: str) -> str:
        """The entry that the words name. Raises `InvalidValueError`, with suggestions."""
        words = words_of(text)
        key = " ".join(sorted(words))
        holders = sorted((self._holders.get(word, []) for word in words), key=len)
        holding = sorted(set(holders[0]).intersection(*holders[1:])) if holders else []
        exact = [place for place in holding if self._keys[place] == key]
        places = [place for place in exact if self[place] == text] or exact or holding
        if len(places) == 1:
            return self[places[0]]
        if places:
            raise InvalidValueError(f"Several entries match. {self._suggest(places)}")
        close = process.extract(key, self._keys, scorer=fuzz.ratio, score_cutoff=_SUGGEST, limit=3)
        if close and close[0][1] >= _TAKE and _codes(close[0][0]) == _codes(key):
            rivals = [
                c for c in close[1:] if c[1] > close[0][1] - _LEAD and _codes(c[0]) == _codes(key)
            ]
            if not rivals:
                return self[close[0][2]]
        raise InvalidValueError(
            f"It is not on the list. {self._suggest([c[2] for c in close])}".strip()
        )

    def _suggest(self, places: list[int]) -> str:
        names = " or ".join(f'"{self[place]}"' for place in places[:3])
        return f"Did you mean {names}?" if names else ""

    @cached_property
    def _keys(self) -> list[str]:
        return [" ".join(sorted(words_of(entry))) for entry in self]

    @cached_property
    def _holders(self) -> dict[str, list[int]]:
        holders = defaultdict(list)
        for place, key in enumerate(self._keys):
            for word in key.split():
                holders[word].append(place)
        return dict(holders)


def _codes(key: str) -> list[str]:
    """Numbers and very short words. A change in one of them is another product, not a typo."""
    return [word for word in key.split() if word.isdigit() or len(word) <= 2]


def read_catalogue(source: Any, slot: str) -> Catalogue:
    """Read an iterable, or a file: a value a line, a JSON or YAML list, or a table."""
    values = _read_file(Path(source), slot) if isinstance(source, str | PathLike) else source
    if not isinstance(values, Iterable) or isinstance(values, str | bytes):
        raise SchemaError("Expected a list of values, or the path of a file that holds one.")
    entries: dict[str, None] = {}
    for count, value in enumerate(values, 1):
        if not isinstance(value, str | int):
            raise SchemaError(f"Entry {count} is of type {type(value).__name__}. Give only texts.")
        if count > MAX_ENTRIES:
            raise SchemaError(f"It has over {MAX_ENTRIES:,} entries. Look them up in the function.")
        entries[str(value).strip()] = None
    entries.pop("", None)
    if not entries:
        raise SchemaError("It is empty. Add values, or leave it out.")
    return Catalogue(entries)


def _read_file(path: Path, slot: str) -> Any:
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        data = read_data(path)
        return data if isinstance(data, list) else None
    if path.suffix.lower() not in (".csv", ".tsv"):
        return read_text(path).splitlines()
    name = words_of(slot.rpartition(".")[2])
    rows = read_table(path, lambda row: name in map(words_of, row))
    if not rows:
        raise SchemaError(f"{path} has no column headed {slot!r}. Add it above the values.")
    column = [*map(words_of, rows[0])].index(name)
    return [row[column] for row in rows[1:] if column < len(row)]
