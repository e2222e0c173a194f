"""A list of messages, walked through one exchange at a time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from kgdst_agent.dialogue.exchange import Exchange
from kgdst_agent.dialogue.messages import Message, readable
from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.dialogue.unread import cursor_after, first_unread
from kgdst_agent.errors import InputError, first_fault, unknown
from kgdst_agent.schema import Schema
from kgdst_agent.values import restore

_MOMENT = TypeAdapter(datetime)


class Conversation:
    """The messages that `previous` has not covered. Faults in them are found before any is read."""

    def __init__(
        self,
        schema: Schema,
        messages: Sequence[Message],
        previous: Turn | None,
        now: datetime | str | None,
        services: Sequence[str] | None,
    ) -> None:
        self._schema, self._messages, self._now = schema, messages, moment(now)
        names = [services] if isinstance(services, str) else services
        self._services = None if names is None else [schema.service(name).name for name in names]
        self._turn = restored(schema, previous)
        self._start = self._end = first_unread(messages, self._turn.cursor)
        for message in messages[self._start :]:
            readable(message.content)

    def next_exchange(self, history: int | None) -> Exchange | None:
        """The next user turn, with all that the assistant said since the last one."""
        places = range(self._start, len(self._messages))
        user = next((place for place in places if self._messages[place].role == "user"), None)
        if user is None:
            return None
        said, self._end = self._messages[self._start : user], user + 1
        acts = None
        if said and all(message.acts is not None for message in said):
            acts = [
                act.model_copy(update={"role": "assistant"})
                for message in said
                for act in message.acts or ()
                if self._services is None or act.service in (None, *self._services)
            ]
        first = 0 if history is None else max(self._start - history, 0)
        return Exchange(
            self._schema,
            self._turn,
            assistant=" ".join(readable(message.content) for message in said),
            user=readable(self._messages[user].content),
            assistant_acts=acts,
            history=self._messages[first : self._start],
            services=self._services,
            now=self._now,
        )

    def advance(self, turn: Turn) -> Turn:
        """Take the outcome of the latest exchange, and stamp it with its place."""
        turn.turn, turn.cursor = self._turn.turn + 1, cursor_after(self._messages, self._end)
        self._turn, self._start = turn, self._end
        return turn


def moment(now: Any) -> datetime:
    """The time against which "tomorrow" is read."""
    try:
        return datetime.now().astimezone() if now is None else _MOMENT.validate_python(now)
    except ValidationError as error:
        raise InputError(f"`now` must be like 2027-03-10T14:00:00, not {now!r}.") from error


def restored(schema: Schema, previous: Any) -> Turn:
    """A previous turn that fits the schema, its values typed again if it was stored as JSON."""
    try:
        turn = Turn() if previous is None else Turn.model_validate(previous)
    except ValidationError as error:
        raise InputError(f"`previous` must be a Turn: {first_fault(error)}") from error
    for task in turn.tasks:
        _check("service", task.service, schema.services)
        _check("intent", task.intent, schema.services[task.service].intents)
    state: dict[str, Any] = {}
    for name, known in turn.state.items():
        _check("service", name, schema.services)
        slots, state[name] = schema.services[name].slots, {}
        for slot, held in known.items():
            _check("slot", slot, slots)
            value = None if held.dontcare else restore(slots[slot], held.value)
            state[name][slot] = held.model_copy(update={"value": value})
    return turn.model_copy(update={"state": state})


def _check(kind: str, name: str, known: Any) -> None:
    if name not in known:
        raise InputError(
            f"The previous turn was tracked with another schema. {unknown(kind, name, known)} "
            "Track the conversation again from its start."
        )
