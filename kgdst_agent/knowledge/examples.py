"""Labelled turns, of which a language model is shown the most similar."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.exchange import Exchange, Model
from kgdst_agent.dialogue.messages import Dialogue, Message
from kgdst_agent.errors import InputError, ModelError
from kgdst_agent.finetune.datasets.files import located, read_lines
from kgdst_agent.knowledge.encoder import default_encoder
from kgdst_agent.knowledge.index import Element, Index
from kgdst_agent.models.escalation import Escalation
from kgdst_agent.models.llm import LanguageModel
from kgdst_agent.prompts.llm import Example

COUNT = 3


class Examples:
    """The labelled turns of some dialogues: a JSON Lines file as `kgdst track` reads, or a list."""

    def __init__(self, source: Any, chroma: str | None = None) -> None:
        self._examples = [e for dialogue in _dialogues(source) for e in _turns(dialogue.messages)]
        if not self._examples:
            raise InputError(
                'The examples hold no labelled turn. Give a user\'s message its "acts": '
                '[{"act": "inform", "service": ..., "slot": ..., "value": ...}].'
            )
        elements = [Element(_text(e), {"place": place}) for place, e in enumerate(self._examples)]
        self._index = Index(elements, default_encoder(), chroma)

    def __call__(self, exchange: Exchange) -> list[Example]:
        """The turns most like this one, the nearest first."""
        (hits,) = self._index.search(self._index.encoder.embed([_text(exchange)]), COUNT)
        return [self._examples[int(element.meta["place"])] for element, _ in hits]


def with_examples(model: Model, examples: Any, chroma: str | None = None) -> Model:
    """A model that is shown similar labelled turns. It shares its weights with the one given."""
    parts = (model.first, model.second) if isinstance(model, Escalation) else (model,)
    if not any(isinstance(part, LanguageModel) for part in parts):
        raise ModelError(
            "Only a language model reads `examples`. Name one as `model` or `escalate_to`, "
            "or teach them to the T5 with `kgdst train`."
        )
    return _taught(model, Examples(examples, chroma))


def _taught(model: Model, examples: Examples) -> Model:
    if isinstance(model, Escalation):
        first, second = _taught(model.first, examples), _taught(model.second, examples)
        return replace(model, first=first, second=second)
    if isinstance(model, LanguageModel):
        model = copy(model)
        model.examples = examples
    return model


def _dialogues(source: Any) -> Iterator[Dialogue]:
    if isinstance(source, str | PathLike):
        records = read_lines(Path(source).expanduser())
    elif isinstance(source, Sequence):
        records = ((f"Example {number}", record) for number, record in enumerate(source, 1))
    else:
        raise InputError(f"`examples` must be a path or a list, not a {type(source).__name__}.")
    for place, record in records:
        with located(place):
            dialogue = Dialogue.of({"messages": record} if isinstance(record, list) else record)
        yield dialogue


def _turns(messages: Sequence[Message]) -> Iterator[Example]:
    said: list[str] = []
    acts: list[Act] = []
    for message in messages:
        acts += message.acts or ()
        if message.role == "assistant":
            said.append(message.content)
            continue
        if message.acts is not None:
            yield Example(" ".join(said), message.content, acts)
        said, acts = [], []


def _text(turn: Example | Exchange) -> str:
    return f"{turn.assistant} {turn.user}".strip()
