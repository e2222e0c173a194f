"""Rebuild the shipped adapter."""

from pathlib import Path

from kgdst_agent.finetune.loop import Settings, Share
from kgdst_agent.finetune.mixing import Batching, SheetObjective
from kgdst_agent.finetune.recipes.recipe import BASE, Job, Recipe, base_named, vocabulary_of
from kgdst_agent.finetune.shipped import Mix, shipped_sources
from kgdst_agent.models.t5.folder import ADAPTER, SHIPPED, ModelCard
from kgdst_agent.prompts.questions import QuestionFormat


class Shipped(Recipe):
    base: str = BASE
    start: Path | None = None
    """A model folder of the same base to continue from."""
    mix: Mix = Mix()
    batching: Batching = Batching()
    short: Share = 0.0
    """The opening share of the steps, in which prompts have fewer distracting slots."""
    neighbours: int = 3
    """How many other tasks a prompt names."""

    def prepare(self, data: Path) -> Job:
        """`data` holds the folders `sgd`, `functions` and `nlu`."""
        base, seed = base_named(self.base), self.settings.seed
        objective = SheetObjective(
            QuestionFormat(vocabulary_of(base), self.neighbours),
            shipped_sources(data, self.mix, seed),
            self.batching,
            seed,
            int(self.short * self.settings.steps),
        )
        card = ModelCard.read(SHIPPED).model_copy(update={"base": base})
        card.options |= {"neighbours": self.neighbours}
        return Job(objective, card, self.start and self.start / ADAPTER)


PRESETS = {
    "gpu": Shipped(
        settings=Settings(
            1150,
            learning_rate=0.012,
            warmup=40,
            decay=0.7,
            rank=24,
            bfloat16=True,
            dropout=0.05,
            muon=True,
            evaluate_every=600,
            save_every=100,
            workers=4,
        ),
        batching=Batching(sheets=160, micro_batches=1, dev_sheets=1500),
    ),
    "cpu": Shipped(
        settings=Settings(
            1850,
            decay=0.55,
            frozen_layers=3,
            int8=True,
            bfloat16=True,
            muon=True,
            evaluate_every=300,
        ),
        short=0.75,
    ),
}
