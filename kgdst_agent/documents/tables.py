"""Readers of FAQ tables: a question and its answer in each row."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kgdst_agent.documents.names import words
from kgdst_agent.documents.pieces import Piece, split
from kgdst_agent.errors import InputError
from kgdst_agent.files import read_data, read_table

QUESTION = ("question", "questions", "q", "title")
ANSWER = ("answer", "answers", "a", "response", "body", "text", "content")

Row = Mapping[str, str]


def read_csv(path: Path) -> list[Piece]:
    def names(row: list[str]) -> list[str]:
        return [" ".join(words(cell)) for cell in row]

    rows = read_table(path, lambda row: all(_column(names(row), n) for n in (QUESTION, ANSWER)))
    header = names(rows[0]) if rows else []
    return _pieces([dict(zip(header, cells, strict=False)) for cells in rows[1:]])


def read_json(path: Path) -> list[Piece]:
    return _pieces(list(_rows(read_data(path), {})))


def _rows(data: Any, inherited: Row) -> Iterator[Row]:
    """The entries at any depth, each with the fields of the objects around it."""
    if isinstance(data, list):
        for item in data:
            yield from _rows(item, inherited)
    elif isinstance(data, dict):
        cells = {str(k): str(v) for k, v in data.items() if isinstance(v, str | int | float)}
        own = {" ".join(words(name)): cell for name, cell in cells.items()}
        if _column(list(own), QUESTION) and _column(list(own), ANSWER):
            yield {**inherited, **own}
        elif cells and all(name.endswith("?") for name in cells):
            yield from ({**inherited, "question": q, "answer": a} for q, a in cells.items())
        else:
            # An outer object's title names a group. It is not a question.
            around = {**inherited, **{f"outer {name}": cell for name, cell in own.items()}}
            for value in data.values():
                yield from _rows(value, around)


def _pieces(rows: Sequence[Row]) -> list[Piece]:
    subject = _subject_column(rows)
    pieces: list[Piece] = []
    for row in rows:
        question, answer = (row.get(_column(list(row), names), "") for names in (QUESTION, ANSWER))
        headings = (" ".join(question.split()),) if question.strip() else ()
        pieces += split([answer], row.get(subject, "").strip(), headings)
    if not pieces:
        raise InputError("It has no rows under columns named 'question' and 'answer'.")
    return pieces


def _column(header: Sequence[str], names: Sequence[str]) -> str:
    return next((name for name in names if name in header), "")


def _subject_column(rows: Sequence[Row]) -> str:
    """The column that groups the rows most finely, such as a hotel's name or a topic."""
    groups = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = {row.get(name, "") for row in rows} - {""}
        is_named = all(any(map(str.isalpha, value)) and "://" not in value for value in values)
        if name not in (*QUESTION, *ANSWER) and is_named and 1 < len(values) < len(rows):
            groups[name] = len(values)
    return max(groups, key=groups.__getitem__, default="")
