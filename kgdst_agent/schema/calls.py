"""Turn a task's values into the arguments of its call."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import rules
from kgdst_agent.schema.model import Intent, Service, Slot
from kgdst_agent.schema.python import Signature


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Turn `{"address.city": "Oslo"}` into `{"address": {"city": "Oslo"}}`."""
    return _tree((tuple(name.split(".")), value) for name, value in flat.items())


def arguments(service: Service, intent: Intent | str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments for an intent, from its slots' plain values, typed or from JSON.

    Other slots' values, and `None` for "no preference", are left out. A plain function gets the
    types of its signature. Raises `InvalidValueError` if anything is missing or invalid.
    """
    intent = service.intents[intent] if isinstance(intent, str) else intent
    slots = [service.slots[name] for name in intent.arguments]
    given = {}
    for slot in slots:
        try:
            if values.get(slot.name) is not None:
                given[slot.name] = rules.check(slot, values[slot.name], is_final=True)
        except InvalidValueError as error:
            raise InvalidValueError(f"{slot.name}: {error}") from None
    for slot in slots:
        if slot.name not in given and (
            slot.name in intent.required or _is_owed(slot, slots, given)
        ):
            raise InvalidValueError(f"{slot.name}: It is missing.")
    if service.validator is None:
        return as_data(service, given)
    try:
        parsed = service.validator.model_validate(as_data(service, given), strict=False)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(key for key in first["loc"] if isinstance(key, str))
        raise InvalidValueError(f"{place}: {reason(first)}" if place else reason(first)) from None
    if not isinstance(parsed, Signature):
        # A model or a LangChain tool validates for itself, and validators must not apply twice.
        return as_data(service, given)
    return parsed.keywords()


def as_data(service: Service, values: Mapping[str, Any]) -> dict[str, Any]:
    """Nest values as the service declares them, with the blanks that it wants."""
    data = _tree((service.slots[name].path or (name,), copy(v)) for name, v in values.items())
    for path, blank in service.blanks.items():
        parent: Any = data
        for key in path[:-1]:
            parent = parent.get(key) if parent else None
        if isinstance(parent, dict):
            parent.setdefault(path[-1], copy(blank))
    return data


def reason(error: ErrorDetails) -> str:
    """One of Pydantic's errors as a sentence for the user."""
    is_users = error["type"] in ("value_error", "assertion_error")
    text = (
        error["msg"].partition(", ")[2]
        if is_users and "error" in error.get("ctx", {})
        else error["msg"]
    )
    text = text.strip().replace("Input should", "It must") or "It is not valid"
    return text[0].upper() + text[1:] + ("" if text[-1] in ".!?" else ".")


def _is_owed(slot: Slot, slots: list[Slot], given: Mapping[str, Any]) -> bool:
    """Whether another part of the optional object that needs this slot was given."""
    group = slot.required_with
    return bool(group) and any(s.name in given and s.path[: len(group)] == group for s in slots)


def _tree(items: Iterable[tuple[tuple[str, ...], Any]]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for path, value in items:
        parent = tree
        for key in path[:-1]:
            parent = parent.setdefault(key, {})
        parent[path[-1]] = value
    return tree
