"""The prompt that every language model gets: fixed instructions, then one grounded exchange."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from kgdst_agent.dialogue.acts import Act, Role
from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.dialogue.state import Mention, SlotValue
from kgdst_agent.prompts.wording import template
from kgdst_agent.schema import Slot

MENTIONS_SHOWN = 8
MARGIN, FLOOR = 0.1, 0.25
"""How far below the best score a likely service may be, and its least score beside a task."""
FEWEST_VALUES = 4
"""A list of values is not cut below this to make a prompt fit."""


@dataclass(frozen=True)
class Example:
    """A labelled exchange, shown to the model as a precedent."""

    assistant: str
    user: str
    acts: Sequence[Act]


@dataclass(frozen=True)
class Prompt:
    """What one turn shows to a model. Each sequence has its most relevant item first."""

    exchange: Exchange
    knowledge: Sequence[Grounding]
    mentions: Sequence[Mention]
    examples: Sequence[Example]

    @classmethod
    def of(cls, exchange: Exchange, examples: Sequence[Example] = ()) -> "Prompt":
        state = exchange.belief.state
        known = {
            (grounding.service.name, value.text)
            for grounding in exchange.knowledge
            for value in state.get(grounding.service.name, {}).values()
        }
        mentions = [m for m in exchange.belief.mentions[::-1] if (m.service, m.text) not in known]
        return cls(exchange, exchange.knowledge, mentions[:MENTIONS_SHOWN], examples)

    @property
    def system(self) -> str:
        """The same in every turn, so that a model that caches its prefix reads it once."""
        return _instructions()

    @cached_property
    def user(self) -> str:
        exchange = self.exchange
        # Not by rank, which changes with every turn and would spoil the cached prefix.
        order, started = list(exchange.schema.services), {t.service for t in exchange.belief.tasks}
        knowledge = sorted(
            self.knowledge,
            key=lambda g: (g.service.name not in started, order.index(g.service.name)),
        )
        names = [grounding.service.name for grounding in knowledge]
        text = template("llm_turn.jinja").render(
            knowledge=knowledge,
            examples=[(example, as_answer(example.acts)) for example in self.examples[::-1]],
            tasks=[task for task in exchange.belief.tasks if task.service in names],
            state={name: exchange.belief.state.get(name, {}) for name in names},
            mentions=self.mentions[::-1],
            exchange=exchange,
            given=exchange.assistant_acts and quote([as_item(a) for a in exchange.assistant_acts]),
            quote=quote,
            name=_name,
            shown=_shown,
            choices=_choices,
        )
        # Half of a surrogate pair can be neither sent nor tokenised.
        return text.strip().encode(errors="replace").decode()

    @property
    def roles(self) -> tuple[Role, ...]:
        """The sides whose acts the model has to read."""
        is_unread = self.exchange.assistant_acts is None and self.exchange.assistant.strip()
        return ("assistant", "user") if is_unread else ("user",)

    def said(self, role: Role) -> list[str]:
        """The messages from which one side's values may be cut, its own first."""
        exchange = self.exchange
        return [exchange.user, exchange.assistant] if role == "user" else [exchange.assistant]

    @cached_property
    def remembered(self) -> list[str]:
        """The earlier values that either side may refer to, the newest first."""
        belief = self.exchange.belief
        known = [
            str(part)
            for values in belief.state.values()
            for value in values.values()
            if not value.dontcare
            for part in (value.value if isinstance(value.value, list) else [value.text])
        ]
        return [mention.text for mention in belief.mentions[::-1]] + known

    def focused(self) -> "Prompt":
        """This prompt with only the likely services, for a model on which every token is slow."""
        exchange = self.exchange
        best = max((grounding.score for grounding in self.knowledge), default=0)
        least = max(best - MARGIN, FLOOR) if exchange.belief.active else best - MARGIN
        current = {task.service for task in exchange.belief.tasks if task.is_open}
        current |= {act.service or "" for act in exchange.assistant_acts or ()}
        likely = [
            grounding
            for grounding in self.knowledge
            if grounding.score >= least
            or grounding.service.name in current
            or self._is_active(grounding)
        ]
        return Prompt.of(replace(exchange, knowledge=likely), self.examples)

    def shrinking(self) -> Iterator["Prompt"]:
        """This prompt, then ever shorter ones, each without the least relevant thing left."""
        prompt: Prompt | None = self
        while prompt:
            yield prompt
            prompt = prompt._shorter()

    def _shorter(self) -> "Prompt | None":
        if spare := [g for g in self.knowledge[1:] if not self._is_active(g)]:
            return replace(self, knowledge=[g for g in self.knowledge if g is not spare[-1]])
        if self.examples:
            return replace(self, examples=self.examples[:-1])
        if self.mentions:
            return replace(self, mentions=self.mentions[:-1])
        lists = [_values(grounding) for grounding in self.knowledge]
        longest = max((len(values) for found in lists for values in found.values()), default=0)
        if longest <= FEWEST_VALUES:
            return None
        count = max(longest // 2, FEWEST_VALUES)
        knowledge = [
            replace(grounding, values={slot: values[:count] for slot, values in found.items()})
            for grounding, found in zip(self.knowledge, lists, strict=True)
        ]
        return replace(self, knowledge=knowledge)

    def _is_active(self, grounding: Grounding) -> bool:
        task = self.exchange.belief.active
        return task is not None and task.service == grounding.service.name


def quote(value: Any) -> str:
    """Write a value as JSON, inside which no text can pass for a line of the prompt."""
    return json.dumps(value, ensure_ascii=False, default=str)


def as_answer(acts: Sequence[Act]) -> str:
    """The answer that a model should give for these acts."""
    roles = ("assistant", "user")
    return quote({role: [as_item(act) for act in acts if act.role == role] for role in roles})


def as_item(act: Act) -> dict[str, Any]:
    return act.model_dump(include={"act", "service", "slot", "value"}, exclude_none=True)


def _name(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() else quote(name)


def _choices(grounding: Grounding, slot: Slot) -> str:
    names = dict(zip(slot.members, slot.labels, strict=False))
    members = grounding.choices(slot)
    return ", ".join(quote(m) + (f" ({_name(names[m])})" if names else "") for m in members)


def _shown(slot: Slot, known: SlotValue) -> str:
    if known.dontcare:
        return "any"
    return quote(known.value if slot.choices or slot.is_list else known.text)


def _values(grounding: Grounding) -> Mapping[str, Sequence[Any]]:
    return {s.name: grounding.values.get(s.name, s.members) for s in grounding.slots if s.members}


@cache
def _instructions() -> str:
    return template("llm_system.jinja").render()
