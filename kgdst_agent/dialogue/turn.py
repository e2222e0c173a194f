"""What the tracker returns for each user turn."""

from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.state import Belief, Problem
from kgdst_agent.errors import InputError, first_fault
from kgdst_agent.schema import nest

Filled = TypeVar("Filled", bound=BaseModel)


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
    id: str | None = None
    digest: str = ""
    lead_in: str = ""


class Turn(Belief):
    """The state after one user turn. Pass it back as `previous`; it can be stored as JSON."""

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

    def values(self, service: str) -> dict[str, Any]:
        """A service's typed values, nested as its schema is, without the "no preference" ones."""
        known = self.state.get(service, {})
        return nest({name: slot.value for name, slot in known.items() if not slot.dontcare})

    def as_model(self, model: type[Filled], service: str | None = None) -> Filled:
        """A finished task as an instance of your own model, by default the service of that name."""
        try:
            return model.model_validate(self.values(service or model.__name__), by_name=True)
        except ValidationError as error:
            raise InputError(
                f"{model.__name__} is not complete: {first_fault(error)} "
                "Follow `next_actions` until none is a request."
            ) from error
