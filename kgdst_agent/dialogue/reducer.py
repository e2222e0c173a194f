"""The pure function that applies one exchange's acts to the state."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from kgdst_agent.dialogue.acts import EDITS, Act
from kgdst_agent.dialogue.state import Belief, Mention, Problem, SlotValue, Status, Task
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Intent, Schema, Service, Slot

MENTIONS_KEPT = 24

Resolver = Callable[[Service, Slot, Act, Mapping[str, SlotValue]], SlotValue]
"""Types the value of an act (one item, for a list), given the service's values so far.

It raises `InvalidValueError` to refuse it.
"""

Checker = Callable[[Service, Slot, Any, Mapping[str, SlotValue]], Any]
"""Checks a slot's whole new value, and returns it as it should be stored."""


def as_said(service: Service, slot: Slot, act: Act, known: Mapping[str, SlotValue]) -> SlotValue:
    """The resolver that leaves words as they are, for labels that are taken on trust."""
    return SlotValue(value=act.value, text=str(act.value), confidence=act.confidence)


def reduce(
    schema: Schema,
    belief: Belief,
    acts: Sequence[Act],
    resolve: Resolver = as_said,
    check: Checker | None = None,
) -> tuple[Belief, list[Problem]]:
    """Apply the assistant's acts and then the user's. Return the new belief and what was refused.

    An act with no service is about the active task. One that fits no slot is ignored.
    """
    draft = _Draft(schema, belief, resolve, check)
    draft.hear_assistant(draft.placed(act for act in acts if act.role == "assistant"))
    draft.hear_user(draft.placed(act for act in acts if act.role == "user"))
    return draft.finish(), draft.problems


def missing(intent: Intent, values: Mapping[str, SlotValue]) -> list[str]:
    """The required slots that have no usable value, in schema order."""
    return [name for name in intent.required if name not in values or values[name].dontcare]


def same(one: Any, other: Any) -> bool:
    """Whether two values are equal, give or take case and a round trip through JSON."""
    one, other = to_jsonable_python(one), to_jsonable_python(other)
    if isinstance(one, str) and isinstance(other, str):
        return one.casefold() == other.casefold()
    return bool(one == other)


class _Draft:
    """A working copy of the belief during one exchange."""

    def __init__(
        self, schema: Schema, belief: Belief, resolve: Resolver, check: Checker | None
    ) -> None:
        self.services, self.resolve, self.check = schema.services, resolve, check
        self.before = belief
        self.state = {service: dict(values) for service, values in belief.state.items()}
        self.tasks = list(belief.tasks)
        self.offers = list(belief.offers)
        self.mentions = list(belief.mentions)
        self.said: list[Act] = []
        self.problems: list[Problem] = []
        self.changed: dict[str, set[str]] = {}
        self.approved: set[str] = set()

    def placed(self, acts: Iterable[Act]) -> list[Act]:
        active = self.tasks[-1].service if self.tasks else None
        proposed = next((act.service for act in reversed(self.said)), active)
        acts = (
            act if act.service else act.model_copy(update={"service": proposed}) for act in acts
        )
        return [act for act in acts if act.service in self.services]

    def hear_assistant(self, acts: list[Act]) -> None:
        self.said = acts
        offers = [act for act in acts if act.act == "offer" and self._slot(act)]
        if offers:
            self.offers = offers
        for act in acts:
            if act.act in ("offer", "inform") and self._slot(act) and act.value is not None:
                self._mention(act, str(act.value))
            elif act.act in ("notify_success", "notify_failure"):
                task = self._task(act.service)
                if task and task.is_open:
                    self._mark(task, "done" if act.act == "notify_success" else "collecting")

    def hear_user(self, acts: list[Act]) -> None:
        # The service in which a task starts goes last, so that the task ends up active.
        starts = {act.service for act in acts if act.act == "inform_intent"}
        for name in sorted(dict.fromkeys(act.service for act in acts), key=starts.__contains__):
            self._hear_about(self.services[str(name)], [a for a in acts if a.service == name])

    def _hear_about(self, service: Service, acts: list[Act]) -> None:
        did: set[str] = {act.act for act in acts}
        edits = [
            act
            for act in acts
            if act.act in EDITS
            and service.takes(act.slot or "")
            and (act.value is not None or act.act in ("clear", "dontcare"))
        ]
        starts = [act for act in acts if act.act == "inform_intent"]
        if "cancel" in did:
            self._cancel(service)
            if not starts:
                return
        said = [act for act in self.said if act.service == service.name]
        if not starts and did & {"affirm", "affirm_intent"}:
            starts = [act for act in said if act.act == "offer_intent"]
        before = self._task(service.name)
        for act in starts:
            self._start(service, act.value)
        if before and starts and "negate" not in did and self.tasks[-1].intent != before.intent:
            did.add("select")  # "Book it" takes the result on offer without saying so.

        given = {act.slot for act in edits if act.act not in ("add", "remove")}
        for act in self._accepted(service, did, said, edits):
            if act.slot not in given:
                self._edit(service, act)
        replaced: set[str | None] = set()
        for act in edits:
            # Several informs of one list give its items together.
            extends = act.act == "inform" and act.slot in replaced
            if self._edit(service, act.model_copy(update={"act": "add"}) if extends else act):
                replaced |= {act.slot} if service.slots[str(act.slot)].is_list else set()
        if edits and not starts:
            self._resume(service, str(edits[0].slot))

        if did & {"affirm", "select", "negate", "request_alts"}:
            self.offers = [act for act in self.offers if act.service != service.name]
        asked_else = any(act.act in ("request", "offer", "offer_intent") for act in said)
        if "affirm" in did and "negate" not in did and not asked_else and not starts:
            self.approved.add(service.name)
        elif "negate" in did and (task := self._task(service.name)) and task.status == "ready":
            self._mark(task, "confirming")

    def _accepted(
        self, service: Service, did: set[str], said: list[Act], edits: list[Act]
    ) -> list[Act]:
        """The assistant's proposals that the user's reply takes, as edits."""
        confirmed = [act for act in said if act.act == "confirm"]
        if "select" in did:
            # What a search result merely has, such as its price, does not become a wish.
            is_search = len(service.intents) > 1 or not all(map(service.takes, service.slots))
            taken = [
                act
                for act in self.offers
                if act.service == service.name
                and (not is_search or service.requires(str(act.slot)))
            ]
        elif "affirm" in did:
            taken = confirmed + [act for act in said if act.act == "offer"]
        else:
            # "No, at eight" corrects one value and lets the rest of a read-back stand.
            taken = confirmed if "negate" in did and edits else []
        accepted = []
        for act in taken:
            slot = self._slot(act)
            if slot is None or act.value is None or not service.takes(slot.name):
                continue
            if slot.is_list:
                accepted.append(act.model_copy(update={"act": "add"}))
            elif sum(other.slot == act.slot and other.act == act.act for other in taken) == 1:
                accepted.append(act)
        return accepted

    def _edit(self, service: Service, act: Act) -> bool:
        """Apply one edit or accepted proposal. Return whether it was valid."""
        slot, values = service.slots[str(act.slot)], self.state.setdefault(service.name, {})
        old = values.get(slot.name)
        try:
            new = self._edited(service, slot, act, old)
            if new and not new.dontcare and self.check:
                checked = self.check(service, slot, new.value, values)
                new = new.model_copy(update={"value": checked})
        except InvalidValueError as error:
            self.problems.append(
                Problem(
                    service=service.name, slot=slot.name, text=str(act.value), reason=str(error)
                )
            )
            if slot.kind == "datetime":  # A day may be half of a value whose time comes later.
                self._mention(act, str(act.value))
            return False
        if old and new and same(old.value, new.value):
            confidence = 1.0 if act.role == "assistant" else max(old.confidence, new.confidence)
            values[slot.name] = old.model_copy(update={"confidence": confidence})
        elif old or new:
            self._store(service, slot, new)
            if new and not new.dontcare and not slot.is_list:
                self._mention(act, new.text, new.value)
        return True

    def _edited(
        self, service: Service, slot: Slot, act: Act, old: SlotValue | None
    ) -> SlotValue | None:
        if act.act == "dontcare":
            text = "" if act.value is None else str(act.value)
            return SlotValue(value=None, text=text, confidence=act.confidence, dontcare=True)
        if act.act == "clear":
            return None
        said = act.value if slot.is_list and isinstance(act.value, list) else [act.value]
        known = self.state[service.name]
        news = [
            self.resolve(service, slot, act.model_copy(update={"value": v}), known) for v in said
        ]
        if not slot.is_list:
            if act.act == "remove":
                return None if old and same(old.value, news[0].value) else old
            # A read-back may shorten or reword what the user typed.
            is_echo = act.act == "confirm" and slot.kind == "text" and old and not old.dontcare
            return old if is_echo and old and _overlap(old.text, news[0].text) else news[0]
        kept = old if old and not old.dontcare and act.act != "inform" else None
        items = list(kept.value) if kept else []
        for new in news:
            others = [item for item in items if not same(item, new.value)]
            if act.act == "remove":
                items = others
            elif len(others) == len(items):
                items.append(new.value)
        if not items:
            return None
        parts = [kept, *news] if kept else news
        texts = map(str, items) if act.act == "remove" else (part.text for part in parts)
        confidence = min(part.confidence for part in parts)
        return SlotValue(value=items, text=", ".join(texts), confidence=confidence)

    def _store(self, service: Service, slot: Slot, new: SlotValue | None) -> None:
        values, changed = self.state[service.name], self.changed.setdefault(service.name, set())
        had_value = values.pop(slot.name, None) is not None
        if new:
            values[slot.name] = new
        changed.add(slot.name)
        for other in service.slots.values() if had_value else ():
            if slot.name in other.depends_on and other.name not in changed:
                self._store(service, other, None)

    def _start(self, service: Service, name: Any) -> None:
        intent = service.intents.get(str(name)) or next(iter(service.intents.values()))
        task = self._task(service.name, intent.name)
        if task and task.status == "done":
            self._drop_values(service, intent)
        self._raise(
            task if task and task.is_open else Task(service=service.name, intent=intent.name)
        )

    def _resume(self, service: Service, slot: str) -> None:
        """Make the task that an edit belongs to the active one, starting it if need be."""
        task = self._task(service.name)
        if task and task.status != "cancelled":
            reopens = task.status == "done" and service.name in self.changed
            self._raise(task.with_status("collecting") if reopens else task)
        else:
            self._start(service, next(n for n, i in service.intents.items() if slot in i.arguments))

    def _cancel(self, service: Service) -> None:
        task = self._task(service.name)
        if task is None or not task.is_open:
            return
        self._drop_values(service, service.intents[task.intent])
        self.offers = [act for act in self.offers if act.service != service.name]
        # It goes under the open tasks, so that the one it interrupted is active again.
        self.tasks.remove(task)
        first_open = next((i for i, t in enumerate(self.tasks) if t.is_open), len(self.tasks))
        self.tasks.insert(first_open, task.with_status("cancelled"))

    def _drop_values(self, service: Service, intent: Intent) -> None:
        """Forget an intent's values, except those that another task of the service holds."""
        held = {
            name
            for task in self.tasks
            if task.service == service.name
            and task.intent != intent.name
            and task.status != "cancelled"
            for name in service.intents[task.intent].arguments
        }
        values = self.state.get(service.name, {})
        self.state[service.name] = {name: values[name] for name in values if name in held}

    def _raise(self, task: Task) -> None:
        others = [t for t in self.tasks if (t.service, t.intent) != (task.service, task.intent)]
        self.tasks = [*others, task]

    def _mark(self, task: Task, status: Status) -> None:
        self.tasks[self.tasks.index(task)] = task.with_status(status)

    def _task(self, service: str | None, intent: str | None = None) -> Task | None:
        return Belief.model_construct(tasks=self.tasks).task(service or "", intent)

    def _slot(self, act: Act) -> Slot | None:
        return self.services[str(act.service)].slots.get(act.slot or "")

    def _mention(self, act: Act, text: str, value: Any = None) -> None:
        new = Mention(service=str(act.service), slot=str(act.slot), text=text, value=value)
        others = [
            old
            for old in self.mentions
            if (old.service, old.slot) != (new.service, new.slot)
            or (act.act == "offer" and old.text != text and self._is_on_offer(old))
        ]
        self.mentions = [*others, new][-MENTIONS_KEPT:]

    def _is_on_offer(self, mention: Mention) -> bool:
        return any((a.slot, str(a.value)) == (mention.slot, mention.text) for a in self.offers)

    def _status(self, task: Task) -> Status:
        if not task.is_open or task.service not in self.services:
            return task.status
        intent = self.services[task.service].intents[task.intent]
        if missing(intent, self.state.get(task.service, {})):
            return "collecting"
        if intent.read_only:
            return "ready"
        is_refused = any(problem.service == task.service for problem in self.problems)
        is_approved = task.service in self.approved and task == self._task(task.service)
        if task.service in self.changed or is_refused:
            return "confirming"
        return "ready" if is_approved or task.status == "ready" else "confirming"

    def finish(self) -> Belief:
        return Belief(
            state={service: values for service, values in self.state.items() if values},
            tasks=[task.with_status(self._status(task)) for task in self.tasks],
            offers=self.offers,
            mentions=self.mentions,
        )


def _overlap(one: str, other: str) -> bool:
    """Whether one text has all the words of the other."""
    ones, others = set(one.casefold().split()), set(other.casefold().split())
    return ones <= others or others <= ones
