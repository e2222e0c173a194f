"""What the assistant says, before it is put into words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from typing import Any

from kgdst_agent.agent.conversation import Question
from kgdst_agent.agent.reply import Call
from kgdst_agent.agent.situation import Goal
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.prompts.wording import label, member_label, words
from kgdst_agent.schema import Slot

OPTIONS_LISTED, HINT_WORDS, FACTS_TOLD = 12, 12, 12

_QUESTIONS = (
    "ask",
    "check",
    "confirm",
    "retry",
    "what_to_change",
    "choose",
    "resume",
    "menu",
    "offer_person",
)


@dataclass(frozen=True)
class Move:
    """One thing to say: the name of a template, its fields, and the acts that saying it makes."""

    name: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    acts: Sequence[Act] = ()


@dataclass(frozen=True)
class Decision:
    """What the policy wants done: say `moves`, then wait on `question` or make a call."""

    moves: Sequence[Move]
    reason: str
    question: Question | None = None
    call: Goal | None = None
    hand_off: bool = False

    def after(self, moves: Sequence[Move]) -> "Decision":
        return replace(self, moves=[*moves, *self.moves])

    def unasked(self) -> "Decision":
        """Only the statements."""
        return Decision([move for move in self.moves if move.name not in _QUESTIONS], self.reason)


def ask(goal: Goal, slot: Slot) -> Move:
    members = slot.members if len(slot.members) <= OPTIONS_LISTED else ()
    hint = re.split(r"(?<=\w\w)\.\s", slot.description)[0].strip().rstrip(".")
    is_helpful = len(hint.split()) <= HINT_WORDS and hint.casefold() != words(slot.name)
    fields = {
        "task": words(goal.intent.name),
        "name": slot.name,
        "slot": words(slot.name),
        "kind": slot.kind,
        "many": slot.is_list,
        "is_count": slot.kind == "integer" and bool(re.fullmatch(r"\w+[^isu]s", words(slot.name))),
        "options": [member_label(slot, member) for member in members],
        "hint": hint if is_helpful else "",
    }
    return Move("ask", fields, [goal.act("request", slot.name, role="assistant")])


def check(goal: Goal, slot: str) -> Move:
    fields = {"slot": words(slot), "value": spoken_value(goal, slot)}
    return Move("check", fields, list(_confirming(goal, [slot])))


def read_back(name: str, goal: Goal) -> Move:
    fields = {"task": words(goal.intent.name), "details": details(goal)}
    return Move(name, fields, list(_confirming(goal, list(goal.values))))


def about_task(name: str, goal: Goal) -> Move:
    return Move(name, {"task": words(goal.intent.name)})


def about_call(name: str, call: Call, **fields: Any) -> Move:
    return Move(name, {"task": words(call.name), "details": call.details, **fields})


def details(goal: Goal) -> str:
    """Every argument, whole."""
    return "; ".join(f"{words(name)}: {spoken_value(goal, name)}" for name in goal.values)


def spoken_value(goal: Goal, name: str) -> str:
    slot, value = goal.service.slots[name], goal.values[name]
    return ", ".join(_argument(slot, item) for item in (value if slot.is_list else [value]))


def facts(record: Mapping[str, Any]) -> str:
    """The first fields of a result."""
    told = [(name, value) for name, value in record.items() if value not in (None, "", [], {})]
    return "; ".join(f"{words(name)}: {spoken(value)}" for name, value in told[:FACTS_TOLD])


def spoken(value: Any) -> str:
    """A value as a person would write it."""
    match value:
        case bool():
            return label(value)
        case float():
            return repr(value).removesuffix(".0")
        case datetime():
            return f"{spoken(value.date())} at {spoken(value.time())} {value:%Z}".strip()
        case date():
            return f"{value:%A} {value.day} {value:%B} {value.year}"
        case time():
            seconds = f":{value:%S}" if value.second else ""
            half = "am" if value.hour < 12 else "pm"
            return f"{value.hour % 12 or 12}:{value:%M}{seconds} {half}"
        case dict():
            return f"({facts(value)})"
        case list():
            more = f" and {len(value) - FACTS_TOLD} more" if len(value) > FACTS_TOLD else ""
            return ", ".join(map(spoken, value[:FACTS_TOLD])) + more
    return str(value)


def _argument(slot: Slot, value: Any) -> str:
    if slot.choices:
        return member_label(slot, value)
    text = spoken(value)
    # Quotes keep a user's own words from passing for further arguments.
    needs_quotes = slot.kind == "text" and any(mark in text for mark in ';:,"\n')
    return '"{}"'.format(text.replace('"', '\\"')) if needs_quotes else text


def _confirming(goal: Goal, names: Sequence[str]) -> Iterator[Act]:
    for name in names:
        slot, value = goal.service.slots[name], goal.values[name]
        for item in value if slot.is_list else [value]:
            said = item if slot.choices else spoken(item)
            yield goal.act("confirm", name, said, role="assistant")
