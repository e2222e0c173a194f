"""What the tracker returns for each user turn."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.state import Belief, Problem


class NextAction(BaseModel):
    """What the assistant should do next for the active task."""

    action: Literal["request", "confirm", "call"]
    service: str
    intent: str
    slot: str | None = None
    """The slot to ask for."""
    arguments: dict[str, Any] | None = None
    """The values to confirm or to call with."""


class Passage(BaseModel):
    """A piece of a document."""

    source: str
    text: str
    title: str = ""
    """The headings above the passage, or the question that it answers."""
    score: float = 0.0


class Usage(BaseModel):
    """The tokens that a turn took."""

    prompt_tokens: int = 0
    completion_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
        )


class Trace(BaseModel):
    """How a turn was read."""

    retrieved: list[str] = []
    prompt: str = ""
    output: str = ""


class Cursor(BaseModel):
    """Where reading stopped, so that the next call finds the newer messages."""

    count: int = 0
    digest: str = ""


class Turn(Belief):
    """The state after one user turn. Pass it back as `previous`; it survives a trip through JSON."""

    turn: int = -1
    """The user turn, counted from 0. It is -1 until the user has spoken."""
    acts: list[Act] = []
    """What the assistant's last message and the user's reply did."""
    next_actions: list[NextAction] = []
    out_of_scope: bool = False
    documents: list[Passage] = []
    """For an out-of-scope turn, the passages that may answer it, best first."""
    problems: list[Problem] = []
    """The values that this turn gave and the schema refused."""
    unreadable: bool = False
    """The model's output did not parse, so the state is as it was."""
    usage: Usage = Usage()
    cursor: Cursor = Cursor()
    trace: Trace = Field(default=Trace(), exclude=True, repr=False)
