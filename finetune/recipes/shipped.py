"""Rebuild the shipped adapter."""

from pathlib import Path

from kgdst_agent.finetune.datasets.files import find_folder
from kgdst_agent.finetune.loop import Settings, Share
from kgdst_agent.finetune.recipes.recipe import (
    BASE,
    Job,
    Recipe,
    base_named,
    require_turns,
    vocabulary_of,
)
from kgdst_agent.finetune.shipped import SheetObjective, shipped_sources
from kgdst_agent.models.t5.folder import SHIPPED, ModelCard
from kgdst_agent.prompts.questions import QuestionFormat


class Shipped(Recipe):
    base: str = BASE
    short: Share = 0.75
    """The opening share of the steps, in which prompts have fewer distracting slots."""

    def prepare(self, data: Path) -> Job:
        """`data` holds the folders `sgd` and `functions`."""
        find_folder(data / "functions", "functions", "flat.jsonl")
        sources, base = shipped_sources(data, self.settings.seed), base_named(self.base)
        require_turns(data, **{name: list(source.train) for name, source in sources.items()})
        form, short_until = (
            QuestionFormat(vocabulary_of(base)),
            int(self.short * self.settings.steps),
        )
        objective = SheetObjective(form, sources, self.settings.seed, short_until)
        return Job(objective, ModelCard.read(SHIPPED).model_copy(update={"base": base}))


PRESETS = {
    "cpu": Shipped(
        settings=Settings(
            1850,
            decay=0.55,
            frozen_layers=3,
            int8=True,
            bfloat16=True,
            muon=True,
            evaluate_every=300,
        )
    )
}
