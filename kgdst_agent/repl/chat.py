"""One conversation with an assistant, remembered well enough to explain it and to save it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from os.path import relpath
from pathlib import Path
from uuid import uuid4

from kgdst_agent.agent import Agent, Reply
from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.repl.assistant import Assistant
from kgdst_agent.repl.script import Script, Step


class Chat:
    """One session of an agent."""

    def __init__(self, assistant: Assistant, agent: Agent, session: str) -> None:
        self.assistant, self.agent, self.session = assistant, agent, session
        self.last: Reply | None = None
        self._steps: dict[str, Step] = {}

    @property
    def turn(self) -> Turn:
        return self.agent.sessions.load(self.session).turn

    def say(self, text: str, now: datetime | None = None) -> Reply:
        # To the minute, so that a saved test need not give a new time for every turn.
        now = now or datetime.now().astimezone().replace(second=0, microsecond=0)
        self.last = self.agent.respond(text, self.session, now)
        self._steps[self.last.id] = Step.of(self.last, now)
        return self.last

    def undo(self) -> Reply:
        self.last = self.agent.undo(self.session)
        return self.last

    def reset(self) -> None:
        self.agent.reset(self.session)
        self.last = None

    def script(self, folder: Path) -> Script:
        """The conversation as a test, to be saved in `folder`.

        A session does not keep the state after each turn, so turns from an earlier run expect only
        their calls and sources.
        """
        steps, now, heard = [], None, None
        for entry in self.agent.history(self.session):
            step = self._steps.get(entry.id) or Step.of(entry)
            since = None if step.now == now else step.now
            steps.append(step.model_copy(update={"assistant": heard, "now": since}))
            now, heard = step.now, entry.text
        given = self.assistant
        places = {"app": given.app, "schema": given.schema, "docs": given.docs}
        paths = {name: relpath(path, folder) for name, path in places.items() if path}
        return Script.model_validate({**paths, "turns": steps})


@contextmanager
def open_chat(assistant: Assistant, session: str | None = None) -> Iterator[Chat]:
    """Resume the named session, or start one that leaves nothing behind."""
    agent = assistant.load(lasting=session is not None)
    chat = Chat(assistant, agent, f"chat-{uuid4().hex}" if session is None else session)
    agent.sessions.load(chat.session)  # A bad name or a damaged session is told before any typing.
    try:
        yield chat
    finally:
        if session is None:
            chat.reset()
