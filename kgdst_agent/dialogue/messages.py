"""Messages and dialogues, as the tracker reads them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from kgdst_agent.dialogue.acts import Act, Role
from kgdst_agent.errors import InputError, first_fault, unknown

MAX_CHARACTERS = 20_000
"""The longest message that is read. A longer one is refused, never cut."""

_ROLES: dict[str, Role | None] = {
    **{"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"},
    **{"system": None, "developer": None, "tool": None, "function": None},
}


class Message(BaseModel):
    """What one side said."""

    model_config = ConfigDict(frozen=True)

    role: Role
    content: str
    acts: list[Act] | None = None
    """What the message does, where that is known. `None` leaves it to the model."""
    id: str | None = None


class Dialogue(BaseModel):
    """One conversation of a batch."""

    id: str | int | None = None
    messages: list[Message]
    now: datetime | None = None
    services: list[str] | None = None

    @field_validator("messages", mode="before")
    @classmethod
    def _any_messages(cls, messages: Any) -> list[Message]:
        return to_messages(messages)

    @classmethod
    def of(cls, source: Any) -> "Dialogue":
        """Check a dialogue that was given as a dict."""
        try:
            return cls.model_validate(source)
        except ValidationError as error:
            raise InputError(
                f'{first_fault(error)} A dialogue is {{"id": ..., "messages": [...]}}.'
            ) from error


def to_messages(messages: Any) -> list[Message]:
    """Read OpenAI-style dicts, LangChain messages or `(role, text)` pairs. A string is the user's.

    System prompts, tool results and bare tool calls are no part of the conversation.
    """
    if isinstance(messages, str):
        messages = [("user", messages)]
    if isinstance(messages, Mapping | BaseModel) or not isinstance(messages, Iterable):
        raise InputError(f"`messages` must be a list of messages, not a {type(messages).__name__}.")
    found = (_message(number, message) for number, message in enumerate(messages, 1))
    return [message for message in found if message]


def readable(text: str) -> str:
    """Refuse a message that is too long, and replace lone surrogates, which cannot be stored."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"A message has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Send it in parts, or give long texts as documents."
        )
    return text.encode(errors="replace").decode()


def _message(number: int, source: Any) -> Message | None:
    if isinstance(source, Message):
        return source
    name, content, fields = _parts(number, source)
    if name not in _ROLES:
        raise InputError(f"Message {number}: {unknown('role', name, _ROLES)}")
    role = _ROLES[name]
    if role is None:
        return None
    if content is None and role == "user":
        raise InputError(f'Message {number} has no "content". Put the user\'s words there.')
    text, acts = _text(number, content), fields.get("acts")
    if role == "assistant" and not text and not acts:
        return None
    try:
        if isinstance(acts, list):
            acts = [dict(a) | {"role": role} if isinstance(a, Mapping | Act) else a for a in acts]
        identity = fields.get("id")
        return Message(role=role, content=text, acts=acts, id=str(identity) if identity else None)
    except ValidationError as error:
        raise InputError(f"Message {number}: {first_fault(error)}") from error


def _parts(number: int, source: Any) -> tuple[str, Any, Mapping[str, Any]]:
    """A message's role, its content and its other fields."""
    if isinstance(source, Mapping) and (role := source.get("role", source.get("type"))):
        return str(role).lower(), source.get("content"), source
    if isinstance(source, tuple | list) and len(source) == 2:
        return str(source[0]).lower(), source[1], {}
    if hasattr(source, "content") and (
        role := getattr(source, "role", getattr(source, "type", ""))
    ):
        fields = {**getattr(source, "additional_kwargs", {}), "id": getattr(source, "id", None)}
        return str(role).removesuffix("MessageChunk").lower(), source.content, fields
    raise InputError(
        f'Message {number} has no role. Write it as {{"role": "user", "content": "..."}}.'
    )


def _text(number: int, content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, Sequence):
        raise InputError(f"Message {number}: the content must be text, not {content!r:.60}.")
    parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
    return "\n".join(part for part in parts if isinstance(part, str))
