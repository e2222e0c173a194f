"""Read the files that users bring: text, JSON or YAML, and tables."""

import csv
import io
import json
import re
from collections import Counter
from functools import cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from kgdst_agent.errors import InputError

MAX_BYTES = 50_000_000
MAX_YAML_NODES = 1_000_000

AnyPath = str | PathLike[str]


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
    except RecursionError:
        cause = "it is nested too deeply"
    raise InputError(f"{path} is not valid {form}: {cause}. Correct it, and check it is not cut.")


def read_table(path: AnyPath) -> list[list[str]]:
    """The rows of a table split by commas, semicolons or tabs. Empty rows are left out.

    Any title and the header are among the rows, for the caller knows which columns to look for.
    """
    text = read_text(path)
    try:
        delimiter = max(",;\t", key=lambda delimiter: _regularity(text, delimiter))
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}. Look for an open quote.") from error


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows a delimiter splits alike. `csv.Sniffer` trips on a title row."""
    rows = islice(csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter), 100)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


class _PlainYaml(yaml.SafeLoader):
    """Reads scalars as JSON does, so that `no`, `on`, `10:30`, `007` and dates stay text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_document(self, node: yaml.Node) -> Any:
        @cache
        def size(part: Any) -> int:
            inner = part.value if isinstance(part, yaml.Node) else part
            return 1 if isinstance(inner, str) else 1 + sum(map(size, inner))

        if size(node) > MAX_YAML_NODES:
            raise ValueError(f"with its aliases written out it has over {MAX_YAML_NODES:,} parts")
        return super().construct_document(node)


for _tag, _form in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _PlainYaml.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_form})$"), None)
