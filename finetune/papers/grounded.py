"""The examples, knowledge and metrics of the grounding paper, on MultiWOZ."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

from kgdst_agent.finetune.datasets.multiwoz import State, WozDialogue
from kgdst_agent.finetune.evaluation.report import Figure, Tally
from kgdst_agent.models.t5.whole_state import Generator, write
from kgdst_agent.prompts.grounded import (
    GroundedOptions,
    GroundedPrompt,
    Knowledge,
    example_element,
)
from kgdst_agent.prompts.states import Key, conversation
from kgdst_agent.schema import Schema

Fact = tuple[Key, str | None]
"""A slot, with its value if the knowledge holds values."""


@dataclass(frozen=True)
class Case:
    """One user turn."""

    dialogue: str
    schema: Schema
    context: str
    exchange: str
    """The last two messages of the context."""
    gold: State

    @property
    def state(self) -> dict[Key, str]:
        return {key: values[0] for key, values in self.gold.items()}

    @property
    def as_example(self) -> Knowledge:
        return example_element(self.exchange, self.state)

    def facts(self, options: GroundedOptions) -> set[Fact]:
        """What retrieval should find."""
        return {(key, v if options.method == "value" else None) for key, v in self.state.items()}

    def prompt(
        self, options: GroundedOptions, retrieved: Sequence[Knowledge], random: Random
    ) -> GroundedPrompt:
        return GroundedPrompt(options, self.schema, retrieved, self.context, random)


def cases_of(dialogues: Iterable[WozDialogue]) -> list[Case]:
    cases = []
    for dialogue in dialogues:
        ends = [end for end, message in enumerate(dialogue.messages, 1) if message.role == "user"]
        for end, gold in zip(ends, dialogue.states, strict=True):
            heard = dialogue.messages[:end]
            texts = conversation(heard), conversation(heard[-2:])
            cases.append(Case(dialogue.id, dialogue.schema, *texts, gold))
    return cases


def facts_in(elements: Iterable[Knowledge]) -> set[Fact]:
    return {(key, element.value) for element in elements for key in element.slots}


def relevant(options: GroundedOptions, case: Case, elements: Sequence[Knowledge]) -> list[int]:
    """The places of the elements that are in the state, or of the examples that overlap it best."""
    wanted = case.facts(options)
    if options.method != "examples":
        return [n for n, e in enumerate(elements) if (e.slots[0], e.value) in wanted]
    own = case.as_example
    overlaps = [-1 if e == own else _f1(facts_in([e]), wanted) for e in elements]
    best = max(overlaps)
    return [n for n, overlap in enumerate(overlaps) if overlap == best > 0]


def at_recall(
    options: GroundedOptions,
    case: Case,
    elements: Sequence[Knowledge],
    recall: float,
    random: Random,
) -> list[Knowledge]:
    """Stand in for retrieval: each relevant element with chance `recall`, among irrelevant ones."""
    right = set(relevant(options, case, elements))
    kept = [elements[n] for n in sorted(right) if random.random() < recall][: options.count]
    wrong = [element for n, element in enumerate(elements) if n not in right]
    kept += random.sample(wrong, min(len(wrong), options.count - len(kept)))
    return random.sample(kept, len(kept))


def measure(
    model: Generator,
    options: GroundedOptions,
    cases: Sequence[Case],
    retrieved: Sequence[Sequence[Knowledge]],
) -> dict[str, Figure]:
    """Joint goal accuracy of the states as written, and retrieval precision and recall."""
    prompts = [c.prompt(options, r, Random(0)) for c, r in zip(cases, retrieved, strict=True)]
    outputs = write(model, [prompt.ids(model.vocabulary) for prompt in prompts], options.max_output)
    tally = Tally()
    for case, elements, prompt, (output, _) in zip(cases, retrieved, prompts, outputs, strict=True):
        state = prompt.read(output)
        is_right = state is not None and state.keys() == case.gold.keys()
        is_right = is_right and all(value in case.gold[key] for key, value in (state or {}).items())
        tally.add(case.dialogue, "jga", is_right)
        if options.count:
            found, wanted = facts_in(elements), case.facts(options)
            tally.add(case.dialogue, "retrieval precision", len(found & wanted), len(found))
            tally.add(case.dialogue, "retrieval recall", len(found & wanted), len(wanted))
    return tally.figures()


def _f1(one: set[Fact], other: set[Fact]) -> float:
    return 2 * len(one & other) / (len(one) + len(other)) if one or other else 1.0
