"""The grammar of an answer, for a model whose tokens we choose ourselves.

An answer is written as a row of choices between texts, and every text on offer is built from the
schema or cut from the conversation. So nothing else can be written, and no grammar is ever handed
to llama.cpp, whose parser ends the process on one that it dislikes.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from kgdst_agent.dialogue.acts import EDITS, Act, ActName, Role
from kgdst_agent.dialogue.exchange import Grounding
from kgdst_agent.prompts.llm import Prompt, quote
from kgdst_agent.prompts.llm_acts import SHAPES
from kgdst_agent.prompts.spans import spans
from kgdst_agent.schema import Slot

MAX_ACTS = 12
"""For each side. A weak model would go on for ever."""

_REPEATABLE = ("add", "remove", "offer")
Meaning = TypeVar("Meaning")


class Chooser(Protocol):
    def choose(self, options: Mapping[str, Meaning]) -> tuple[Meaning, float]:
        """Write one of the texts, none of which starts another. Return its meaning and odds."""


def write_answer(prompt: Prompt, chooser: Chooser) -> tuple[list[Act], float]:
    """Have a model write its answer. Return the acts, and the odds of its least sure choice."""
    acts: list[Act] = []
    odds = [1.0]
    for role in prompt.roles:
        if role == "assistant":
            opening, closing = '{"assistant": [', "],"
        else:
            skipped = "" if "assistant" in prompt.roles else '{"assistant": [],'
            opening, closing = f'{skipped} "user": [', "]}"
        side = _Side(prompt, role, closing)
        starts = {opening + '{"': True} if side.room else {}
        goes_on, chance = chooser.choose({**starts, opening + closing: False})
        odds.append(chance)
        while goes_on:
            goes_on = side.write_act(chooser)
        acts += side.acts
    return acts, min(odds + [act.confidence for act in acts])


class _Side:
    """The acts of one side, as they are written."""

    def __init__(self, prompt: Prompt, role: Role, closing: str) -> None:
        self.closing = closing
        self.acts: list[Act] = []
        self.spans = list(dict.fromkeys(s for text in prompt.sources(role) for s in spans(text)))
        self.open = list(self._possible(prompt.knowledge, role))
        """Each act that may still be written, with the values that it can take, if it takes one."""
        self.room = min(MAX_ACTS, len({(a.service, a.slot, a.slot or a.act) for a, _ in self.open}))
        """No more acts than can be written before the open ones run out."""

    def write_act(self, chooser: Chooser) -> bool:
        """Write one act. Return whether another follows."""
        # An ending is chosen with the text before it, as a tokenizer joins it to the last quote.
        endings = {"}" + self.closing: False}
        if len(self.acts) + 1 < self.room:
            endings['}, {"'] = True
        heads = {
            _head(act) + ending: (act, values, goes_on)
            for act, values in self.open
            for ending, goes_on in ({', "value":': True} if values else endings).items()
        }
        (act, values, goes_on), chance = chooser.choose(heads)
        value, rest = None, 1.0
        if values:
            (value, goes_on), rest = chooser.choose(
                {f" {quote(v)}{end}": (v, more) for v in values for end, more in endings.items()}
            )
        self.open = [option for option in self.open if not _excludes(act, option[0])]
        if act.act in _REPEATABLE and (others := [v for v in values if v != value]):
            self.open.append((act, others))
        update = {"value": value, "confidence": round(chance * rest, 4)}
        self.acts.append(act.model_copy(update=update))
        return goes_on

    def _possible(
        self, knowledge: Sequence[Grounding], role: Role
    ) -> Iterator[tuple[Act, Sequence[Any]]]:
        for name, shape in SHAPES[role].items():
            if shape == "bare":
                yield Act(act=name, role=role), ()
                continue
            for grounding in knowledge:
                service = grounding.service
                if shape in ("service", "intent"):
                    intents = list(service.intents) if shape == "intent" else []
                    yield Act(act=name, service=service.name, role=role), intents
                    continue
                for slot in grounding.slots:
                    act = Act(act=name, service=service.name, slot=slot.name, role=role)
                    values = grounding.choices(slot) or self.spans if shape == "value" else ()
                    suits = role == "assistant" or _suits(name, slot, service.takes(slot.name))
                    if suits and (values or shape == "slot"):
                        yield act, values


def _suits(name: ActName, slot: Slot, is_argument: bool) -> bool:
    """Whether a user can do this to the slot."""
    if name in ("inform", "add", "remove"):
        return is_argument and slot.is_list == (name != "inform")
    return is_argument or name not in EDITS


def _excludes(done: Act, other: Act) -> bool:
    """Whether one act rules out another: a side does one thing to a slot, a list's items apart."""
    if (done.service, done.slot) != (other.service, other.slot):
        return False
    edits_list = {done.act, other.act} <= {"add", "remove", "clear"}
    return done.act == other.act or (done.slot is not None and not edits_list)


def _head(act: Act) -> str:
    """An act's text from after its opening `{"` up to its value."""
    return quote(act.model_dump(include={"act", "service", "slot"}, exclude_none=True))[2:-1]
