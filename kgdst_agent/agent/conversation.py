"""All that the agent carries from one turn to the next. It does not grow with the turns."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from kgdst_agent.agent.reply import Call
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.turn import Turn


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
