"""What the agent returns, and what it keeps of each turn."""

from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.dialogue.turn import Passage, Turn

Outcome = Literal["done", "failed", "timed_out", "unknown"]


class Call(BaseModel):
    """One run of a function. Its arguments and its result are JSON values."""

    id: str = Field(default_factory=lambda: uuid4().hex)
    name: str
    arguments: dict[str, Any] = {}
    details: str = ""
    """The arguments as the user was told them."""
    service: str = ""
    read_only: bool = False
    status: Outcome = "unknown"
    """`unknown` until the function returns, and for good if a crash or the network cut it off."""
    result: Any = None
    error: str = ""
    """What went wrong, for the developer."""
    refusal: str = ""
    """What went wrong, in words that the function meant for the user."""

    @property
    def is_in_doubt(self) -> bool:
        """Whether it may or may not have changed something."""
        return not self.read_only and self.status in ("timed_out", "unknown")


class Entry(BaseModel):
    """One turn of a session's history."""

    id: str
    user: str
    text: str
    """The assistant's reply."""
    calls: list[Call] = []
    sources: list[Passage] = []
    """The passages that the reply cites."""
    reason: str = ""
    """Why the policy replied as it did."""


class Reply(Entry):
    """The assistant's reply, with the state that the turn left."""

    turn: Turn

    @property
    def state(self) -> dict[str, dict[str, SlotValue]]:
        return self.turn.state

    def __str__(self) -> str:
        return self.text
