"""The models that read an exchange and return acts."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

from kgdst_agent.dialogue.exchange import Model
from kgdst_agent.errors import ModelError

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

ModelSource: TypeAlias = "str | os.PathLike[str] | BaseChatModel | Model | None"


def load_model(source: ModelSource) -> Model:
    """Turn what `model=` was given into a model. Only the back end that it names is imported."""
    if source is None or isinstance(source, str | os.PathLike):
        return _named(os.fspath(source) if source is not None else None)
    if hasattr(source, "read") and hasattr(source, "history"):
        return cast(Model, source)
    if hasattr(source, "invoke"):
        from kgdst_agent.models.chat import ChatModel

        return ChatModel(source)
    raise ModelError(
        f"A {type(source).__name__} is not a model. "
        "Give a T5 folder, a .gguf file, openai:NAME or a LangChain chat model."
    )


def _named(name: str | None) -> Model:
    if name and name.startswith("openai:"):
        from kgdst_agent.models.hosted import HostedModel

        return HostedModel(name.removeprefix("openai:"))
    if name and name.lower().endswith(".gguf"):
        from kgdst_agent.models.llama import LlamaModel

        return LlamaModel(name)
    from kgdst_agent.models.t5 import load_t5

    return load_t5() if name is None else load_t5(Path(name).expanduser())
