"""All that the agent carries from one turn to the next. It does not grow with the turns."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from kgdst_agent.agent.reply import Call
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Schema, Service
from kgdst_agent.values import restore


class Question(BaseModel):
    """What the assistant is waiting to hear. It gives a bare yes or no its meaning."""

    kind: Literal["slot", "check", "confirm", "change", "doubt", "pick", "resume", "hand_off"]
    service: str = ""
    intent: str = ""
    slot: str | None = None
    arguments: dict[str, Any] | None = None
    """What was read back, as JSON values."""


class Results(BaseModel):
    """The items that the latest call returned. The other fields are places in `items`."""

    call: Call
    items: list[dict[str, Any]]
    shown: list[int] = []
    seen: list[int] = []
    focus: int | None = None
    """The item under discussion."""
    picked: int | None = None


class Conversation(BaseModel):
    """One session's state."""

    turn: Turn = Turn()
    said: str = ""
    """The assistant's last message as the tracker reads it: plain, and with no quoted passage."""
    acts: list[Act] = []
    """What that message did."""
    question: Question | None = None
    recent: list[str] = []
    """The starts of the latest messages, newest first. They tell the documents what "it" is."""
    rejected: list[str] = []
    """The latest wordings of values that the user said were wrong."""
    results: Results | None = None
    calls: dict[str, Call] = {}
    """The latest call of each intent, without its result."""
    running: Call | None = None
    """A call that was about to start when this was saved, and of which the user knows nothing."""
    strikes: int = 0
    """How many turns in a row have got nowhere."""
    length: int = 0
    """How many entries the history has."""
    fixed: int = 0
    """How many of them can no longer be undone, because a call has changed something since."""
    version: str | None = Field(default=None, exclude=True)
    """The stored version that this was read from."""

    def last_call(self, service: str, intent: str) -> Call | None:
        return self.calls.get(f"{service}.{intent}")

    def note(self, call: Call) -> None:
        self.calls[f"{call.service}.{call.name}"] = call.model_copy(update={"result": None})

    def fitted(self, schema: Schema) -> Self:
        """Give stored values their types again, and drop what the schema has no place for now."""
        services, asked = schema.services, self.question
        tasks = [task for task in self.turn.tasks if task.service in services]
        self.turn.tasks = [task for task in tasks if task.intent in services[task.service].intents]
        self.turn.state = {
            name: dict(_typed(services[name], values))
            for name, values in self.turn.state.items()
            if name in services
        }
        if asked and asked.service:
            is_there = self.turn.task(asked.service, asked.intent) is not None
            if not is_there or (asked.slot and not services[asked.service].takes(asked.slot)):
                self.question, self.acts = None, []
        return self


def _typed(service: Service, values: dict[str, SlotValue]) -> Iterator[tuple[str, SlotValue]]:
    for name in filter(service.takes, values):
        with suppress(InvalidValueError):
            value = (
                None if values[name].dontcare else restore(service.slots[name], values[name].value)
            )
            yield name, values[name].model_copy(update={"value": value})
