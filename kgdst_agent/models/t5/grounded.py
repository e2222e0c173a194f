"""Read exchanges with a T5 that was trained on the `kgdst` format and retrieves for itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from threading import Lock
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file

from kgdst_agent.cache import digest
from kgdst_agent.dialogue.exchange import Exchange, Reading
from kgdst_agent.errors import ModelError
from kgdst_agent.knowledge.encoder import Vectors
from kgdst_agent.knowledge.index import Element, Index
from kgdst_agent.models.t5.runtime import Runtime
from kgdst_agent.models.t5.whole_state import changes, messages_of, write
from kgdst_agent.prompts.grounded import (
    GroundedOptions,
    GroundedPrompt,
    Knowledge,
    type_elements,
    value_elements,
)
from kgdst_agent.prompts.states import Key, conversation, fit
from kgdst_agent.schema import Schema

KNOWLEDGE, HEAD = "knowledge.json", "head.safetensors"


class KnowledgeBase(BaseModel):
    """The contents of a model folder's `knowledge.json`: what it retrieved from in training."""

    version: Literal[1] = 1
    elements: list[Knowledge]


class FirstTokenEncoder:
    """The T5 encoder's vector for a text's first token, through the retrieval layers if any."""

    def __init__(self, runtime: Runtime, max_tokens: int, head: Path) -> None:
        self._runtime, self._max_tokens = runtime, max_tokens
        self._head = load_file(head) if head.exists() else {}
        weights = (self._head[name].tobytes() for name in sorted(self._head))
        self.name = f"t5-{digest(runtime.key, str(max_tokens), *weights)}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        prompts = (fit(self._runtime.vocabulary, "", text, self._max_tokens) for text in texts)
        vectors: Vectors = np.array([self._runtime.encode([ids]).hidden[0, 0] for ids in prompts])
        if self._head:
            inner = np.maximum(vectors @ self._head["layers.0.weight"].T, 0)
            vectors = inner @ self._head["layers.2.weight"].T
        return vectors


@dataclass(frozen=True)
class _Grounds:
    """The knowledge about one schema, with its index."""

    schema: Schema
    elements: dict[str, Knowledge]
    index: Index
    values: set[tuple[Key, str]]


class GroundedReader:
    """Retrieves for the whole conversation, writes the whole state, and returns what changed."""

    history = None

    def __init__(self, runtime: Runtime, options: GroundedOptions, folder: Path) -> None:
        self.runtime, self.options = runtime, options
        try:
            self.stored = KnowledgeBase.model_validate_json((folder / KNOWLEDGE).read_bytes())
            self.encoder = FirstTokenEncoder(runtime, options.max_tokens, folder / HEAD)
        except (OSError, ValidationError, SafetensorError) as error:
            raise ModelError(
                f"{KNOWLEDGE} or {HEAD} in {folder} is missing, damaged or from a newer release. "
                "Restore it, or train the model again."
            ) from error
        self._grounds: dict[int, _Grounds] = {}
        self._lock = Lock()

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]:
        prompts = [self._prompt(exchange) for exchange in exchanges]
        ids = [prompt.ids(self.runtime.vocabulary) for prompt in prompts]
        outputs = write(self.runtime, ids, self.options.max_output)
        readings = []
        for exchange, prompt, (output, usage) in zip(exchanges, prompts, outputs, strict=True):
            state, services = prompt.read(output), _tracked(exchange).services.values()
            known = self._grounds_of(exchange.schema).values
            acts = [] if state is None else list(changes(exchange, services, state, known))
            readings.append(Reading(acts, prompt.text, output, usage, unreadable=state is None))
        return readings

    def retrieve(self, schema: Schema, context: str) -> list[Knowledge]:
        """The elements that are most similar to a conversation, best first."""
        if not self.options.count:
            return []
        grounds = self._grounds_of(schema)
        (hits,) = grounds.index.search(self.encoder.embed([context]), self.options.count)
        return [grounds.elements[element.text] for element, _ in hits]

    def _prompt(self, exchange: Exchange) -> GroundedPrompt:
        context = conversation(messages_of(exchange))
        retrieved = self.retrieve(exchange.schema, context)
        return GroundedPrompt(self.options, _tracked(exchange), retrieved, context, Random(0))

    def _grounds_of(self, schema: Schema) -> _Grounds:
        with self._lock:
            if id(schema) not in self._grounds:  # It holds the schema, so the id is not used again.
                elements = {element.text: element for element in self._elements(schema)}
                index = Index([Element(text) for text in elements], self.encoder)
                values = {(e.slots[0], e.value) for e in elements.values() if e.value}
                self._grounds[id(schema)] = _Grounds(schema, elements, index, values)
            return self._grounds[id(schema)]

    def _elements(self, schema: Schema) -> list[Knowledge]:
        """The stored elements that fit a schema, and new ones for the slots that they lack."""
        values = {
            (service.name, slot.name): [str(value) for value in slot.choices or slot.catalogue]
            for service in schema.services.values()
            for slot in service.slots.values()
            if service.takes(slot.name)
        }
        kept = [element for element in self.stored.elements if values.keys() >= set(element.slots)]
        covered = {key for element in kept for key in element.slots}
        new = {key: values[key] for key in values if key not in covered}
        method = self.options.method
        return kept + (
            type_elements(new)
            if method == "type"
            else value_elements(new)
            if method == "value"
            else []
        )


def _tracked(exchange: Exchange) -> Schema:
    names = exchange.services or exchange.schema.services
    return Schema({name: exchange.schema.services[name] for name in names})
