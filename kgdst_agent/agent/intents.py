"""Intent detection: a second look at a message in which the tracker found no task."""

from collections.abc import Callable

from kgdst_agent.agent.phrases import is_question, plain
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.prompts.wording import words
from kgdst_agent.schema import Schema

IntentDetector = Callable[[str, Schema], Act | None]
"""Returns an `inform_intent` act, or `None` to leave the message to the documents."""


def by_name(text: str, schema: Schema) -> Act | None:
    """Start the one intent whose whole name the message says, as the agent's own menu spells it."""
    said = set(plain(text).split())
    if is_question(text) or said & {"not", "dont", "no", "never", "didnt"}:
        return None
    named = [
        Act(act="inform_intent", service=service.name, value=name)
        for service in schema.services.values()
        for name in service.intents
        if said.issuperset(words(name).split())
    ]
    return named[0] if len(named) == 1 else None
