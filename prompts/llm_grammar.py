"""The grammar of an answer, for a model whose tokens we choose ourselves.

An answer is written in shorthand, as a row of choices between texts. Each text is built from the
schema or cut from the conversation. So nothing else can be written, and no grammar is ever handed
to llama.cpp, whose parser ends the process on one that it dislikes.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from kgdst_agent.dialogue.acts import Act, ActName, Role
from kgdst_agent.dialogue.exchange import Grounding
from kgdst_agent.prompts.llm import Prompt
from kgdst_agent.prompts.llm_acts import SHAPES
from kgdst_agent.prompts.llm_notation import END, MORE, NOTHING, quote
from kgdst_agent.prompts.spans import pieces, spans
from kgdst_agent.schema import Slot

MAX_ACTS = 12
"""For each side. A weak model would go on for ever."""
GUESS = 0.1
"""An act with lower odds is a guess. It is dropped, and its side's list ends there."""
RAMBLE = 0.02
"""So is an act that brings the odds of its side's whole list below this."""

_REPEATABLE = ("add", "remove", "offer")
_OPPOSITES = ({"affirm", "negate"}, {"notify_success", "notify_failure"})
Meaning = TypeVar("Meaning")


class Chooser(Protocol):
    def choose(
        self, written: str, options: Mapping[str, Meaning], floor: float = 0
    ) -> tuple[Meaning | None, float]:
        """Pick the text that follows `written`. Return its meaning and its odds.

        No option may be the start of another. The meaning is `None` if the odds fall below `floor`.
        """


def write_answer(prompt: Prompt, chooser: Chooser) -> tuple[list[Act], float]:
    """Have a model write its answer. Return the acts, and the odds of its least sure choice."""
    acts: list[Act] = []
    written, certainty = "", 1.0
    for role in prompt.roles if prompt.knowledge else prompt.roles[-1:]:
        side = _Side(prompt, role, acts, written)
        certainty = min(certainty, side.write(chooser))
        acts += side.acts
        written += prompt.shorthand.line(role, side.acts) + END
    return acts, certainty


class _Side:
    """The acts of one side, as they are written."""

    def __init__(self, prompt: Prompt, role: Role, heard: Sequence[Act], before: str) -> None:
        self.item = prompt.shorthand.item
        self.written = before + prompt.shorthand.opening(role)
        self.acts: list[Act] = []
        exchange = prompt.exchange
        acts = (*heard, *exchange.belief.offers, *(exchange.assistant_acts or ()))
        under_way = {act.service for act in acts} | {task.service for task in exchange.belief.tasks}
        self.open = list(_possible(prompt.knowledge, role, under_way))
        """Each act that may still be written, with the members that it can name."""
        said = prompt.said(role)
        self.unused = [(text, start, end) for text in said for start, end in spans(text)]
        """The stretches that no value has taken. The same words never fill two slots."""
        self.unused += [(t, 0, len(t)) for t in prompt.remembered if t and role == "user"]
        subjects = {(act.service, act.slot) for act, _ in self.open}
        self.room = min(MAX_ACTS, len(pieces(said[0])) + 1, len(subjects))
        """Every act but one needs a word, and the open acts must not run out."""

    def write(self, chooser: Chooser) -> float:
        """Write the acts. Return the odds of the least sure choice."""
        lowest, together, goes_on = 1.0, 1.0, True
        while goes_on:
            act, goes_on, odds = self._next_act(chooser, max(GUESS, RAMBLE / together))
            lowest, together = min(lowest, odds), together * odds
            if act:
                self.acts.append(act.model_copy(update={"confidence": round(odds, 4)}))
                self.written += f" {self.item(act)}{MORE}"
        return lowest

    def _next_act(self, chooser: Chooser, floor: float) -> tuple[Act | None, bool, float]:
        """One more act if there is a likely one, whether another follows it, and its odds."""
        # An ending is chosen with the text before it, as a tokenizer joins it to the last quote.
        endings = {END: False, MORE: True} if len(self.acts) + 1 < self.room else {END: False}
        words = list(dict.fromkeys(text[start:end] for text, start, end in self.unused))
        heads: dict[str, tuple[Act | None, Sequence[Any], bool]] = {}
        for option, members in self.open:
            head = f" {self.item(option)}"
            if not _takes_value(option):
                heads |= {head + ending: (option, (), more) for ending, more in endings.items()}
            elif members or words:
                heads[head + _sign(members)] = option, members, True
        if not self.acts:
            heads[NOTHING + END] = None, (), False
        picked, odds = chooser.choose(self.written, heads, floor)
        act, members, goes_on = picked or (None, (), False)
        if act is None:
            return None, False, odds
        self.open = [option for option in self.open if not _excludes(act, option[0])]
        if not _takes_value(act):
            return act, goes_on, odds
        sign = _sign(members)
        tails: dict[str, tuple[Any, bool]] = {
            f"={quote(value)}{ending}".removeprefix(sign): (value, more)
            for value in members or words
            for ending, more in endings.items()
        }
        tail, chance = chooser.choose(f"{self.written} {self.item(act)}{sign}", tails, floor / odds)
        if tail is None:
            return None, False, odds * chance
        self._use_up(act, members, tail[0])
        return act.model_copy(update={"value": tail[0]}), tail[1], odds * chance

    def _use_up(self, act: Act, members: Sequence[Any], value: Any) -> None:
        others = [member for member in members if member != value]
        if act.act in _REPEATABLE and (others or not members):
            self.open.append((act, others))
        if not members:
            text, start, end = next(s for s in self.unused if s[0][s[1] : s[2]] == value)
            self.unused = [s for s in self.unused if s[0] != text or s[2] <= start or s[1] >= end]


def _possible(
    knowledge: Sequence[Grounding], role: Role, under_way: Collection[str | None]
) -> Iterator[tuple[Act, Sequence[Any]]]:
    for name, shape in SHAPES[role].items():
        if shape == "bare":
            yield Act(act=name, role=role), ()
            continue
        for grounding in knowledge:
            service = grounding.service
            is_begun = service.name in under_way
            # A yes, a no or an outcome needs something to be about.
            if shape == "service" and is_begun:
                yield Act(act=name, service=service.name, role=role), ()
            for intent in service.intents if shape == "intent" else ():
                yield Act(act=name, service=service.name, value=intent, role=role), ()
            for slot in grounding.slots if shape in ("slot", "value") else ():
                if role == "assistant" or _suits(name, slot, service.takes(slot.name), is_begun):
                    act = Act(act=name, service=service.name, slot=slot.name, role=role)
                    yield act, grounding.choices(slot)


def _suits(name: ActName, slot: Slot, is_argument: bool, is_begun: bool) -> bool:
    """Whether a user can do this to the slot."""
    if name in ("inform", "add", "remove"):
        return is_argument and slot.is_list == (name != "inform")
    if name == "request":  # Before a task begins, its arguments hold nothing to ask for.
        return is_begun or not is_argument
    return is_argument


def _takes_value(act: Act) -> bool:
    return SHAPES[act.role][act.act] == "value"


def _excludes(done: Act, other: Act) -> bool:
    """Whether one act rules out another. A side does one thing to a slot, a list's items apart."""
    if (done.service, done.slot) != (other.service, other.slot):
        return False
    pair = {done.act, other.act}
    if len(pair) == 1 or pair in _OPPOSITES:
        return True
    return done.slot is not None and not pair <= {"add", "remove", "clear"}


def _sign(members: Sequence[Any]) -> str:
    """What lies between a slot and its value's first letter, which a tokenizer keeps together."""
    return '="' if all(isinstance(member, str) for member in members) else "="
