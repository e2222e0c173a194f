"""What is known after a turn."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from kgdst_agent.dialogue.acts import Act

Status = Literal["collecting", "confirming", "ready", "done", "cancelled"]


class SlotValue(BaseModel):
    """A slot's typed value, and the wording in which it was first said."""

    model_config = ConfigDict(frozen=True)

    value: Any
    text: str
    confidence: float = 1.0
    dontcare: bool = False


class Task(BaseModel):
    """An intent that the user has started."""

    model_config = ConfigDict(frozen=True)

    service: str
    intent: str
    status: Status = "collecting"

    @property
    def is_open(self) -> bool:
        return self.status not in ("done", "cancelled")

    def with_status(self, status: Status) -> Self:
        return self.model_copy(update={"status": status})


class Mention(BaseModel):
    """A value that came up earlier, which the user may refer to."""

    model_config = ConfigDict(frozen=True)

    service: str
    slot: str
    text: str
    value: Any = None
    """What the words resolved to when they were said, if they filled a slot."""


class Problem(BaseModel):
    """A value that was refused. The slot keeps what it had."""

    model_config = ConfigDict(frozen=True)

    service: str
    slot: str
    text: str
    reason: str


class Belief(BaseModel):
    """All that the reducer carries from one turn to the next. It does not grow with the turns."""

    state: dict[str, dict[str, SlotValue]] = {}
    """Values by service and slot. Unset slots are absent, and defaults are never filled in."""
    tasks: list[Task] = []
    """The started tasks, the active one last."""
    offers: list[Act] = []
    """The assistant's offers that the user has neither taken nor refused."""
    mentions: list[Mention] = []
    """The latest values of either side, the newest last."""

    @property
    def active(self) -> Task | None:
        return self.tasks[-1] if self.tasks else None

    def task(self, service: str, intent: str | None = None) -> Task | None:
        """The latest task of a service, or of one of its intents."""
        matches = (t for t in self.tasks[::-1] if t.service == service)
        return next((t for t in matches if intent in (None, t.intent)), None)
