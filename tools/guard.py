"""Find the arguments of a tool call that nothing backs."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kgdst_agent.dialogue.reducer import same
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.errors import SchemaError
from kgdst_agent.schema import Schema, Service, Slot
from kgdst_agent.schema.json_schema import service_from_tool
from kgdst_agent.tools.briefing import TRUSTED, describe
from kgdst_agent.tools.composed import is_composed
from kgdst_agent.tools.evidence import is_backed
from kgdst_agent.tools.transcript import Statement

SURE = 0.9
"""The confidence from which a tracked value outweighs a mere hint of another."""


@dataclass(frozen=True)
class Unbacked:
    """An argument's value, or one item of it, that only the model vouches for."""

    slot: Slot
    value: Any


class Guard:
    """Checks calls against defaults, the tracked state and what was said."""

    def __init__(
        self, schema: Schema, *, unchecked: Collection[str] = (), checked: Collection[str] = ()
    ) -> None:
        self.schema = schema
        self.unchecked, self.checked = (
            frozenset([names] if isinstance(names, str) else names)
            for names in (unchecked, checked)
        )

    def unbacked(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        statements: Sequence[Statement],
        belief: Belief,
        parameters: Mapping[str, Any] | None = None,
    ) -> list[Unbacked]:
        """The call's invented values. `parameters` is the tool's own JSON Schema, if it has one."""
        service = service_of(self.schema, tool)
        slots = {**_slots(parameters or {}), **(service.slots if service else {})}
        known = belief.state.get(service.name, {}) if service else {}
        found = []
        for name, value in _leaves(arguments):
            slot, path = slots.get(name, Slot(name)), f"{tool}.{name}"
            if _is_under(path, self.unchecked) or _holds(slot.default, value):
                continue
            if is_composed(slot, value) and not _is_under(path, self.checked):
                continue
            tracked = known.get(name)
            if tracked and tracked.confidence >= TRUSTED and _holds(tracked.value, value):
                continue
            is_disputed = tracked is not None and tracked.confidence >= SURE and not slot.is_list
            if not is_backed(tool, slot, value, statements, is_disputed=is_disputed):
                found.append(Unbacked(slot, value))
        return found


def refusal(tool: str, unbacked: Sequence[Unbacked]) -> str:
    """Tell the model why its call did not run, and what to ask."""
    asks = [describe(item.slot) | {"your_value": item.value} for item in unbacked]
    return (
        f"{tool} was not run, because neither the user nor a tool gave these values: "
        f"{json.dumps(asks, ensure_ascii=False, default=str)}. "
        "Ask the user for each, or propose a value and wait for their yes. If they have given it, "
        "use their own words. Leave out an optional argument that they did not give."
    )


def service_of(schema: Schema, tool: str | None) -> Service | None:
    """The service that a tool stands for: the one of its name, or with an intent of its name."""
    by_intent = (service for service in schema.services.values() if tool in service.intents)
    return schema.services.get(tool or "") or next(by_intent, None)


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value inside the arguments, under its slot's name. A blank claims nothing."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves(inner, f"{name}.{key}" if name else str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item, name)
    elif value is not None and value != "":
        yield name, value


def _slots(parameters: Mapping[str, Any]) -> dict[str, Slot]:
    """A tool's slots. An argument that a schema may not have is judged by its value alone."""
    slots: dict[str, Slot] = {}
    for key, spec in parameters.get("properties", {}).items():
        alone = {"$defs": parameters.get("$defs", {}), "properties": {key: _unlisted(spec)}}
        with suppress(SchemaError):
            slots.update(service_from_tool({"name": "tool", "parameters": alone}).slots)
    return slots


def _unlisted(spec: Any) -> Any:
    """Read a list of objects as one object, since each item's fields are checked one by one."""
    if isinstance(spec, list):
        return [_unlisted(part) for part in spec]
    if not isinstance(spec, dict):
        return spec
    if spec.get("type") == "array" and isinstance(items := spec.get("items"), dict):
        spec = items if "properties" in items else spec
    return {key: _unlisted(part) for key, part in spec.items()}


def _holds(whole: Any, value: Any) -> bool:
    return any(same(item, value) for item in (whole if isinstance(whole, list) else [whole]))


def _is_under(path: str, names: Collection[str]) -> bool:
    return any(f"{path}.".startswith(f"{name}.") for name in names)
