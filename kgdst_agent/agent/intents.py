"""Intent detection: a second look at a message in which the tracker found no task."""

from collections.abc import Callable

from kgdst_agent.agent.phrases import I_WANT, is_question, plain, without
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.prompts.wording import words
from kgdst_agent.schema import Schema

IntentDetector = Callable[[str, Schema], Act | None]
"""Returns an `inform_intent` act, or `None` to leave the message to the documents."""


def by_name(text: str, schema: Schema) -> Act | None:
    """Start the one intent whose whole name is among the words of the message."""
    said = set(plain(text).split())
    if is_question(text) or said & {"not", "dont", "no", "never", "didnt"}:
        return None
    return _only(schema, lambda name: said.issuperset(name.split()))


def exactly_named(said: str, schema: Schema) -> Act | None:
    """Start the intent that some plain words name as the agent's menu does, and say no more."""
    rest = without(f"{I_WANT}|i need to|an?|the|my", said)
    return _only(schema, rest.__eq__)


def _only(schema: Schema, is_named: Callable[[str], bool]) -> Act | None:
    named = [
        Act(act="inform_intent", service=service.name, value=name)
        for service in schema.services.values()
        for name in service.intents
        if is_named(words(name))
    ]
    return named[0] if len(named) == 1 else None
