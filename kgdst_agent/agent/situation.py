"""One turn as the policy sees it: the conversation, and what was heard in the user's message."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from pydantic_core import to_jsonable_python

from kgdst_agent.agent.conversation import Conversation, Question
from kgdst_agent.agent.phrases import Gist
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.state import Belief, SlotValue, Task
from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.schema import Intent, Schema, Service, Slot, arguments
from kgdst_agent.schema.calls import as_data


class StateTracker(Protocol):
    """What the agent needs of a `Tracker`."""

    @property
    def schema(self) -> Schema: ...

    def step(
        self,
        previous: Turn | None,
        assistant: str,
        user: str,
        *,
        assistant_acts: list[Act] | None = None,
        now: datetime | None = None,
    ) -> Turn: ...

    def apply(self, previous: Turn, acts: list[Act], now: datetime | None = None) -> Turn: ...


@dataclass(frozen=True)
class Goal:
    """A task with its part of the schema and of the state."""

    service: Service
    intent: Intent
    known: dict[str, SlotValue]
    """The intent's values, in schema order."""

    @property
    def values(self) -> dict[str, Any]:
        return {name: known.value for name, known in self.known.items() if not known.dontcare}

    @property
    def arguments(self) -> dict[str, Any]:
        """The values as JSON: what is read back, agreed to and recorded."""
        return dict(to_jsonable_python(as_data(self.service, self.values), fallback=str))

    @property
    def missing(self) -> list[str]:
        """The slots that the call still needs, such as the street of an address that has a city."""
        slots = [self.service.slots[name] for name in self.intent.arguments]
        paths = [slot.path for slot in slots if slot.name in self.values]
        owed = [
            slot.name
            for slot in slots
            if (group := slot.required_with) and any(path[: len(group)] == group for path in paths)
        ]
        return [name for name in (*self.intent.required, *owed) if name not in self.values]

    def validated(self) -> dict[str, Any]:
        """The function's keyword arguments. It raises `InvalidValueError`."""
        return arguments(self.service, self.intent, self.values)

    def question(self, kind: Any, slot: str | None = None) -> Question:
        read_back = self.arguments if kind == "confirm" else None
        names = {"service": self.service.name, "intent": self.intent.name}
        return Question(kind=kind, slot=slot, arguments=read_back, **names)

    def act(self, act: Any, slot: str | None = None, value: Any = None, **more: Any) -> Act:
        """An act about this task."""
        value = self.intent.name if act.endswith("_intent") else value
        return Act(act=act, service=self.service.name, slot=slot, value=value, **more)


@dataclass
class Situation:
    """A working copy of the conversation during one turn. It is saved whole or not at all."""

    tracker: StateTracker
    conversation: Conversation
    text: str
    now: datetime
    can_hand_off: bool = False
    gist: Gist | None = None
    """What the message says, if all of it is a set phrase."""
    answer: bool | None = None
    """Whether it says yes or no to the open question. The model may be the judge of this."""
    approved: bool = False
    """Whether it is a plain yes to a read-back. Only code is the judge of this."""
    item: int | None = None
    """The result that it points at."""
    wanted: str | None = None
    """The slot that it says is wrong, without giving a new value."""
    before: Turn = field(init=False)
    """The state before this turn."""
    asked: Question | None = field(init=False)
    """The question that the user is replying to."""

    def __post_init__(self) -> None:
        self.before, self.asked = self.conversation.turn, self.conversation.question

    @property
    def turn(self) -> Turn:
        return self.conversation.turn

    @property
    def active(self) -> Goal | None:
        """The active task, unless it is finished."""
        task = self.turn.active
        return self.goal(task) if task and task.is_open else None

    @property
    def asked_slot(self) -> Slot | None:
        """The slot whose value the assistant asked for."""
        if self.asked and self.asked.slot and self.asked.kind != "check":
            return self.goal(self.asked).service.slots[self.asked.slot]
        return None

    @property
    def has_new_values(self) -> bool:
        """Whether this turn changed a value, rather than only the confidence in one."""

        def held(turn: Turn) -> dict[tuple[str, str], Any]:
            return {(s, n): known.value for s in turn.state for n, known in turn.state[s].items()}

        return held(self.turn) != held(self.before)

    @property
    def has_moved(self) -> bool:
        return self.has_new_values or self.turn.tasks != self.before.tasks

    @property
    def requested(self) -> set[str]:
        """The slots whose value the user asked for."""
        requests = (act for act in self.turn.acts if act.role == "user" and act.act == "request")
        return {act.slot for act in requests if act.slot}

    def was_asked(self, *kinds: str) -> bool:
        return self.asked is not None and self.asked.kind in kinds

    def goal(self, task: Task | Question) -> Goal:
        service = self.tracker.schema.services[task.service]
        intent, state = service.intents[task.intent], self.turn.state.get(task.service, {})
        known = {n: state[n] for n in service.slots if n in state and n in intent.arguments}
        return Goal(service, intent, known)

    def is_new(self, goal: Goal) -> bool:
        """Whether a task was started, or opened again, in this turn."""
        task = self.before.task(goal.service.name, goal.intent.name)
        return task is None or not task.is_open

    def allows(self, goal: Goal) -> bool:
        """Whether a task's function may run now: the one rule that no policy can bend."""
        return goal.intent.read_only or (self.approved and self.asked == goal.question("confirm"))

    def did(self, *names: str) -> bool:
        return any(act.role == "user" and act.act in names for act in self.turn.acts)

    def apply(self, acts: Iterable[Act]) -> None:
        """Change the state, and keep the account of what the user's message did."""
        after = self.tracker.apply(self.turn, list(acts), self.now)
        changes = {name: getattr(after, name) for name in (*Belief.model_fields, "next_actions")}
        self.conversation.turn = self.turn.model_copy(update=changes)
