"""Read the services of a Schema-Guided Dialogue `schema.json`."""

from typing import Any

from kgdst_agent.schema.model import Intent, Service, Slot


def service_from_sgd(entry: dict[str, Any]) -> Service:
    slots = [
        Slot(
            slot["name"],
            "enum" if slot["is_categorical"] else "text",
            slot["description"],
            members=tuple(slot["possible_values"]) if slot["is_categorical"] else (),
        )
        for slot in entry["slots"]
    ]
    intents = [
        Intent(
            intent["name"],
            intent["description"],
            tuple(intent["required_slots"]),
            tuple(intent["optional_slots"]),
            read_only=not intent["is_transactional"],
        )
        for intent in entry["intents"]
    ]
    return Service(
        entry["service_name"],
        entry["description"],
        {slot.name: slot for slot in slots},
        {intent.name: intent for intent in intents},
    )
