"""Pick the services, slots and values that a turn may be about."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.dialogue.reducer import missing
from kgdst_agent.knowledge.elements import MEMBERS, elements_of
from kgdst_agent.knowledge.encoder import Encoder, default_encoder
from kgdst_agent.knowledge.index import Element, Index
from kgdst_agent.prompts.wording import label
from kgdst_agent.schema import Schema, Service, Slot

SERVICES, ARGUMENTS, RESULTS, VALUES = 4, 14, 2, 8
"""The most that a turn is shown of each. An enum of over `MEMBERS` is searched for `VALUES`."""
HITS = 40
CATALOGUE_FLOOR = 0.4
ASSISTANT_WEIGHT = 0.8
"""What the assistant said counts for a little less than what the user did."""

_WORD = regex.compile(r"\w+")

Vectors = NDArray[np.float32]


class Retriever:
    """A schema's intents, slots and values in Chroma."""

    def __init__(self, schema: Schema, encoder: Encoder, chroma: str | None = None) -> None:
        self.schema, self.encoder = schema, encoder
        services = schema.services.values()
        self._index = Index(
            [e for service in services for e in elements_of(service)], encoder, chroma
        )
        # Chroma filters slowly, so each long list of values has an index to itself.
        lists: dict[tuple[Any, ...], _Values] = {}
        self._values: dict[tuple[str, str], _Values] = {}
        for service in services:
            for slot in service.slots.values():
                if slot.catalogue or len(slot.members) > MEMBERS:
                    values = tuple(slot.catalogue or slot.members)
                    lists[values] = lists.get(values) or _Values(values, chroma)
                    self._values[service.name, slot.name] = lists[values]

    def retrieve(self, exchange: Exchange) -> list[Grounding]:
        """The candidate services, best first, each cut down to what the turn may need."""
        vectors = self.encoder.embed(_texts(exchange))
        allowed = self.schema.services if exchange.services is None else exchange.services
        scores, unfound = self._service_scores(vectors, exchange)
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:SERVICES]
        current = [task.service for task in exchange.belief.tasks[-2:]]
        current += [act.service for act in exchange.assistant_acts or () if act.service]
        return [
            self._ground(self.schema.services[name], scores.get(name, unfound), vectors, exchange)
            for name in dict.fromkeys(ranked + current)
            if name in allowed
        ]

    def _service_scores(
        self, vectors: Vectors, exchange: Exchange
    ) -> tuple[dict[str, float], float]:
        """The scores of the services that were found, and the most that any other can have.

        A score is the mean of those of the service's best intent and of its best element. What the
        search did not reach counts as its last hit. With less, the task in hand would seem far
        behind whenever a large schema crowds it out, and its rivals would be read for nothing.
        """
        if exchange.services is not None and not exchange.services:
            return {}, 0.0
        where = None if exchange.services is None else {"service": {"$in": list(exchange.services)}}
        scores: dict[str, float] = {}
        unfound = 0.0
        found = self._index.search(vectors, HITS, where)
        for weight, hits in zip((1.0, ASSISTANT_WEIGHT), found, strict=False):
            best: dict[str, float] = {}
            intents: dict[str, float] = {}
            for element, score in hits:
                best.setdefault(str(element.meta["service"]), score)
                if element.meta["kind"] == "intent":
                    intents.setdefault(str(element.meta["service"]), score)
            for name, score in best.items():
                mean = (score + intents.get(name, hits[-1][1])) / 2
                scores[name] = max(scores.get(name, 0.0), weight * mean)
                unfound = max(unfound, weight * hits[-1][1])
        for (name, _), values in self._values.items():
            if (where is None or name in (exchange.services or ())) and values.named(exchange.user):
                scores[name] = max(scores.get(name, 0.0), CATALOGUE_FLOOR)
        return scores, unfound

    def _ground(
        self, service: Service, score: float, vectors: Vectors, exchange: Exchange
    ) -> Grounding:
        kept = self._slots(service, vectors, exchange)
        slots = [slot for slot in service.slots.values() if slot.name in kept]
        listed = [slot for slot in slots if (service.name, slot.name) in self._values]
        if listed and self.encoder is not default_encoder():
            vectors = default_encoder().embed(_texts(exchange))
        values = {
            s.name: self._values[service.name, s.name].search(s, vectors, exchange) for s in listed
        }
        return Grounding(service, slots, values, score)

    def _slots(self, service: Service, vectors: Vectors, exchange: Exchange) -> Collection[str]:
        arguments = {name for intent in service.intents.values() for name in intent.arguments}
        if len(arguments) <= ARGUMENTS and len(service.slots) - len(arguments) <= RESULTS:
            return service.slots
        found = self._index.search(vectors, HITS, {"service": service.name})
        hits = sorted((hit for hits in found for hit in hits), key=lambda hit: -hit[1])
        likely = [act.slot for act in exchange.assistant_acts or () if act.service == service.name]
        if task := exchange.belief.task(service.name):
            known = exchange.belief.state.get(service.name, {})
            likely += missing(service.intents[task.intent], known)[:2]
        likely += [str(element.meta["slot"]) for element, _ in hits]
        ranked = [
            name for name in dict.fromkeys([*likely, *service.slots]) if name in service.slots
        ]
        results = [name for name in ranked if name and name not in arguments]
        return [name for name in ranked if name and name in arguments][:ARGUMENTS] + results[
            :RESULTS
        ]


class _Values:
    """A catalogue or a long enum, found by its exact words and by meaning.

    It always uses the sentence encoder, since a T5 would take too long to index a large one.
    """

    def __init__(self, values: Sequence[Any], chroma: str | None) -> None:
        self._values = values
        elements = [Element(label(value), {"place": place}) for place, value in enumerate(values)]
        self._by_words = {
            " ".join(_plain(e.text)): v for e, v in zip(elements, values, strict=True)
        }
        self._longest = min(1 + max(words.count(" ") for words in self._by_words), 8)
        self._index = Index(elements, default_encoder(), chroma)

    def named(self, text: str) -> list[Any]:
        """The values that a text spells out, the longest first."""
        said = _plain(text)
        phrases = (
            " ".join(said[start : start + length])
            for length in range(self._longest, 0, -1)
            for start in range(len(said) - length + 1)
        )
        return [self._by_words[phrase] for phrase in phrases if phrase in self._by_words]

    def search(self, slot: Slot, vectors: Vectors, exchange: Exchange) -> list[Any]:
        near = [
            self._values[int(element.meta["place"])]
            for hits, count in zip(self._index.search(vectors, VALUES), (VALUES, 2), strict=False)
            for element, score in hits[:count]
            if slot.members or score >= CATALOGUE_FLOOR
        ]
        named = self.named(exchange.user) + self.named(exchange.assistant)
        return list(dict.fromkeys(named + near))[:MEMBERS]


def _texts(exchange: Exchange) -> list[str]:
    return [exchange.user, exchange.assistant] if exchange.assistant else [exchange.user]


def _plain(text: str) -> list[str]:
    return list(_WORD.findall(text.casefold()))
