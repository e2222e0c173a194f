"""Messages, as the tracker reads them."""

from pydantic import BaseModel, ConfigDict

from kgdst_agent.dialogue.acts import Act, Role


class Message(BaseModel):
    """What one side said."""

    model_config = ConfigDict(frozen=True)

    role: Role
    content: str
    acts: list[Act] | None = None
    """What the message does, where that is known. `None` leaves it to the model."""
    id: str | None = None
