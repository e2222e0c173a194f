"""Read the files that users bring: text, JSON or YAML, and tables."""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Callable
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from kgdst_agent.errors import InputError

MAX_BYTES = 50_000_000
MAX_YAML_PARTS, MAX_YAML_DEPTH = 1_000_000, 200

AnyPath = str | PathLike[str]

_END = "\ud800"
"""A last line that no UTF-8 file can hold."""
_FENCE = re.compile(r"\A```\w*(?=\r?\n)|(?<=\n)```\s*\Z")


def read_text(path: AnyPath, max_bytes: int = MAX_BYTES) -> str:
    """A UTF-8 file's text, with no byte order mark and with plain line ends."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes:,} bytes. Split it.")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_data(path: AnyPath, max_bytes: int = MAX_BYTES) -> Any:
    """A file's plain data: JSON if its name ends in `.json`, and otherwise YAML."""
    text = read_text(path, max_bytes)
    if not text.strip():
        raise InputError(f"{path} is empty. Check that it was saved.")
    form = "JSON" if Path(path).suffix.lower() == ".json" else "YAML"
    try:
        return json.loads(text) if form == "JSON" else yaml.load(text, _PlainYaml)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        cause = f"{error.problem} at line {mark.line + 1}" if mark else str(error.problem)
    except (yaml.YAMLError, ValueError) as error:
        cause = str(error).splitlines()[0]
    except (LookupError, AttributeError):
        cause = "a value does not fit its !!tag"
    except RecursionError:
        cause = "it is nested too deeply"
    raise InputError(f"{path} is not valid {form}: {cause}. Correct it, and check it is not cut.")


def read_table(path: AnyPath, is_header: Callable[[list[str]], bool]) -> list[list[str]]:
    """A table's header and the rows below it, or nothing if no row is a header.

    It may be split by commas, semicolons or tabs. A title, empty rows and the fence
    of a Markdown code block are left out.
    """
    text = _FENCE.sub("", read_text(path))
    rows: list[list[str]] = []
    try:
        delimiter = max(",;\t", key=lambda delimiter: _regularity(text, delimiter))
        # Python's reader takes the rest of a file for one cell if a quote is left open.
        lines = chain(io.StringIO(text), ["\n", _END])
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for row in ([cell.strip() for cell in row] for row in reader):
            if row == [_END]:
                return rows
            if any(row) and (rows or is_header(row)):
                rows.append(row)
                if any(row[len(rows[0]) :]):
                    raise InputError(
                        f"{path}, line {reader.line_num}: It has more cells than the header. "
                        f"Put quotes around a value that holds {delimiter!r}."
                    )
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}. Look for an open quote.") from error
    raise InputError(f"{path} is not valid CSV: a quote is never closed. Close it.")


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows a delimiter splits alike. `csv.Sniffer` trips on a title row."""
    rows = islice(csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter), 100)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


class _PlainYaml(yaml.CSafeLoader):
    """Reads scalars as JSON does, so that `no`, `on`, `10:30`, `007` and dates stay text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def __init__(self, text: str) -> None:
        _check_extent(text)
        super().__init__(text)
        self._checked: set[yaml.MappingNode] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Refuse a repeated key, as when a list's dash is left out. PyYAML would keep the last."""
        names = set()
        for key, _ in () if node in self._checked else node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in names:
                    line = key.start_mark.line + 1
                    raise ValueError(f"{key.value!r} is given twice at line {line}")
                names.add(key.value)
        self._checked.add(node)  # Once merged, it may hold a key twice by right.
        super().flatten_mapping(node)


def _check_extent(text: str) -> None:
    """Measure YAML before anything is built, counting an alias as all that it stands for."""
    parts = 0.0
    sizes: dict[str | None, float] = {}
    opened: list[tuple[str | None, float]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = parts - start
            continue
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, parts))
            sizes[event.anchor] = math.inf  # If it holds itself.
        parts += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_YAML_DEPTH or parts == math.inf:
            raise RecursionError
        if parts > MAX_YAML_PARTS:
            raise ValueError(f"with its aliases written out it has over {MAX_YAML_PARTS:,} parts")


for _tag, _form in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _PlainYaml.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_form})$"), None)
