"""A model folder: a card that names the base and the format, and the trained weights."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from kgdst_agent.errors import ModelError, first_fault
from kgdst_agent.hub import fetch

CARD, ADAPTER = "kgdst.json", "adapter.safetensors"
SHIPPED = Path(__file__).parent / "shipped"
BASE_FILES = ("config.json", "tokenizer.json", "model.safetensors")


class Base(BaseModel):
    """A pretrained T5: a repository on the hub, or a folder with the same files."""

    name: str
    revision: str | None = None

    def locate(self) -> Path:
        """The folder with the base's files, which are downloaded if need be."""
        if Path(self.name).is_absolute():
            return Path(self.name)
        return fetch(self.name, self.revision, BASE_FILES)


FLAN_T5_BASE = Base(name="google/flan-t5-base", revision="7bcac572ce56db69c1ea7c8af255c5d7c9672fc2")


class ModelCard(BaseModel):
    """The contents of `kgdst.json`."""

    version: Literal[1] = 1
    format: str
    """The prompt format that the weights were trained on."""
    base: Base
    encoder: Literal["sentence", "joint", "none"] = "sentence"
    """What retrieves its knowledge: a sentence encoder, or the T5's own."""
    lora_scale: float = 2.0
    """A LoRA pair adds this times its product. Any other tensor replaces the base's."""
    options: dict[str, Any] = {}
    """The format's own settings."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        for name in (CARD, ADAPTER):
            if not (folder / name).is_file():
                cause = f"it has no {name}" if folder.is_dir() else "there is no such folder"
                raise ModelError(
                    f"Cannot load the model {str(folder)!r}: {cause}. "
                    "Give a folder that `kgdst train` wrote, a .gguf file or openai:NAME."
                )
        try:
            return cls.model_validate_json((folder / CARD).read_bytes())
        except ValidationError as error:
            raise ModelError(
                f"{folder / CARD} is damaged or from a newer release. {first_fault(error)} "
                "Restore it, or upgrade kgdst-agent."
            ) from error

    def write(self, folder: Path) -> None:
        (folder / CARD).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
