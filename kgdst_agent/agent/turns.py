"""Carry one turn out: decide, record the intent to call, call, and record how it went."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from kgdst_agent.agent import calls, moves
from kgdst_agent.agent.conversation import Conversation
from kgdst_agent.agent.moves import Decision, Move
from kgdst_agent.agent.policy import Policy
from kgdst_agent.agent.replies import joined
from kgdst_agent.agent.reply import Call, Entry, Reply
from kgdst_agent.agent.situation import Situation, StateTracker
from kgdst_agent.agent.voice import Voice
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.errors import KgdstError, StorageError

if TYPE_CHECKING:
    from kgdst_agent.agent.sessions import Sessions

HandOff = Callable[[str, Turn], Any]
"""Given the session's name and its state. It may be async. Text that it returns is shown."""

CONTENTION_WAIT, OUTAGE_WAIT = 60.0, 10.0
RECENT_KEPT, RECENT_LENGTH = 10, 300


@dataclass(frozen=True)
class Parts:
    """What every turn of an agent shares."""

    tracker: StateTracker
    policy: Policy
    voice: Voice
    sessions: "Sessions"
    handoff: HandOff | None
    timeout: float | None


@dataclass(frozen=True)
class Message:
    """One message to one session."""

    parts: Parts
    session: str
    id: str
    text: str
    now: datetime
    loop: calls.Loop | None = None

    def answer(self, hear: Callable[[Situation], None]) -> Reply:
        """Reply and commit. If another writer commits first, start again from what it left."""
        sessions = self.parts.sessions
        for attempt in _attempts(CONTENTION_WAIT):
            before = self._load()
            if earlier := sessions.find(self.session, self.id):
                return Reply(**dict(earlier), turn=before.turn)
            situation = self._situation(before.model_copy(deep=True))
            if attempt and situation.was_asked("confirm"):
                situation.asked = None  # The user has not seen the other writer's read-back.
            hear(situation)
            if reply := self._carry_out(situation, before):
                return reply
        raise _busy(self.session)

    def undo(self) -> Reply:
        sessions, say = self.parts.sessions, self.parts.voice.replies
        for _ in _attempts(CONTENTION_WAIT):
            current = self._load()
            if current.length <= current.fixed:
                told = Move("cannot_undo" if current.length else "nothing_to_undo")
                text, reason = say(told), "No turn can be undone."
                return Reply(id=self.id, user="", text=text, reason=reason, turn=current.turn)
            earlier = sessions.before(self.session, current).fitted(self.parts.tracker.schema)
            if sessions.retract(self.session, earlier):
                # The question is put again, as the next yes will answer it.
                text = joined([say(Move("undone")), earlier.said if earlier.question else ""])
                reason = "The last turn was undone."
                return Reply(id=self.id, user="", text=text, reason=reason, turn=earlier.turn)
        raise _busy(self.session)

    def _carry_out(self, situation: Situation, before: Conversation) -> Reply | None:
        parts, conversation = self.parts, situation.conversation
        untold = [moves.about_call("unknown", before.running)] if before.running else []
        conversation.running, conversation.length = None, before.length + 1
        decision = parts.voice.settle(parts.policy.decide(situation)).after(untold)
        made = []
        if decision.call or decision.hand_off:
            call, function = self._prepare(situation, decision)
            if not call.read_only:
                return self._change(situation, before, decision, call, function)
            made = [calls.run(call, function, parts.timeout, self.loop)]
            _conclude(situation, made[0])
            decision = self._report(situation, made[0], decision)
        entry = self._entry(conversation, decision, made)
        if parts.sessions.append(self.session, conversation, entry, before):
            return Reply(**dict(entry), turn=conversation.turn)
        return None

    def _prepare(self, situation: Situation, decision: Decision) -> tuple[Call, Callable[[], Any]]:
        goal, handoff = decision.call, self.parts.handoff
        if goal is None and handoff:
            return Call(name="hand_off"), partial(handoff, self.session, situation.turn)
        if goal is None or not situation.allows(goal):
            name = goal.intent.name if goal else "a missing hand-off hook"
            raise KgdstError(
                f"The policy asked to call {name}, which is not allowed now. "
                "Check `situation.allows(goal)` first."
            )
        intent = goal.intent
        call = Call(
            name=intent.name,
            service=goal.service.name,
            arguments=goal.arguments,
            details=moves.details(goal),
            read_only=intent.read_only,
        )
        return call, partial(intent.function or (lambda **_: None), **goal.validated())

    def _change(
        self,
        situation: Situation,
        before: Conversation,
        decision: Decision,
        call: Call,
        function: Callable[[], Any],
    ) -> Reply | None:
        """Make a call that changes something. Only the writer that commits the intent makes it."""
        parts, conversation = self.parts, situation.conversation
        # What is committed first is the whole turn as it must stand if this process now dies.
        _conclude(situation, call)
        conversation.running, conversation.fixed = call, conversation.length
        unknown = Decision([moves.about_call("unknown", call)], decision.reason)
        entry = self._entry(conversation, unknown.after(decision.moves), [call])
        if not parts.sessions.append(self.session, conversation, entry, before):
            return None
        call = calls.run(call, function, parts.timeout, self.loop)
        for attempt in _attempts(OUTAGE_WAIT):
            with suppress(StorageError):
                if reply := self._settle(self._load() if attempt else conversation, call, decision):
                    return reply
        raise StorageError(
            f"{call.name} ran and ended as {call.status!r}, but that could not be saved in the "
            f"session {self.session!r}. It will not run again. Check the sessions' database."
        )

    def _settle(self, stored: Conversation, call: Call, decision: Decision) -> Reply | None:
        """Replace "unknown" with the outcome, in whatever state other writers have left."""
        sessions, conversation = self.parts.sessions, stored.model_copy(deep=True)
        situation, last = (
            self._situation(conversation),
            conversation.last_call(call.service, call.name),
        )
        is_overtaken = conversation.running is None or conversation.running.id != call.id
        if last and last.id == call.id:  # A later call's record, perhaps in doubt, must stand.
            _conclude(situation, call)
        if not is_overtaken:
            conversation.running = None
        conversation.fixed = conversation.length
        report = self._report(situation, call, decision)
        # When two replies have crossed, a yes could be meant for either.
        report = report.unasked() if is_overtaken else report
        entry = self._entry(conversation, report, [call])
        is_erased = is_overtaken and sessions.find(self.session, self.id) is None
        if is_erased or sessions.amend(self.session, conversation, entry):
            return Reply(**dict(entry), turn=conversation.turn)
        return None

    def _report(self, situation: Situation, call: Call, decision: Decision) -> Decision:
        report = self.parts.policy.report(situation, call).after(decision.moves)
        return replace(report, reason=f"{decision.reason} {report.reason}")

    def _entry(self, conversation: Conversation, decision: Decision, made: list[Call]) -> Entry:
        said = self.parts.voice.say(decision, conversation)
        latest = [text[:RECENT_LENGTH] for text in (said.text, self.text)]
        conversation.recent = [*latest, *conversation.recent][:RECENT_KEPT]
        return Entry(
            id=self.id,
            user=self.text,
            text=said.text,
            calls=made,
            sources=list(said.sources),
            reason=decision.reason,
        )

    def _load(self) -> Conversation:
        return self.parts.sessions.load(self.session).fitted(self.parts.tracker.schema)

    def _situation(self, conversation: Conversation) -> Situation:
        parts = self.parts
        return Situation(parts.tracker, conversation, self.text, self.now, bool(parts.handoff))


def _conclude(situation: Situation, call: Call) -> None:
    """Note a call, and close or reopen its task unless that has moved on meanwhile."""
    situation.conversation.note(call)
    task = situation.turn.task(call.service)
    if task and task.intent == call.name and situation.goal(task).arguments == call.arguments:
        name: Any = "notify_success" if call.status == "done" else "notify_failure"
        situation.apply([Act(act=name, service=call.service, role="assistant")])


def _attempts(seconds: float) -> Iterator[int]:
    """Count until the time is up, with random pauses that keep rival writers out of step."""
    deadline, attempt = time.monotonic() + seconds, 0
    while attempt < 2 or time.monotonic() < deadline:
        yield attempt
        attempt += 1
        time.sleep(random.uniform(0, min(0.005 * attempt, 0.2)))


def _busy(session: str) -> StorageError:
    return StorageError(
        f"Other writers kept changing the session {session!r}, so this turn was not saved. "
        "Send it again."
    )
