"""The one internal schema that every kind of user schema becomes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from kgdst_agent.errors import InputError, unknown

Kind = Literal["text", "enum", "boolean", "integer", "number", "date", "time", "datetime", "email"]


@dataclass(frozen=True)
class Limits:
    """JSON Schema's bounds. On a list, all but the last two are about each item."""

    minimum: float | None = None
    maximum: float | None = None
    exclusive_minimum: float | None = None
    exclusive_maximum: float | None = None
    multiple_of: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None


@dataclass(frozen=True)
class Slot:
    """One value that a conversation can give. A field of a nested object is named `outer.inner`."""

    name: str
    kind: Kind = "text"
    description: str = ""
    is_list: bool = False
    members: tuple[Any, ...] = ()
    """An enum's members, as the schema spells them."""
    catalogue: tuple[str, ...] = field(default=(), repr=False)
    """The known values of a text slot, too many to show to a model."""
    pattern: str | None = None
    has_default: bool = False
    default: Any = None
    depends_on: tuple[str, ...] = ()
    """Slots whose change makes this one's value stale."""
    limits: Limits = Limits()
    labels: tuple[str, ...] = ()
    """A name for each member, where the schema has them: `HIGH` for a member `3`."""
    path: tuple[str, ...] = ()
    """The keys that lead to the value in a call. Empty means that the name is the only key."""
    required_with: tuple[str, ...] = ()
    """The path of an optional object that needs this slot once any part of it is given."""
    tense: str | None = None
    """`past` or `future`, for a day that cannot be on the other side of today."""

    @property
    def names(self) -> dict[Any, str]:
        """The label of each member that has one."""
        return dict(zip(self.members, self.labels, strict=False))

    @property
    def choices(self) -> tuple[Any, ...]:
        """The closed set of values that a model picks from; empty when it copies words."""
        return (True, False) if self.kind == "boolean" else self.members


@dataclass(frozen=True)
class Intent:
    """Something that a user can get done."""

    name: str
    description: str = ""
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    read_only: bool = False
    function: Callable[..., Any] | None = field(default=None, compare=False, repr=False)

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.required + self.optional


@dataclass(frozen=True)
class Service:
    """Intents that share slots. A function is a service with one intent, both named after it."""

    name: str
    description: str
    slots: Mapping[str, Slot]
    """In schema order. Slots that no intent takes describe results."""
    intents: Mapping[str, Intent]
    validator: type[BaseModel] | None = field(default=None, compare=False, repr=False)
    """The Pydantic model of the arguments, when they were declared in Python."""
    blanks: Mapping[tuple[str, ...], Any] = field(default_factory=dict, repr=False)
    """By path, the `None` or `{}` that a call must hold where the user has to give nothing."""

    def takes(self, slot: str) -> bool:
        """Whether `slot` is an argument, and so has a place in the state."""
        return any(slot in intent.arguments for intent in self.intents.values())

    def requires(self, slot: str) -> bool:
        return any(slot in intent.required for intent in self.intents.values())


@dataclass(frozen=True)
class Schema:
    """All the services on offer."""

    services: Mapping[str, Service]

    def service(self, name: str) -> Service:
        if name not in self.services:
            raise InputError(unknown("service", name, self.services))
        return self.services[name]
