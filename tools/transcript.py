"""A host agent's messages as evidence, kept apart from them because hosts trim and summarise."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any, Literal, TypeAlias

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from pydantic import BaseModel

from kgdst_agent.dialogue.conversation import moment
from kgdst_agent.dialogue.messages import MAX_CHARACTERS, to_messages

STATE_KEY = "dialogue"
"""Where the `Turn` is, as JSON: in the agent's state, and in the artifact of the tracker's tool."""
CHARACTERS_KEPT = 100_000
_SPEAKERS = {"human": "user", "ai": "assistant"}

Clock: TypeAlias = datetime | Callable[[Any], datetime] | None
"""The user's time, or a function from the agent's `context` to it."""


class Statement(BaseModel):
    """Something that the user, the model or the application said."""

    id: str = ""
    role: Literal["user", "assistant", "data"]
    text: str
    at: datetime
    """When it was first seen, so that "tomorrow" keeps its meaning."""
    tool: str | None = None
    """The tool that returned it."""
    echo: str = ""
    """That call's arguments. A result that repeats them is no evidence for them."""


class Transcript(BaseModel):
    """The statements of one thread, and how far the tracker has read them."""

    version: Literal[1] = 1
    statements: list[Statement] = []
    last_read: str | None = None

    def with_messages(self, messages: Sequence[BaseMessage], now: datetime) -> list[Statement]:
        """The statements that have left the host's history, and then those that are in it."""
        seen = {statement.id: statement for statement in self.statements}
        present = [
            statement.model_copy(update={"at": old.at, "echo": old.echo})
            if (old := seen.get(statement.id)) and old is not statement
            else statement
            for statement in _statements(messages, now, seen)
        ]
        ids = {statement.id for statement in present}
        return [statement for statement in self.statements if statement.id not in ids] + present

    @classmethod
    def keeping(cls, statements: Sequence[Statement], last_read: str | None) -> "Transcript":
        """A transcript of bounded size, with the newest statements."""
        clipped = [
            s.model_copy(update={"text": s.text[:MAX_CHARACTERS], "echo": s.echo[:MAX_CHARACTERS]})
            if max(len(s.text), len(s.echo)) > MAX_CHARACTERS
            else s
            for s in reversed(statements)
        ]
        sizes = accumulate(len(statement.text) + len(statement.echo) for statement in clipped)
        kept = [s for s, size in zip(clipped, sizes, strict=True) if size <= CHARACTERS_KEPT]
        return cls(statements=kept[::-1], last_read=last_read)


def exchanges(statements: Sequence[Statement]) -> Iterator[tuple[str, Statement]]:
    """Each of the user's statements, after the assistant's last words before it."""
    said = ""
    for statement in statements:
        if statement.role == "user":
            yield said, statement
        if statement.role != "data":
            said = statement.text if statement.role == "assistant" else ""


def read_clock(clock: Clock, context: Any) -> datetime:
    return moment(clock(context) if callable(clock) else clock)


def is_summary(message: BaseMessage) -> bool:
    """LangChain's summary poses as a user's message, but a model wrote it."""
    return message.additional_kwargs.get("lc_source") == "summarization"


def tracked_in(message: BaseMessage) -> Any:
    """The turn in a result of the tracker's own tool, or `None` for any other message."""
    artifact = getattr(message, "artifact", None)
    return artifact.get(STATE_KEY) if isinstance(artifact, dict) else None


def _statements(
    messages: Sequence[BaseMessage], now: datetime, seen: Mapping[str, Statement]
) -> Iterator[Statement]:
    calls = {c["id"]: c["args"] for m in messages if isinstance(m, AIMessage) for c in m.tool_calls}
    for place, message in enumerate(messages):
        if is_summary(message) or tracked_in(message):
            continue
        # Most of a long history is as it was, and to read it again would slow each turn.
        old = seen.get(message.id or "")
        if old and (old.role, old.text) == (_SPEAKERS.get(message.type), message.content):
            yield old
            continue
        text, identity = _storable(message.text), message.id or str(place)
        if isinstance(message, ToolMessage) and message.status != "error":
            echo = json.dumps(calls.get(message.tool_call_id, {}), ensure_ascii=False, default=str)
            about: dict[str, Any] = {"tool": message.name, "echo": _storable(echo)}
            yield Statement(id=identity, role="data", text=text, at=now, **about)
        elif isinstance(message, SystemMessage):
            yield Statement(id=identity, role="data", text=text, at=now)
        else:
            for spoken in to_messages([message]):
                yield Statement(id=identity, role=spoken.role, text=text, at=now)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
