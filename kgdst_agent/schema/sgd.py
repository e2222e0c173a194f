"""Read the services of a Schema-Guided Dialogue `schema.json`."""

from collections.abc import Mapping
from typing import Any

from kgdst_agent.errors import SchemaError, unknown
from kgdst_agent.schema.fields import by_name, inside, take, take_name, take_names, take_scalars
from kgdst_agent.schema.model import Intent, Service, Slot


def service_from_sgd(entry: dict[str, Any]) -> Service:
    name = take_name(entry, "service_name")
    with inside(name):
        slots = by_name("slot", map(_slot, take(entry, "slots", list)))
        intents = by_name("intent", map(_intent, take(entry, "intents", list)))
        if not intents:
            raise SchemaError("`intents` is empty. Add at least one.")
        named = {intent.name: intent.arguments for intent in intents.values()}
        _check_names(named, slots)
        _check_names({slot.name: slot.depends_on for slot in slots.values()}, slots)
        return Service(name, take(entry, "description", str, ""), slots, intents)


def _slot(spec: Any) -> Slot:
    name = take_name(spec, "name")
    with inside(name):
        is_closed = take(spec, "is_categorical", bool, False)
        members = tuple(map(str, take_scalars(spec, "possible_values"))) if is_closed else ()
        return Slot(
            name,
            "enum" if members else "text",
            take(spec, "description", str, ""),
            members=members,
            depends_on=take_names(spec, "depends_on"),
        )


def _intent(spec: Any) -> Intent:
    name = take_name(spec, "name")
    with inside(name):
        required = take_names(spec, "required_slots")
        return Intent(
            name,
            take(spec, "description", str, ""),
            required,
            tuple(slot for slot in take_names(spec, "optional_slots") if slot not in required),
            read_only=not take(spec, "is_transactional", bool, True),
        )


def _check_names(named: Mapping[str, tuple[str, ...]], slots: Mapping[str, Slot]) -> None:
    for owner, names in named.items():
        if stray := [name for name in names if name not in slots]:
            raise SchemaError(f"{owner}: {unknown('slot', stray[0], slots)}")
