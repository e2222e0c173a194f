"""The acts that a language model may write, and the check of what it did write."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from kgdst_agent.dialogue.acts import EDITS, Act, ActName, Role
from kgdst_agent.prompts.llm import Prompt
from kgdst_agent.prompts.llm_notation import quote
from kgdst_agent.prompts.spans import cut, fold
from kgdst_agent.prompts.wording import label
from kgdst_agent.schema import Service, Slot

Shape = Literal["bare", "service", "intent", "slot", "value"]
"""The most that an act names: nothing, a service, its intent, its slot, or that slot's value."""

SHAPES: Mapping[Role, Mapping[ActName, Shape]] = {
    "assistant": {
        "request": "slot",
        "offer": "value",
        "confirm": "value",
        "inform": "value",
        "offer_intent": "intent",
        "notify_success": "service",
        "notify_failure": "service",
    },
    "user": {
        "inform_intent": "intent",
        "inform": "value",
        "add": "value",
        "remove": "value",
        "dontcare": "slot",
        "clear": "slot",
        "request": "slot",
        "affirm": "service",
        "negate": "service",
        "select": "service",
        "request_alts": "service",
        "cancel": "service",
        "thank_you": "bare",
        "goodbye": "bare",
        "undefined": "bare",
    },
}


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    required = list(properties)
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


_NAMES = {key: {"type": ["string", "null"]} for key in ("service", "slot", "value")}
ANSWER_SCHEMA = _closed(
    {
        role: {
            "type": "array",
            "items": _closed({"act": {"type": "string", "enum": list(shapes)}, **_NAMES}),
        }
        for role, shapes in SHAPES.items()
    }
)
"""Holds nothing of the user's schema: a changing one defeats a provider's prompt cache, and strict
mode allows only 1,000 enum members. `parse` checks the names and values instead."""


def parse(prompt: Prompt, output: str) -> list[Act] | None:
    """The acts in a model's answer that the schema and the conversation allow.

    It is `None` if the output is not an answer at all.
    """
    answer = _answer(output)
    if answer is None:
        return None
    return [
        act
        for role in prompt.roles
        for item in answer.get(role) or ()
        if isinstance(item, dict)
        for act in _checked(prompt, role, item)
    ]


def _answer(output: str) -> dict[str, Any] | None:
    # A model without structured output may think aloud first, and fence its JSON.
    text = output.rpartition("</think>")[2]
    # Numbers stay as written, because they are looked for in the conversation.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    with suppress(ValueError, RecursionError):
        answer: dict[str, Any] = decoder.raw_decode(text, text.index("{"))[0]
        if isinstance(answer.get("user"), list) and isinstance(answer.get("assistant") or [], list):
            return answer
    return None


def _checked(prompt: Prompt, role: Role, item: dict[str, Any]) -> Iterator[Act]:
    name = next((name for name in SHAPES[role] if name == item.get("act")), None)
    if name is None:
        return
    act, shape = Act(act=name, role=role), SHAPES[role][name]
    services = {grounding.service.name: grounding.service for grounding in prompt.knowledge}
    service = services.get(str(item.get("service")))
    if shape == "bare" or (shape == "service" and item.get("service") is None):
        yield act  # The reducer gives a yes or a no to the task under discussion.
    elif service:
        for fields in _fields(prompt, act, service, item):
            yield act.model_copy(update={"service": service.name, **fields})


def _fields(
    prompt: Prompt, act: Act, service: Service, item: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    shape, written = SHAPES[act.role][act.act], item.get("value")
    slot = service.slots.get(str(item.get("slot")))
    is_edit = act.role == "user" and act.act in EDITS
    if shape == "service":
        yield {}
    elif shape == "intent":
        if len(service.intents) == 1:
            yield {"value": next(iter(service.intents))}
        elif str(written) in service.intents:
            yield {"value": written}
    elif slot is None or (is_edit and not service.takes(slot.name)):
        return
    elif shape == "slot":
        yield {"slot": slot.name}
    else:
        # An `inform` would replace a list, which a model that names one more item does not mean.
        adds = is_edit and slot.is_list and act.act == "inform"
        sources = prompt.said(act.role) + prompt.remembered
        for part in written if slot.is_list and isinstance(written, list) else [written]:
            if (value := _value(slot, part, sources)) is not None:
                yield {"act": "add" if adds else act.act, "slot": slot.name, "value": value}


def _value(slot: Slot, written: Any, sources: Sequence[str]) -> Any:
    if not isinstance(written, str | bool):
        return None
    text = _spelling(written)
    if not slot.choices:
        return cut(text, sources)
    exact = [member for member in slot.choices if _spelling(member) == text]
    names = zip(slot.choices * 2, slot.choices + slot.labels, strict=False)
    close = {member for member, name in names if fold(label(name)) == fold(label(text))}
    return exact[0] if exact else close.pop() if len(close) == 1 else None


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else quote(value)
