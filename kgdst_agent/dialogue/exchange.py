"""What a model is given for one turn, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.schema import Schema, Service, Slot


@dataclass(frozen=True)
class Grounding:
    """The part of one service that retrieval picked for a turn."""

    service: Service
    slots: Sequence[Slot]
    """In schema order."""
    values: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """By slot, the likeliest values of a catalogue or of an enum too long to show whole."""
    score: float = 0.0
    """How similar the service is to the exchange, up to 1."""

    def choices(self, slot: Slot) -> Sequence[Any]:
        """The members that a model may pick; empty when it copies words."""
        return self.values.get(slot.name, slot.choices) if slot.choices else ()


@dataclass(frozen=True)
class Exchange:
    """The assistant's last message and the user's reply, with what is known and retrieved."""

    schema: Schema
    belief: Belief
    assistant: str
    user: str
    assistant_acts: Sequence[Act] | None = None
    """What the assistant's message did, when that is known and need not be read."""
    knowledge: Sequence[Grounding] = ()
    """The candidate services, best first. The active task's service is always among them."""
    history: Sequence[Message] = ()
    """The messages before this exchange, as many as the model's `history` asks for."""
    services: Sequence[str] | None = None
    """The only services to track, when the caller named them."""
    now: datetime | None = None


@dataclass(frozen=True)
class Reading:
    """A model's account of one exchange."""

    acts: Sequence[Act]
    """The user's acts, and the assistant's unless they were given."""
    prompt: str = ""
    output: str = ""
    usage: Usage = field(default_factory=Usage)
    unreadable: bool = False
    certainty: float = 1.0
    """The probability of the least sure decision, including decisions that nothing was said."""


class Model(Protocol):
    """Anything that can read exchanges. It must be safe to call from several threads."""

    @property
    def history(self) -> int | None:
        """How many messages before the exchange it reads. `None` is all of them."""

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]: ...
