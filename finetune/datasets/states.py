"""Work out a user's acts from labels that give only the state after each turn."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import regex
from pydantic_core import to_jsonable_python

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.finetune.datasets.assistant import Conversation
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.schema import Schema, Service, Slot
from kgdst_agent.values import Resolver

LONGEST_SPAN = 5
"""In words, of the wording of a date, a time or a number."""


def with_acts(saved: Conversation, schema: Schema, now: datetime) -> LabelledDialogue:
    """Give each user's message that has `expect` and no acts the acts that lead to that state."""
    state: Mapping[str, Mapping[str, Any]] = {}
    messages: list[Message] = []
    resolver, active = Resolver(saved.now or now), None
    for message in saved.messages:
        acts = message.acts
        if message.expect and acts is None:
            acts = [Act(act="undefined")] if message.expect.out_of_scope else []
            heard = [message.content, *(earlier.content for earlier in messages[-1:])]
            for name, service in schema.services.items():
                before, after = state.get(name, {}), message.expect.state.get(name, {})
                if before and not after:
                    acts.append(Act(act="cancel", service=name))
                elif edits := list(_edits(service, before, after, heard, resolver)):
                    if name != active and len(service.intents) == 1:
                        intent = next(iter(service.intents))
                        acts.append(Act(act="inform_intent", service=name, value=intent))
                    acts, active = acts + edits, name
        state = message.expect.state if message.expect else state
        messages.append(Message(role=message.role, content=message.content, acts=acts))
    return LabelledDialogue(str(saved.id), schema, messages)


def _edits(
    service: Service,
    before: Mapping[str, Any],
    after: Mapping[str, Any],
    heard: Sequence[str],
    resolver: Resolver,
) -> Iterator[Act]:
    for name, slot in service.slots.items():
        old, new = _items(before.get(name)), _items(after.get(name))
        if old and not new:
            yield Act(act="clear", service=service.name, slot=name)
            continue
        for value in [value for value in old if value not in new and slot.is_list] + new:
            if value not in old or value not in new:
                words = _wording(service, slot, value, heard, resolver)
                verb = "remove" if value in old else "add" if slot.is_list else "inform"
                yield Act(act=verb, service=service.name, slot=name, value=words)


def _items(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return _items(value["any_of"][0])
    return [] if value is None else value if isinstance(value, list) else [value]


def _wording(
    service: Service, slot: Slot, value: Any, heard: Sequence[str], resolver: Resolver
) -> Any:
    """The fewest words that resolve to a typed value. Failing that, the value itself."""
    if slot.choices or (slot.kind == "text" and not slot.pattern and not slot.catalogue):
        return value
    for text in heard:
        words = [match.span() for match in regex.finditer(r"\w(?:\S*\w)?", text)]
        for size in range(LONGEST_SPAN):
            for (start, _), (_, end) in zip(words, words[size:], strict=False):
                with suppress(InvalidValueError):
                    found = resolver.resolve(
                        service, slot, Act(act="inform", value=text[start:end]), {}
                    )
                    if to_jsonable_python(found.value) == value:
                        return text[start:end]
    return value
