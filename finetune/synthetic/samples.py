"""Make up what a user might say for a slot."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from random import Random
from typing import Any

from rapidfuzz import fuzz, process, utils
from rstr import Rstr

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.prompts.wording import words
from kgdst_agent.schema import Service, Slot
from kgdst_agent.values import Resolver

SIMILAR_SLOTS, TRIES, LONGEST = 8, 20, 80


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
                        self._said[slot.kind][words(slot.name)].append(act.value)
        self._similar: dict[tuple[str, str], list[str]] = {}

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
            with suppress(Exception):
                code = Rstr(random).xeger(slot.pattern)
                return code if code.isprintable() and len(code) <= LONGEST else ""
            return ""
        low, high = slot.limits.minimum, slot.limits.maximum
        if low is not None and high is not None:
            return str(round(random.uniform(low, high)))
        if slot.kind == "datetime":
            parts = (self._guess(Slot(slot.name, kind), random) for kind in ("date", "time"))
            return " ".join(parts)
        key, said = (slot.kind, words(slot.name)), self._said[slot.kind]
        if key not in self._similar:
            similar = process.extract(
                key[1],
                list(said),
                scorer=fuzz.WRatio,
                processor=utils.default_process,
                limit=SIMILAR_SLOTS,
            )
            self._similar[key] = [value for about, _, _ in similar for value in said[about]]
        return random.choice(self._similar[key] or [""])
