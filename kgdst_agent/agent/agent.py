"""`Agent`: a working assistant from your functions and a folder of documents."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import datetime
from functools import partial
from os import PathLike
from typing import Any
from uuid import uuid4

from kgdst_agent.agent.answers import Answers, Quotations
from kgdst_agent.agent.calls import Loop
from kgdst_agent.agent.hearing import hear
from kgdst_agent.agent.intents import IntentDetector, by_name
from kgdst_agent.agent.phrases import Phrases
from kgdst_agent.agent.phrasing import Phraser
from kgdst_agent.agent.policy import Policy
from kgdst_agent.agent.replies import Overrides, Replies, Templates
from kgdst_agent.agent.reply import Entry, Reply
from kgdst_agent.agent.situation import Situation
from kgdst_agent.agent.turns import HandOff, Message, Parts
from kgdst_agent.agent.voice import Voice
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.conversation import moment
from kgdst_agent.dialogue.messages import readable
from kgdst_agent.errors import InputError, InvalidValueError, unknown
from kgdst_agent.tracker import Tracker

TURNS_AT_ONCE = 32


class Agent:
    """Asks for what is missing, confirms, calls, and answers side questions from documents.

    `functions`, `docs` and `model` are as for `Tracker`; or give a `Tracker`, or any other state
    tracker, in place of `functions`. `intents`, `policy`, `replies` and `answers` replace the other
    four modules. `sessions` is a SQLite file, a PostgreSQL URL or ":memory:". A function gets
    `timeout` seconds on a thread of its own; with `None` it has no limit, and runs on the turn's.
    One agent serves any number of sessions, threads and asyncio tasks.
    """

    def __init__(
        self,
        functions: Any,
        docs: str | PathLike[str] | None = None,
        model: Any = None,
        *,
        sessions: str | PathLike[str] | None = None,
        timeout: float | None = 30.0,
        handoff: HandOff | None = None,
        templates: Overrides | None = None,
        phrases: Phrases | None = None,
        intents: IntentDetector = by_name,
        policy: Policy | None = None,
        replies: Replies | None = None,
        answers: Answers | None = None,
    ) -> None:
        from kgdst_agent.agent.sessions import Sessions

        if timeout is not None and not timeout > 0:
            raise InputError(f"The timeout is {timeout!r}. Give seconds above 0, or None.")
        is_tracker = hasattr(functions, "step")
        if is_tracker and (docs is not None or model is not None):
            raise InputError(
                "Give `docs` and `model` to the tracker, not to the agent that uses it."
            )
        self.tracker: Tracker = functions if is_tracker else Tracker(functions, model, docs)
        self.sessions = Sessions(sessions)

        plain = Templates(templates)
        write = getattr(getattr(self.tracker, "model", None), "write", None)
        phraser = Phraser(write, plain) if write else None
        # A question that you worded yourself stays as you wrote it.
        replies = replies or (phraser if phraser and not templates else plain)
        answers = answers or Quotations(getattr(self.tracker, "documents", None), replies, phraser)
        voice = Voice(plain, replies, answers)
        self._parts = Parts(
            self.tracker, policy or Policy(), voice, self.sessions, handoff, timeout
        )
        self._hear = partial(hear, phrases=phrases or Phrases(), intents=intents)
        # Not the loop's own pool: a turn waits for async functions, which may need that one.
        self._threads = ThreadPoolExecutor(TURNS_AT_ONCE, "kgdst-turn")

    def respond(
        self,
        text: str,
        session: str = "default",
        now: datetime | None = None,
        *,
        id: str | None = None,
    ) -> Reply:
        """Reply to a message. The turn is saved before this returns.

        `now` is the user's local time. A message whose `id` was seen before gets its first reply.
        """
        return self._message(text, session, now, id).answer(self._hear)

    async def arespond(
        self,
        text: str,
        session: str = "default",
        now: datetime | None = None,
        *,
        id: str | None = None,
    ) -> Reply:
        """`respond`, off the event loop. Async functions run on it. The turn outlives a cancel."""
        loop = asyncio.get_running_loop()
        answer = partial(self._message(text, session, now, id, loop).answer, self._hear)
        return await loop.run_in_executor(self._threads, copy_context().run, answer)

    def edit(
        self,
        service: str,
        values: Mapping[str, Any],
        session: str = "default",
        now: datetime | None = None,
    ) -> Reply:
        """Set slots from your own code, or clear them with `None`. Show the user the reply."""
        known = self.tracker.schema.service(service)
        for name in values:
            if not known.takes(name):
                raise InputError(unknown("slot", name, filter(known.takes, known.slots)))
        acts = [
            Act(act="clear" if value is None else "inform", service=service, slot=name, value=value)
            for name, value in values.items()
        ]

        def apply(situation: Situation) -> None:
            turn = self.tracker.apply(situation.turn, acts, now)
            for problem in turn.problems:
                raise InvalidValueError(f"{problem.slot}: {problem.reason}")
            situation.conversation.turn, situation.asked = turn, None

        return self._message("", session, now).answer(apply)

    def undo(self, session: str = "default") -> Reply:
        """Take back the last turn. A call that changed something stays, and the reply says so."""
        return self._message("", session).undo()

    def reset(self, session: str = "default") -> None:
        """Forget a session. What its calls did stays done."""
        self.sessions.delete(session)

    def history(self, session: str = "default") -> list[Entry]:
        return self.sessions.history(session)

    def _message(
        self,
        text: object,
        session: str,
        now: datetime | None = None,
        id: str | None = None,
        loop: Loop | None = None,
    ) -> Message:
        if not isinstance(text, str):
            raise InputError(f"A message must be a string, not {type(text).__name__}.")
        id = uuid4().hex if id is None else id
        return Message(self._parts, session, id, readable(text), moment(now), loop)
