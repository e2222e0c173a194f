"""A fine-tuned T5 on ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

from pydantic import ValidationError

from kgdst_agent.dialogue.exchange import Model
from kgdst_agent.errors import ModelError, first_fault, unknown
from kgdst_agent.models.t5.folder import ADAPTER, CARD, SHIPPED, ModelCard
from kgdst_agent.models.t5.runtime import Runtime


def _questions(runtime: Runtime, card: ModelCard, folder: Path) -> Model:
    from kgdst_agent.models.t5.reader import QuestionReader
    from kgdst_agent.models.t5.vetting import Thresholds

    return QuestionReader(runtime, Thresholds.model_validate(card.options), card.encoder)


def _kgdst(runtime: Runtime, card: ModelCard, folder: Path) -> Model:
    from kgdst_agent.models.t5.grounded import GroundedReader
    from kgdst_agent.prompts.grounded import GroundedOptions

    return GroundedReader(runtime, GroundedOptions.model_validate(card.options), folder)


def _ifst(runtime: Runtime, card: ModelCard, folder: Path) -> Model:
    from kgdst_agent.models.t5.symbolic import SymbolicReader
    from kgdst_agent.prompts.symbolic import SymbolicOptions

    return SymbolicReader(runtime, SymbolicOptions.model_validate(card.options))


FORMATS: dict[str, Callable[[Runtime, ModelCard, Path], Model]] = {
    "questions": _questions,
    "kgdst": _kgdst,
    "ifst": _ifst,
}

_loaded: WeakValueDictionary[object, Model] = WeakValueDictionary()
_loading = Lock()


def load_t5(folder: Path = SHIPPED) -> Model:
    """Load a model folder. While one is in use, loading it again gives the same model."""
    card = ModelCard.read(folder)
    if card.format not in FORMATS:
        raise ModelError(f"{folder / CARD}: {unknown('format', card.format, FORMATS)}")
    key = (folder.resolve(), card.model_dump_json(), (folder / ADAPTER).stat().st_mtime_ns)
    with _loading:
        try:
            model = _loaded.get(key) or FORMATS[card.format](
                Runtime.load(folder, card), card, folder
            )
        except ValidationError as error:
            raise ModelError(f"{folder / CARD} has a bad option. {first_fault(error)}") from error
        _loaded[key] = model
        return model
