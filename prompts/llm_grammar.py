"""The grammar of an answer, for a model whose tokens we choose ourselves.

An answer is written as a row of choices between texts, and every text on offer is built from the
schema or cut from the conversation. So nothing else can be written, and no grammar is ever handed
to llama.cpp, whose parser ends the process on one that it dislikes.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from kgdst_agent.dialogue.acts import EDITS, Act, ActName, Role
from kgdst_agent.dialogue.exchange import Grounding
from kgdst_agent.prompts.llm import Prompt, as_answer, as_item, quote
from kgdst_agent.prompts.llm_acts import SHAPES
from kgdst_agent.prompts.spans import pieces, spans
from kgdst_agent.schema import Slot

MAX_ACTS = 12
"""For each side. A weak model would go on for ever."""
GUESS = 0.1
"""An act with lower odds is a guess. It is dropped, and its side's list ends there."""

_REPEATABLE = ("add", "remove", "offer")
_OPPOSITES = ({"affirm", "negate"}, {"notify_success", "notify_failure"})
Meaning = TypeVar("Meaning")


class Chooser(Protocol):
    def choose(self, written: str, options: Mapping[str, Meaning]) -> tuple[Meaning, float]:
        """Pick the text that follows `written`. Return its meaning and its odds.

        No option may be the start of another.
        """


def write_answer(prompt: Prompt, chooser: Chooser) -> tuple[list[Act], float]:
    """Have a model write its answer. Return the acts, and the odds of its least sure choice."""
    acts: list[Act] = []
    certainty = 1.0
    for role in prompt.roles if prompt.knowledge else prompt.roles[-1:]:
        if role == "assistant":
            side = _Side(prompt, role, '{"assistant":', "],")
        else:
            side = _Side(prompt, role, as_answer(acts).removesuffix(" []}"), "]}")
        certainty = min(certainty, side.write(chooser))
        acts += side.acts
    return acts, certainty


class _Side:
    """The acts of one side, as they are written."""

    def __init__(self, prompt: Prompt, role: Role, opening: str, closing: str) -> None:
        self.opening, self.closing = opening, closing
        self.acts: list[Act] = []
        self.open = list(_possible(prompt.knowledge, role))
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
        goes_on, lowest = chooser.choose(self.opening, {' [{"': True, " [" + self.closing: False})
        while goes_on:
            act, goes_on = self._next_act(chooser)
            lowest = min(lowest, act.confidence)
            if act.confidence < GUESS:
                break
            self.acts.append(act)
        return lowest

    def _next_act(self, chooser: Chooser) -> tuple[Act, bool]:
        """One more act, and whether another follows it."""
        earlier = "".join(f"{quote(as_item(act))}, " for act in self.acts)
        written = f'{self.opening} [{earlier}{{"'
        # An ending is chosen with the text before it, as a tokenizer joins it to the last quote.
        endings = {"}" + self.closing: False}
        if len(self.acts) + 1 < self.room:
            endings['}, {"'] = True
        words = list(dict.fromkeys(text[start:end] for text, start, end in self.unused))
        heads = {
            _head(act) + ending: (act, members, goes_on)
            for act, members in self.open
            if members or words or not _takes_value(act)
            for ending, goes_on in ({', "value":': True} if _takes_value(act) else endings).items()
        }
        (act, members, goes_on), odds = chooser.choose(written, heads)
        self.open = [option for option in self.open if not _excludes(act, option[0])]
        value: Any = None
        if _takes_value(act) and odds >= GUESS:
            tails: dict[str, tuple[Any, bool]] = {
                f" {quote(option)}{ending}": (option, more)
                for option in members or words
                for ending, more in endings.items()
            }
            tail, chance = chooser.choose(f'{written}{_head(act)}, "value":', tails)
            value, goes_on = tail
            odds *= chance
            self._use_up(act, members, value)
        return act.model_copy(update={"value": value, "confidence": round(odds, 4)}), goes_on

    def _use_up(self, act: Act, members: Sequence[Any], value: Any) -> None:
        others = [member for member in members if member != value]
        if act.act in _REPEATABLE and (others or not members):
            self.open.append((act, others))
        if not members:
            text, start, end = next(s for s in self.unused if s[0][s[1] : s[2]] == value)
            self.unused = [s for s in self.unused if s[0] != text or s[2] <= start or s[1] >= end]


def _possible(knowledge: Sequence[Grounding], role: Role) -> Iterator[tuple[Act, Sequence[Any]]]:
    for name, shape in SHAPES[role].items():
        if shape == "bare":
            yield Act(act=name, role=role), ()
            continue
        for grounding in knowledge:
            service = grounding.service
            if shape in ("service", "intent"):
                yield Act(act=name, service=service.name, role=role), list(service.intents)
                continue
            for slot in grounding.slots:
                if role == "assistant" or _suits(name, slot, service.takes(slot.name)):
                    act = Act(act=name, service=service.name, slot=slot.name, role=role)
                    yield act, grounding.choices(slot)


def _suits(name: ActName, slot: Slot, is_argument: bool) -> bool:
    """Whether a user can do this to the slot."""
    if name in ("inform", "add", "remove"):
        return is_argument and slot.is_list == (name != "inform")
    return is_argument or name not in EDITS


def _takes_value(act: Act) -> bool:
    return SHAPES[act.role][act.act] in ("intent", "value")


def _excludes(done: Act, other: Act) -> bool:
    """Whether one act rules out another. A side does one thing to a slot, a list's items apart."""
    if (done.service, done.slot) != (other.service, other.slot):
        return False
    pair = {done.act, other.act}
    if len(pair) == 1 or pair in _OPPOSITES:
        return True
    return done.slot is not None and not pair <= {"add", "remove", "clear"}


def _head(act: Act) -> str:
    """An act's text from after its opening `{"` up to its value."""
    return quote(as_item(act))[2:-1]
