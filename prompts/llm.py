"""The prompt that every language model gets: fixed instructions, then one grounded exchange."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from kgdst_agent.dialogue.acts import Act, Role
from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.dialogue.state import Mention, SlotValue
from kgdst_agent.prompts.llm_notation import Json, Shorthand, quote, quote_name
from kgdst_agent.prompts.wording import template
from kgdst_agent.schema import Slot

MENTIONS_SHOWN, RESULTS_NAMED = 8, 8
NEWCOMERS, MARGIN = 2, 0.1
"""The most services likely beside those under way, and how far below the best they may score."""
FLOOR, LEAD = 0.3, 0.05
"""During a task, a likely service also has this score, and this much more than the task's."""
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
    is_terse: bool = False
    """Whether acts are written in shorthand."""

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
        return _instructions(is_terse=self.is_terse)

    @cached_property
    def user(self) -> str:
        exchange = self.exchange
        # Started services keep their places, as their ranks change and would spoil a cached prefix.
        places = {task.service: place for place, task in enumerate(exchange.belief.tasks)}
        last = len(exchange.belief.tasks)
        knowledge = sorted(self.knowledge, key=lambda g: places.get(g.service.name, last))
        names = [grounding.service.name for grounding in knowledge]
        notation = self.shorthand if self.is_terse else Json()
        text = template("llm_turn.jinja").render(
            knowledge=knowledge,
            examples=[(example, notation.answer(example.acts)) for example in self.examples[::-1]],
            tasks=[task for task in exchange.belief.tasks if task.service in names],
            state={name: exchange.belief.state.get(name, {}) for name in names},
            mentions=self.mentions[::-1],
            exchange=exchange,
            given=exchange.assistant_acts and notation.listed(exchange.assistant_acts),
            is_terse=self.is_terse,
            quote=quote,
            name=quote_name,
            shown=_shown,
            choices=_choices,
        )
        # Half of a surrogate pair can be neither sent nor tokenised.
        return text.strip().encode(errors="replace").decode()

    @property
    def shorthand(self) -> Shorthand:
        return Shorthand([grounding.service for grounding in self.knowledge])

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
        belief, services = self.exchange.belief, self.exchange.schema.services

        def is_said(service: str, slot: str) -> bool:
            """A model may pick a member that nobody named, which must not pass for said words."""
            return not services[service].slots[slot].choices

        known = [
            str(part)
            for service, values in belief.state.items()
            for slot, value in values.items()
            if not value.dontcare and is_said(service, slot)
            for part in (value.value if isinstance(value.value, list) else [value.text])
        ]
        return [m.text for m in belief.mentions[::-1] if is_said(m.service, m.slot)] + known

    def focused(self) -> "Prompt":
        """A terse prompt with only the likely services, for a model whose every token is slow."""
        exchange = self.exchange
        least = max((grounding.score for grounding in self.knowledge), default=0) - MARGIN
        for grounding in filter(self._is_active, self.knowledge):
            least = max(least, FLOOR, grounding.score + LEAD)
        current = {task.service for task in exchange.belief.tasks if task.is_open}
        current |= {act.service or "" for act in exchange.assistant_acts or ()}
        current |= {task.service for task in [exchange.belief.active] if task}
        others = [g.service.name for g in self.knowledge if g.score >= least]
        current |= {*[name for name in others if name not in current][:NEWCOMERS]}
        likely = [_with_all_results(g) for g in self.knowledge if g.service.name in current]
        return replace(Prompt.of(replace(exchange, knowledge=likely), self.examples), is_terse=True)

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


def _with_all_results(grounding: Grounding) -> Grounding:
    """Retrieval picks other result slots for each turn. A few more names cost less than that."""
    service = grounding.service
    results = [slot for slot in service.slots.values() if not service.takes(slot.name)]
    arguments = [slot for slot in grounding.slots if service.takes(slot.name)]
    is_short = len(results) <= RESULTS_NAMED
    return replace(grounding, slots=arguments + results) if is_short else grounding


def _choices(grounding: Grounding, slot: Slot) -> str:
    names, members = slot.names, grounding.choices(slot)
    return ", ".join(quote(m) + (f" ({quote_name(names[m])})" if names else "") for m in members)


def _shown(slot: Slot, known: SlotValue) -> str:
    if known.dontcare:
        return "any"
    return quote(known.value if slot.choices or slot.is_list else known.text)


def _values(grounding: Grounding) -> Mapping[str, Sequence[Any]]:
    return {s.name: grounding.values.get(s.name, s.members) for s in grounding.slots if s.members}


@cache
def _instructions(*, is_terse: bool) -> str:
    return template("llm_system.jinja").render(is_terse=is_terse)
