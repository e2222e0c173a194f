"""Whether anything outside the schema reaches the state, over many generations on awkward schemas.

Enums hold quotes, backslashes, accents, control tokens and 1,000 members, and so do the users'
messages. Each generation is a real one, through `Tracker`. Most are second turns, of which
several follow the same first turn, so that the model reuses its prefix. One schema in five is long.
"""

import random
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from kgdst_agent import LlamaModel, Tracker, Turn
from kgdst_agent.dialogue.exchange import Model
from kgdst_agent.schema import Schema

PER_OPENING, PER_SCHEMA, LONG_EVERY = 10, 50, 5
MEMBERS = [
    *['12" pizza', "it's", '"', "\\", "a\\nb", "line\nbreak", "tab\there", "nul\0", '"}, {"'],
    *["café", "cafe\u0301", "Łódź", "ñandú", "寿司", "🍕", "שלום", "ß", " padded ", "a", "ab"],
    *["<|im_end|>", "</s>", "{{ 7 * 7 }}", "root ::= x", "[a-z]*", "null", "true", "1", "1.0"],
]
NAMES = ["kind", "größe", 'say "x"', "a b", "value", "act", "色", "x=y"]
FORMS = ["{}", "I want {}", "make it {} please", "{} and {}", "not {}, {}", "three, for {}"]


@dataclass
class Outcome:
    generations: int = 0
    acts: int = 0
    values: int = 0
    faults: list[str] = field(default_factory=list)


def awkward_tool(rng: random.Random, *, is_long: bool) -> dict[str, Any]:
    one, many, text = rng.sample(NAMES, 3)
    members = rng.sample(MEMBERS, 4)
    if is_long:
        members = [f"{MEMBERS[n % len(MEMBERS)]} {n}" for n in range(1000)]
    properties = {
        many: {"type": "array", "items": {"enum": rng.sample(MEMBERS, 3)}},
        text: {"type": rng.choice(["string", "string", "integer", "boolean"])},
        # Last, because each turn is shown other members of a long enum.
        one: {"enum": members, "description": rng.choice(MEMBERS)},
    }
    return {
        "name": "order",
        "description": "Place an order",
        "parameters": {"properties": properties},
    }


def faults(schema: Schema, turn: Turn, said: str) -> Iterator[str]:
    """What the acts and the state hold that they must not. It shares no code with the checks."""
    named = [(a.service, a.slot, [a.value], a.value) for a in turn.acts if a.slot]
    named += [
        (service, slot, known.value if isinstance(known.value, list) else [known.value], known.text)
        for service, values in turn.state.items()
        for slot, known in values.items()
    ]
    for service, name, items, text in named:
        slot = schema.services[service].slots.get(name) if service in schema.services else None
        if slot is None:
            yield f"unknown slot {service}.{name}"
        elif items != [None]:
            is_allowed = set(items) <= set(slot.choices) if slot.choices else text in said
            yield from () if is_allowed else [f"{name} = {items!r}"]


def violations(model: Model, count: int, seed: int) -> Outcome:
    rng, outcome = random.Random(seed), Outcome()
    size = min(PER_SCHEMA, count // 2 + 1)
    for number in tqdm(range(count), disable=None, leave=False):
        if number % size == 0:
            is_long = number // size % LONG_EVERY == 1
            tracker = Tracker([awkward_tool(rng, is_long=is_long)], model)
            slots = tracker.schema.services["order"].slots.values()
            words = [rng.choice(s.members) for s in slots if s.members for _ in range(20)] + MEMBERS
        if number % size % PER_OPENING == 0:
            opening, opened_with = None, ""
        text = rng.choice(FORMS).format(*rng.sample(words, 2))
        turn, said = tracker.step(opening, "", text), opened_with + text
        if opening is None:
            opening, opened_with = turn, text
        outcome.generations += 1
        outcome.acts += len(turn.acts)
        outcome.values += sum(map(len, turn.state.values()))
        outcome.faults += faults(tracker.schema, turn, said)
    return outcome


def main() -> None:
    from tests.smollm import smollm

    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--count", type=int, default=200, help="generations; the figure is for 1000"
    )
    parser.add_argument("--model", help="a GGUF; by default the tests' SmolLM2-135M-Instruct")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    threads = {"n_threads": options.threads, "n_threads_batch": options.threads}
    outcome = violations(
        LlamaModel(options.model or smollm(), **threads), options.count, options.seed
    )
    print(f"{outcome.generations} generations, {outcome.acts} acts, {outcome.values} values held")
    print(f"{len(outcome.faults)} outside the schema", *outcome.faults, sep="\n")
    raise SystemExit(bool(outcome.faults))


if __name__ == "__main__":
    main()
