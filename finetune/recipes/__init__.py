"""Recipes: each is a config over the one training loop. This package needs the `train` extra."""

from collections.abc import Mapping

from kgdst_agent.finetune.recipes import assistant, ifst, kgdst, shipped
from kgdst_agent.finetune.recipes.recipe import Recipe

PRESETS: Mapping[str, Mapping[str, Recipe]] = {
    "assistant": assistant.PRESETS,
    "shipped": shipped.PRESETS,
    "kgdst": kgdst.PRESETS,
    "ifst": ifst.PRESETS,
}
"""By recipe and preset. Every recipe has the preset `cpu`."""
