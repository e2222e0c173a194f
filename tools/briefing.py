"""What an agent's model is told about the state."""

import json
from typing import Any

from pydantic_core import to_jsonable_python

from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.schema import Schema, Slot

CHOICES_SHOWN = 20
TRUSTED = 0.5
"""The confidence from which a tracked value is evidence by itself."""


def brief(schema: Schema, turn: Turn) -> str:
    """The task, what is known and what is missing, as JSON. Empty parts are left out."""
    parts: dict[str, Any] = {
        "task": turn.active and {"name": turn.active.intent, "status": turn.active.status},
        "known": {
            service: {
                slot: "no preference" if known.dontcare else known.value
                for slot, known in values.items()
            }
            for service, values in turn.state.items()
        },
        "unsure": [
            slot
            for values in turn.state.values()
            for slot, known in values.items()
            if known.confidence < TRUSTED
        ],
        "missing": [
            describe(schema.services[action.service].slots[action.slot])
            for action in turn.next_actions
            if action.slot
        ],
        "refused": turn.problems,
        "out_of_scope": turn.out_of_scope,
        "documents": [{"source": found.source, "text": found.text} for found in turn.documents],
    }
    shown = {key: to_jsonable_python(part) for key, part in parts.items() if part}
    return json.dumps(shown, ensure_ascii=False)


def describe(slot: Slot) -> dict[str, Any]:
    """What a model needs to ask for a slot."""
    choices = slot.members if len(slot.members) <= CHOICES_SHOWN else ()
    parts = {"name": slot.name, "description": slot.description, "choices": choices}
    return {key: part for key, part in parts.items() if part}
