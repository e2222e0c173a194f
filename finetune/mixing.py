"""Train the shipped format on several sources at once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import T5ForConditionalGeneration

from kgdst_agent.finetune.answering import Sheets, by_length, decisions, measure, stacked
from kgdst_agent.finetune.cases import MOST_EMPHASIS, Case, emphasis
from kgdst_agent.finetune.loop import STEPS_AHEAD
from kgdst_agent.finetune.retrieving import Search, search_loss, search_of
from kgdst_agent.finetune.sheets import FULL, SHORT, Breadth, Example, make_example
from kgdst_agent.prompts.questions import QuestionFormat

MAX_TOKENS = 400
BLOCK_SHEETS = 192
"""At least this many sheets are drawn together, and sorted into batches by length."""

Draw = Callable[[int, int, Random], list[Case]]
"""Gives a number of cases for a block of steps. It depends on nothing but its arguments."""


@dataclass(frozen=True)
class Source:
    """A data set and its share of the examples."""

    share: float
    draw: Draw
    dev: Sequence[Case] = ()


@dataclass(frozen=True)
class Batching:
    sheets: PositiveInt = 4
    """In a micro-batch, on average: it holds more short sheets than long ones."""
    micro_batches: PositiveInt = 2
    retrieval_weight: NonNegativeFloat = 0.1
    """Of the loss that trains the encoder to retrieve, beside that of a sheet."""
    dev_sheets: PositiveInt = 90
    """From each source."""


def in_turn(cases: Sequence[Case]) -> Draw:
    """Go through all of the cases before repeating any."""
    return lambda block, count, _: [cases[(block * count + n) % len(cases)] for n in range(count)]


def by_emphasis(supply: Callable[[Random], Iterable[Case]]) -> Draw:
    """Take cases from an endless supply."""

    def draw(block: int, count: int, random: Random) -> list[Case]:
        drawn: list[Case] = []
        while len(drawn) < count:
            cases = supply(random)
            drawn += [case for case in cases if random.uniform(0, MOST_EMPHASIS) < emphasis(case)]
        return drawn[:count]

    return draw


class SheetObjective:
    """Draws on each source in proportion. Until step `short_until`, sheets have fewer slots."""

    def __init__(
        self,
        form: QuestionFormat,
        sources: Mapping[str, Source],
        batching: Batching,
        seed: int,
        short_until: int = 0,
    ) -> None:
        self.form, self.sources, self.batching = form, sources, batching
        self.seed, self.short_until = seed, short_until
        self._per_step = batching.sheets * batching.micro_batches
        self._steps = STEPS_AHEAD * -(-BLOCK_SHEETS // (self._per_step * STEPS_AHEAD))
        self._block = lru_cache(maxsize=1)(self._make_block)

    def batches(self, step: int) -> list[tuple[Sheets, Search | None]]:
        block, place = divmod(step - 1, self._steps)
        batches = self._block(block)
        return batches[place % len(batches) :: self._steps]

    def loss(
        self, model: T5ForConditionalGeneration, batch: tuple[Sheets, Search | None]
    ) -> Tensor:
        """Every decision weighs the same, however many sheets its batch has room for."""
        sheets, search = batch
        loss = cross_entropy(*decisions(model, sheets), reduction="sum") / self.batching.sheets
        return (
            loss + self.batching.retrieval_weight * search_loss(model, search) if search else loss
        )

    def evaluate(self, model: T5ForConditionalGeneration) -> dict[str, float]:
        found = {name: measure(model, batches) for name, batches in self._dev.items()}
        figures = {f"{name} {k}": v for name in found for k, v in found[name].items()}
        return figures | {"score": sum(figures[f"{name} right"] for name in found)}

    @cached_property
    def _dev(self) -> dict[str, list[Sheets]]:
        dev = {}
        for name, source in self.sources.items():
            if examples := self._examples(source.dev[: self.batching.dev_sheets], Random(0), FULL):
                count = len(examples) // self.batching.sheets or 1
                dev[name] = list(map(stacked, by_length(examples, count)))
        return dev

    def _make_block(self, block: int) -> list[tuple[Sheets, Search | None]]:
        random, cases = Random(f"{self.seed} {block}"), []
        whole = sum(source.share for source in self.sources.values())
        for source in self.sources.values():
            count = round(source.share / whole * self._per_step * self._steps)
            cases += source.draw(block, count, random)
        random.shuffle(cases)
        breadth = SHORT if block * self._steps < self.short_until else FULL
        count = self.batching.micro_batches * self._steps
        batches = by_length(self._examples(cases, random, breadth), count)
        random.shuffle(batches)
        searched = cases[::2] if self.batching.retrieval_weight else []
        return [
            (stacked(batch), search_of(searched[number::count], self.form.vocabulary, random))
            for number, batch in enumerate(batches)
        ]

    def _examples(self, cases: Sequence[Case], random: Random, breadth: Breadth) -> list[Example]:
        examples = (make_example(self.form, case, random, breadth) for case in cases)
        return [example for example in examples if len(example.prompt) <= MAX_TOKENS]
