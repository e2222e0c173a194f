"""Conversation tests, and the YAML files that hold them."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_jsonable_python

from kgdst_agent.agent import Entry, Reply
from kgdst_agent.errors import InputError, first_fault
from kgdst_agent.files import read_data


class _Strict(BaseModel):
    # A misspelt key must not turn a test into one that checks nothing.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class ExpectedCall(_Strict):
    name: str
    arguments: dict[str, Any] = {}
    status: str = "done"


class Step(_Strict):
    """A user turn, and what must be true after it. What is left out is not checked."""

    assistant: str | None = None
    """What the user is answering. A test ignores it, but training and `kgdst eval` read it."""
    user: str
    now: datetime | None = None
    """The user's time, from this turn on."""
    state: dict[str, dict[str, Any]] | None = None
    """All the values, by service and slot. "No preference" is null."""
    calls: list[ExpectedCall] | None = None
    sources: list[str] | None = None
    reply: str | None = None
    """Words that the reply must contain."""

    @classmethod
    def of(cls, entry: Entry, now: datetime | None = None) -> Self:
        """The step that expects what happened, except for the reply's wording."""
        state = None
        if isinstance(entry, Reply):
            state = {
                service: {name: to_jsonable_python(slot.value) for name, slot in slots.items()}
                for service, slots in entry.state.items()
            }
        calls = [
            ExpectedCall(name=c.name, arguments=c.arguments, status=c.status) for c in entry.calls
        ]
        sources = [passage.source for passage in entry.sources]
        return cls(user=entry.user, now=now, state=state, calls=calls, sources=sources or None)


class Script(_Strict):
    """A conversation test. Its paths are relative to its file."""

    version: Literal[1] = 1
    app: Path | None = None
    schema_file: Path | None = Field(default=None, alias="schema")
    docs: Path | None = None
    turns: list[Step] = Field(min_length=1)


def find_scripts(paths: Sequence[Path]) -> list[Path]:
    """The files given, and the YAML files in the folders given."""
    found = []
    for path in paths:
        inside = sorted([*path.rglob("*.yaml"), *path.rglob("*.yml")]) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no .yaml files. Write one with /save in `kgdst chat`.")
        found += inside
    return found


def read_script(path: Path) -> Script:
    try:
        return Script.model_validate(read_data(path))
    except ValidationError as error:
        raise InputError(f"{path} is not a conversation test: {first_fault(error)}") from error


def write_script(script: Script, path: Path) -> None:
    """Write a new file. One that exists is left alone."""
    data = script.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    text = yaml.dump(
        {"version": script.version, **data}, Dumper=_Dumper, sort_keys=False, allow_unicode=True
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give another name.") from error


class _Dumper(yaml.SafeDumper):
    """Quotes text such as `1e3`, which `read_data` would take for a number."""

    def analyze_scalar(self, scalar: str) -> Any:
        analysis = super().analyze_scalar(scalar)
        # Unless it is escaped, this line break is read back as a space.
        analysis.allow_single_quoted &= "\x85" not in scalar
        return analysis


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[\d.]+[eE][-+]?\d+$"), None)
