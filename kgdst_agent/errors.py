"""Every error that the library raises on purpose. Each message gives the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class KgdstError(Exception):
    """The root of the library's errors."""


class SchemaError(KgdstError):
    """The functions or the schema file cannot be used."""


class InputError(KgdstError):
    """A message, a dialogue, a document or a data file cannot be read."""


class ModelError(KgdstError):
    """A model cannot be loaded or did not answer. The state is as it was."""


class StorageError(KgdstError):
    """A cache, an index or a session store cannot be read or written."""


class InvalidValueError(KgdstError, ValueError):
    """Words that do not make a valid value for a slot. The message is fit to show the user."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Word the message for a name that is not among `known`."""
    names = list(known)
    if close := get_close_matches(str(name), names, n=1):
        return f"Unknown {kind} {name!r}. Did you mean {close[0]!r}?"
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return f"Unknown {kind} {name!r}. Choose from: {listed}."


def first_fault(error: "ValidationError") -> str:
    """Word the first thing that Pydantic found wrong, with its place."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    found = (
        "" if fault["type"] in ("missing", "json_invalid") else f" (found {fault['input']!r:.60})"
    )
    return f"{place + ': ' if place else ''}{fault['msg']}{found}."
