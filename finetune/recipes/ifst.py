"""The symbolic paper: T5 writes the state, the acts so far and the next acts, as symbols."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from pydantic import PositiveInt
from torch import Tensor
from transformers import T5ForConditionalGeneration

from kgdst_agent.finetune.datasets.sgd import SgdSplit
from kgdst_agent.finetune.loop import Settings, Share
from kgdst_agent.finetune.papers.symbolic import Case, cases_of, measure
from kgdst_agent.finetune.recipes.recipe import (
    BASE,
    SMALL,
    Job,
    Recipe,
    base_named,
    require_turns,
    vocabulary_of,
)
from kgdst_agent.finetune.writing import Writer, draw, split
from kgdst_agent.models.t5.folder import ModelCard
from kgdst_agent.prompts.symbolic import SymbolicOptions
from kgdst_agent.prompts.tokens import Vocabulary

Batch = tuple[Sequence[Case], str]
"""Cases, and the seed of their symbols."""


class Ifst(Recipe):
    base: str
    format: SymbolicOptions
    share: Share
    """Of the training dialogues."""
    variants: bool = True
    """Put each training dialogue under the original schema or one of SGD-X's five, at random."""
    batch_size: PositiveInt
    micro_batch: PositiveInt
    dev_dialogues: PositiveInt

    def prepare(self, data: Path) -> Job:
        random = Random(self.settings.seed)
        splits = [SgdSplit(data, "train", variant) for variant in range(6 if self.variants else 1)]
        records = (record for record in splits[0].records() if random.random() < self.share)
        train = cases_of(random.choice(splits).dialogue(record) for record in records)
        held = SgdSplit(data, "dev")
        sample = list(held.records())
        Random(0).shuffle(sample)
        dev = cases_of(map(held.dialogue, sample[: self.dev_dialogues]))
        require_turns(data, train=train, dev=dev)
        base = base_named(self.base)
        vocabulary = vocabulary_of(base)
        for case in {case.service.name: case for case in train + dev}.values():
            case.prompt(self.format, random).ids(vocabulary)  # Refuses a schema that cannot fit.
        card = ModelCard(format="ifst", base=base, options=self.format.model_dump())
        return Job(SymbolicObjective(self, vocabulary, train, dev, splits[0].schema.services), card)


@dataclass(frozen=True)
class SymbolicObjective:
    recipe: Ifst
    vocabulary: Vocabulary
    cases: Sequence[Case]
    dev: Sequence[Case]
    seen: Container[str]

    def batches(self, step: int) -> list[Batch]:
        seed = self.recipe.settings.seed
        cases = draw(self.cases, step, self.recipe.batch_size, seed)
        parts = split(sorted(cases, key=lambda case: case.end), self.recipe.micro_batch)
        return [(part, f"{seed} {step} {number}") for number, part in enumerate(parts)]

    def loss(self, model: T5ForConditionalGeneration, batch: Batch) -> Tensor:
        cases, random, options = batch[0], Random(batch[1]), self.recipe.format
        prompts = [case.prompt(options, random) for case in cases]
        targets = [prompt.write(case.account) for prompt, case in zip(prompts, cases, strict=True)]
        ids = [prompt.ids(self.vocabulary) for prompt in prompts]
        return Writer(model, self.vocabulary).loss(ids, targets, options.max_output)

    def evaluate(self, model: T5ForConditionalGeneration) -> dict[str, float]:
        figures = measure(Writer(model, self.vocabulary), self.recipe.format, self.dev, self.seen)
        return {name: f.value for name, f in figures.items()} | {"score": figures["jga"].value}


PRESETS = {
    "cpu": Ifst(
        base=SMALL,
        settings=Settings(
            500, decay=0.5, frozen_layers=2, int8=True, bfloat16=True, muon=True, evaluate_every=250
        ),
        format=SymbolicOptions(act_history=2, max_output=160),
        share=0.05,
        batch_size=2,
        micro_batch=1,
        dev_dialogues=4,
    ),
    "paper": Ifst(
        base=BASE,
        settings=Settings(
            3000,
            learning_rate=5e-4,
            absolute_rate=True,
            warmup=0,
            decay=1,
            rank=0,
            dropout=0.1,
            bfloat16=True,
            evaluate_every=250,
            save_every=10,
        ),
        format=SymbolicOptions(),
        share=1,
        batch_size=2048,
        micro_batch=8,
        dev_dialogues=200,
    ),
}
