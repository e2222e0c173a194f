"""Track labelled dialogues, without their labels, and score what comes out."""

from collections.abc import Iterator, Sequence

from tqdm import tqdm

from kgdst_agent.dialogue.messages import Dialogue, Message
from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.errors import InputError
from kgdst_agent.finetune.evaluation.gold import GoldDialogue
from kgdst_agent.finetune.evaluation.report import Report, Scorer
from kgdst_agent.finetune.evaluation.sets import LabelledSet
from kgdst_agent.knowledge.choosing import Retrieval
from kgdst_agent.models import ModelSource
from kgdst_agent.tracker import Tracker

BATCH = 8


def evaluate(
    golds: Sequence[GoldDialogue],
    rules: LabelledSet,
    model: ModelSource = None,
    *,
    acts: bool = False,
    services: bool = False,
    retrieval: Retrieval | None = None,
) -> Report:
    """Score `model`, given the assistant's acts or only text, and told the services or not."""
    if not any(gold.frames for gold in golds):
        raise InputError("There are no labelled turns to score. Check --data and --split.")
    if acts and not any(m.acts for gold in golds for m in gold.messages if m.role == "assistant"):
        raise InputError("This set does not label the assistant's acts. Leave out --acts.")
    scorer = Scorer(rules.credit, scores_dontcare=rules.scores_dontcare)
    tracked = _track(golds, model, acts, services, retrieval)
    for gold, turns in tqdm(tracked, "Tracking", len(golds), leave=False, disable=None):
        scorer.add(gold, turns)
    return scorer.report()


def _track(
    golds: Sequence[GoldDialogue],
    model: ModelSource,
    acts: bool,
    services: bool,
    retrieval: Retrieval | None,
) -> Iterator[tuple[GoldDialogue, list[Turn]]]:
    by_schema: dict[int, list[GoldDialogue]] = {}
    for gold in golds:
        by_schema.setdefault(id(gold.schema), []).append(gold)
    for group in by_schema.values():
        tracker = Tracker(group[0].schema, model, retrieval=retrieval)
        model = tracker.model
        for start in range(0, len(group), BATCH):
            batch = group[start : start + BATCH]
            dialogues = [_unlabelled(gold, acts, services) for gold in batch]
            yield from zip(batch, tracker.track_batch(dialogues), strict=True)


def _unlabelled(gold: GoldDialogue, acts: bool, services: bool) -> Dialogue:
    messages = [
        Message(role=m.role, content=m.content, acts=m.acts if acts and m.role != "user" else None)
        for m in gold.messages
    ]
    told = list(gold.services) if services and gold.services else None
    return Dialogue(id=gold.id, messages=messages, now=gold.now, services=told)
