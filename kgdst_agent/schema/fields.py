"""Take typed fields out of JSON that nobody has checked."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from kgdst_agent.errors import SchemaError
from kgdst_agent.schema.model import Intent, Service, Slot

Named = TypeVar("Named", Service, Intent, Slot)

NEEDED: Any = object()

_NOUNS: dict[Any, str] = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    int | float: "a number",
    list: "a list",
    dict: "an object",
}


def take(spec: Any, key: str, kind: Any, default: Any = NEEDED) -> Any:
    """`spec[key]`, which must be of the given kind. A null counts as absent."""
    if not isinstance(spec, Mapping):
        raise SchemaError(f"Expected an object with `{key}`, but found {reprlib.repr(spec)}.")
    value = spec.get(key)
    if value is None and default is NEEDED:
        raise SchemaError(f"`{key}` is missing. Add it.")
    if value is None:
        return default
    value = list(value) if isinstance(value, tuple) else value
    if not isinstance(value, kind):
        raise SchemaError(f"`{key}` must be {_NOUNS[kind]}, but is {reprlib.repr(value)}.")
    return value


def take_name(spec: Any, key: str) -> str:
    name: str = take(spec, key, str)
    if not name.strip():
        raise SchemaError(f"`{key}` is empty. Give a name.")
    return name


def take_names(spec: Any, key: str) -> tuple[str, ...]:
    """A list of names, or of an object's keys, or one name."""
    value = spec.get(key)
    if isinstance(value, str):
        return (value,)
    return tuple(map(str, value if isinstance(value, dict) else take_scalars(spec, key)))


def take_scalars(spec: Any, key: str) -> list[Any]:
    """A list of texts, numbers or booleans, less any nulls."""
    values = [value for value in take(spec, key, list, []) if value is not None]
    if not all(isinstance(value, str | int | float) for value in values):
        raise SchemaError(f"`{key}` may hold only texts, numbers and booleans.")
    return values


def by_name(noun: str, items: Iterable[Named]) -> dict[str, Named]:
    named: dict[str, Named] = {}
    for item in items:
        if item.name in named:
            raise SchemaError(f"Two {noun}s are named {item.name!r}. Rename or remove one.")
        named[item.name] = item
    return named


@contextmanager
def inside(place: str) -> Iterator[None]:
    """Say where in the schema an error arose."""
    try:
        yield
    except SchemaError as error:
        raise SchemaError(f"{place}: {error}") from error.__cause__
