"""Turn labelled exchanges into training examples in the shipped model's format."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from kgdst_agent.dialogue.acts import PLEASANTRIES, Act
from kgdst_agent.dialogue.exchange import Grounding
from kgdst_agent.finetune.cases import Case
from kgdst_agent.knowledge.retriever import RESULTS
from kgdst_agent.prompts.answers import Answer
from kgdst_agent.prompts.questions import QuestionFormat
from kgdst_agent.prompts.tokens import END
from kgdst_agent.schema import Service

MAX_MEMBERS = 12


@dataclass(frozen=True)
class Breadth:
    """The least and the most slots of each kind that a sheet is padded to with distractors."""

    arguments: tuple[int, int]
    results: tuple[int, int]


SHORT, FULL = Breadth((2, 5), (0, 1)), Breadth((5, 14), (2, 2))
"""Short sheets teach the same for less. Full ones teach how seldom a slot is touched."""


@dataclass(frozen=True)
class Example:
    """A prompt, and all its questions and answers in one row for the decoder."""

    prompt: tuple[int, ...]
    decoder: list[int]
    question: list[int]
    """For each decoder token, the question that it belongs to and may attend to."""
    targets: list[tuple[int, int, list[int]]]
    """Each real decision: its place in `decoder`, the right token and the allowed ones."""


def acts_on_sheet(service: str, acts: Sequence[Act]) -> list[Act]:
    """The acts as one service sees them: what the user does elsewhere is undefined."""
    seen = [act for act in acts if act.service in (service, None)]
    if any(a.role == "user" and a not in seen and a.act not in PLEASANTRIES for a in acts):
        seen.append(Act(act="undefined"))
    did = {act.act for act in seen}
    if "affirm" in did and "offer_intent" in did and "inform_intent" not in did:
        offered = next(act for act in seen if act.act == "offer_intent")
        seen.append(offered.model_copy(update={"act": "inform_intent", "role": "user"}))
    return seen


def make_example(
    form: QuestionFormat, case: Case, random: Random, breadth: Breadth = FULL
) -> Example:
    """Render one service's sheet, varied as retrieval and users' schemas vary, with its answers."""
    service = case.exchange.schema.services[case.service]
    acts = acts_on_sheet(service.name, case.acts)
    sheet = form.render(case.exchange, _grounding(service, acts, random, breadth))
    example = Example(sheet.ids, [], [], [])
    separator = form.vocabulary.separator
    for number, question in enumerate(sheet.questions):
        ids = form.spell(question, acts)
        if ids is None:
            continue
        ids = [*ids[:-1], END] if ids[-1:] == [separator] else [*ids, END]
        answer, place = Answer(question, separator), len(example.decoder) + len(question.cue) - 1
        targets = []
        for offset, token in enumerate(ids):
            targets.append((place + offset, token, answer.allowed()))
            answer.write(token)
        if all(token in allowed for _, token, allowed in targets):
            example.decoder.extend([*question.cue, *ids[:-1]])
            example.question.extend([number] * (len(question.cue) + len(ids) - 1))
            example.targets.extend(target for target in targets if len(target[2]) > 1)
    return example


def _grounding(
    service: Service, acts: Sequence[Act], random: Random, breadth: Breadth
) -> Grounding:
    """Stand in for retrieval: the slots and members that the turn uses, among distractors."""
    used = {act.slot for act in acts}
    ranked = sorted(service.slots.values(), key=lambda s: (s.name not in used, random.random()))
    arguments = [slot for slot in ranked if service.takes(slot.name)]
    results = [slot for slot in ranked if not service.takes(slot.name)][:RESULTS]
    keep = max(random.randint(*breadth.arguments), sum(s.name in used for s in arguments) + 1)
    shown = max(random.randint(*breadth.results), sum(s.name in used for s in results))
    slots = arguments[:keep] + results[:shown]
    if random.random() < 0.3:
        random.shuffle(slots)
    else:
        slots = [slot for slot in service.slots.values() if slot in slots]
    said = [act.value for act in acts]
    values = {}
    for slot in slots:
        if len(slot.members) > MAX_MEMBERS:
            members = sorted(slot.members, key=lambda m: (m not in said, random.random()))
            values[slot.name] = sorted(members[:MAX_MEMBERS], key=slot.members.index)
    return Grounding(service, slots, values)
