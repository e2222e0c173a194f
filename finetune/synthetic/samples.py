"""Make up what a user might say for a slot."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cache
from random import Random
from typing import Any

from rstr.xeger import Xeger

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.knowledge.encoder import Vectors, default_encoder
from kgdst_agent.prompts.wording import clip, words
from kgdst_agent.schema import Service, Slot
from kgdst_agent.values import Resolver

SIMILAR_SLOTS, TRIES, LONGEST, LONGEST_REPEAT = 8, 20, 80, 8


class Samples:
    """Draws on a slot's members, catalogue, pattern or bounds, else on similar slots elsewhere."""

    def __init__(self, elsewhere: Iterable[LabelledDialogue], now: datetime) -> None:
        self._resolver = Resolver(now)
        self._said: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for dialogue in elsewhere:
            for act in (act for message in dialogue.messages for act in message.acts or ()):
                if act.act in ("inform", "add") and act.service and act.slot:
                    slot = dialogue.schema.services[act.service].slots[act.slot]
                    if not slot.choices and not slot.pattern:
                        self._said[slot.kind][_about(slot)].append(act.value)
        self._vectors: dict[str, Vectors] = {}
        self._similar = cache(self._find_similar)

    def draw(self, service: Service, slot: Slot, random: Random) -> Any:
        """A member, or words that the slot accepts. It is `None` if none could be found."""
        if slot.choices:
            return random.choice(slot.choices)
        for _ in range(TRIES):
            act = Act(act="inform", value=self._guess(slot, random))
            with suppress(InvalidValueError):
                self._resolver.resolve(service, slot, act, {})
                return act.value
        return None

    def _guess(self, slot: Slot, random: Random) -> str:
        if slot.catalogue:
            return random.choice(slot.catalogue)
        if slot.pattern:
            # The generator knows fewer kinds of pattern than the schema accepts.
            with suppress(re.error, LookupError, ValueError):
                code = Xeger(random, star_plus_limit=LONGEST_REPEAT).xeger(slot.pattern)
                return code if code.isprintable() and len(code) <= LONGEST else ""
            return ""
        low, high = slot.limits.minimum, slot.limits.maximum
        if low is not None and high is not None:
            return str(round(random.uniform(low, high)))
        if slot.kind == "datetime":
            parts = (self._guess(Slot(slot.name, kind), random) for kind in ("date", "time"))
            return " ".join(parts)
        return random.choice(self._similar(slot.kind, _about(slot)) or [""])

    def _find_similar(self, kind: str, about: str) -> list[str]:
        """What was said for the slots of this kind whose names and descriptions are closest."""
        said = self._said[kind]
        if kind not in self._vectors:
            self._vectors[kind] = default_encoder().embed(list(said))
        scores = self._vectors[kind] @ default_encoder().embed([about])[0]
        lists = list(said.values())
        return [value for place in (-scores).argsort()[:SIMILAR_SLOTS] for value in lists[place]]


def _about(slot: Slot) -> str:
    return f"{words(slot.name)}. {clip(slot.description, 12)}"
