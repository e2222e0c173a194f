"""The format of "Knowledge-grounded Dialog State Tracking" (Yu et al., 2022), and its baselines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

from kgdst_agent.prompts.states import DONTCARE, Key, Params, State, fit, read_pairs, write_pairs
from kgdst_agent.prompts.tokens import Vocabulary
from kgdst_agent.schema import Schema

Method = Literal["seq2seq", "d3st", "type", "value", "examples"]

TOP_K: dict[Method, int] = {"seq2seq": 0, "d3st": 0, "type": 10, "value": 30, "examples": 1}
D3ST_TOKENS = 1024
"""D3ST's room beyond `max_tokens`. MultiWOZ's 30 slots with their members alone take 942."""


class GroundedOptions(BaseModel):
    """What training and inference must agree on. A model folder stores it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: Method = "value"
    """A baseline, or the knowledge to retrieve: slot types, types with values, or examples."""
    top_k: PositiveInt | None = None
    shuffle: bool = False
    """Show the retrieved elements in random order, and not the least similar first."""
    max_tokens: PositiveInt = 1024
    max_output: PositiveInt = 512

    @property
    def count(self) -> int:
        """How many elements are retrieved."""
        return TOP_K[self.method] and (self.top_k or TOP_K[self.method])


@dataclass(frozen=True)
class Knowledge:
    """One element of the knowledge base."""

    text: str
    slots: tuple[Key, ...]
    value: str | None = None


def slot_name(key: Key) -> str:
    return "-".join(key)


def write_state(state: State) -> str:
    return write_pairs(((slot_name(key), state[key]) for key in sorted(state)), ": ")


def type_elements(slots: Iterable[Key]) -> list[Knowledge]:
    return [Knowledge(slot_name(key), (key,)) for key in slots]


def value_elements(values: Mapping[Key, Iterable[str]]) -> list[Knowledge]:
    return [
        Knowledge(f"{slot_name(key)}: {value}", (key,), value)
        for key in values
        for value in dict.fromkeys([*values[key], DONTCARE])
    ]


def example_element(exchange: str, state: State) -> Knowledge:
    return Knowledge(f"{exchange} [states] {write_state(state)}", tuple(sorted(state)))


class GroundedPrompt:
    """One turn's prompt, which can write the state that answers it and read such an answer."""

    def __init__(
        self,
        options: GroundedOptions,
        schema: Schema,
        retrieved: Sequence[Knowledge],
        context: str,
        random: Random,
    ) -> None:
        """`retrieved` is best first. `random` orders D3ST's slots, and shuffled elements."""
        self.options, self.context = options, context
        services = schema.services.values()
        slots = [(s, slot) for s in services for slot in s.slots.values() if s.takes(slot.name)]
        self._keys = {slot_name((s.name, slot.name)): (s.name, slot.name) for s, slot in slots}
        self._params = None
        if options.method == "d3st":
            self._params = Params(random.sample(slots, len(slots)), range(len(slots)), "")
            self.head = self._params.describe(with_service=True)
        else:
            texts = [element.text for element in reversed(retrieved)]
            self.head = "; ".join(random.sample(texts, len(texts)) if options.shuffle else texts)

    @property
    def text(self) -> str:
        return f"{self.head} {self.context}".strip()

    def ids(self, vocabulary: Vocabulary) -> tuple[int, ...]:
        limit = self.options.max_tokens + (D3ST_TOKENS if self._params else 0)
        return fit(vocabulary, self.head, self.context, limit)

    def write(self, state: State) -> str:
        return self._params.write(state) if self._params else write_state(state)

    def read(self, output: str) -> State | None:
        """The state that an output gives, or `None` if it does not parse."""
        if self._params:
            return self._params.read(output)
        pairs = read_pairs(output, ": ")
        if pairs is None:
            return None
        # Nothing in this prompt lists the slots, so the model may name one of another schema.
        return {self._keys[name]: value for name, value in pairs if name in self._keys}
