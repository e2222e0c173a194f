"""The two ways in which a language model writes acts: JSON, and shorthand where tokens are slow."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kgdst_agent.dialogue.acts import Act, Role
from kgdst_agent.schema import Service

ROLES: tuple[Role, ...] = ("assistant", "user")
NOTHING, MORE, END = " none", ";", ".\n"


def quote(value: Any) -> str:
    """Write a value as JSON, inside which no text can pass for a line of the prompt."""
    return json.dumps(value, ensure_ascii=False, default=str)


def quote_name(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() else quote(name)


class Json:
    """What structured output and `llm_acts.parse` expect."""

    def answer(self, acts: Sequence[Act]) -> str:
        return quote({role: _items([a for a in acts if a.role == role]) for role in ROLES})

    def listed(self, acts: Sequence[Act]) -> str:
        return quote(_items(acts))


@dataclass(frozen=True)
class Shorthand:
    """A line for each side, such as `User acts: affirm; inform city="Oslo".`

    It names a service only where the act would fit another of `services` too.
    """

    services: Sequence[Service]

    def answer(self, acts: Sequence[Act]) -> str:
        sides = ((role, [act for act in acts if act.role == role]) for role in ROLES)
        lines = (self.line(role, own) + END for role, own in sides if own or role == "user")
        return "".join(lines).strip()

    def listed(self, acts: Sequence[Act]) -> str:
        return f"{MORE} ".join(map(self.item, acts))

    def line(self, role: Role, acts: Sequence[Act]) -> str:
        """One side's acts, without the `END`."""
        return self.opening(role) + (f" {self.listed(acts)}" if acts else NOTHING)

    def opening(self, role: Role) -> str:
        return f"{role.title()} acts:"

    def item(self, act: Act) -> str:
        if act.slot is not None:
            names, fitting = [act.slot], [s for s in self.services if act.slot in s.slots]
        elif act.value is not None:
            names = [str(act.value)]
            fitting = [s for s in self.services if names[0] in s.intents]
        else:
            names, fitting = [], list(self.services)
        if act.service and [service.name for service in fitting] != [act.service]:
            names.insert(0, act.service)
        value = "" if act.slot is None or act.value is None else f"={quote(act.value)}"
        return f"{act.act} {'/'.join(map(quote_name, names))}".strip() + value


def _items(acts: Sequence[Act]) -> list[dict[str, Any]]:
    fields = {"act", "service", "slot", "value"}
    return [act.model_dump(include=fields, exclude_none=True) for act in acts]
