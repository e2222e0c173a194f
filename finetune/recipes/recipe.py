"""What a recipe is, and how its options are changed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from kgdst_agent.errors import InputError, ModelError, first_fault, unknown
from kgdst_agent.finetune.loop import Objective, Settings
from kgdst_agent.models.t5.folder import BASE_FILES, FLAN_T5_BASE, Base, ModelCard
from kgdst_agent.prompts.tokens import Vocabulary

BASE = f"{FLAN_T5_BASE.name}@{FLAN_T5_BASE.revision}"
SMALL = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"


@dataclass(frozen=True)
class Job:
    """A recipe with its data read and checked."""

    objective: Objective
    card: ModelCard
    start: Path | None = None
    """The adapter to continue from."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The texts that the model folder holds besides the card and the weights, by name."""
    review: Callable[[Path], str] | None = None
    """Says what the finished folder is worth."""


class Recipe(BaseModel, ABC):
    """Every field, and every field of a field, is an option of `kgdst train --set`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    settings: Settings

    @abstractmethod
    def prepare(self, data: Path) -> Job: ...

    def options(self) -> dict[str, Any]:
        fields = self.model_dump(mode="json")
        parts = (value if isinstance(value, dict) else {k: value} for k, value in fields.items())
        return {name: part[name] for part in parts for name in part}

    def changed(self, options: Mapping[str, Any]) -> Self:
        fields = self.model_dump()
        for name, value in options.items():
            if name not in self.options():
                raise InputError(unknown("option", name, self.options()))
            holders = (part for part in fields.values() if isinstance(part, dict) and name in part)
            next(holders, fields)[name] = value
        try:
            return self.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"Bad option. {first_fault(error)}") from error


def base_named(name: str) -> Base:
    """Read `OWNER/REPO`, `OWNER/REPO@REVISION` or the path of a folder."""
    folder = Path(name).expanduser()
    if not folder.is_dir() and not folder.is_absolute():
        repository, _, revision = name.partition("@")
        return Base(name=repository, revision=revision or None)
    if missing := [file for file in BASE_FILES if not (folder / file).is_file()]:
        raise ModelError(f"The base {name!r} has no {missing[0]}. Give the folder of a saved T5.")
    return Base(name=str(folder.resolve()))


def vocabulary_of(base: Base) -> Vocabulary:
    return Vocabulary(base.locate() / "tokenizer.json")


def require_turns(data: Path, **splits: list[Any]) -> None:
    for name, cases in splits.items():
        if not cases:
            raise InputError(f"{data} gives no {name} turns. Check the data, or use more of it.")
