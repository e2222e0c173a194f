"""Tune a model of the shipped format on a user's own assistant, and say whether that helped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from pydantic import PositiveInt

from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.errors import InputError
from kgdst_agent.finetune.cases import Case, cases_in, cases_of
from kgdst_agent.finetune.datasets import assistant, corpus
from kgdst_agent.finetune.datasets.labelled import is_held_out
from kgdst_agent.finetune.datasets.multiwoz import MultiWoz
from kgdst_agent.finetune.datasets.states import with_acts
from kgdst_agent.finetune.evaluation.gold import GoldDialogue
from kgdst_agent.finetune.evaluation.report import Figure
from kgdst_agent.finetune.evaluation.run import evaluate
from kgdst_agent.finetune.evaluation.sets import (
    NOW,
    SETS,
    LabelledSet,
    from_acts,
    from_conversation,
    from_multiwoz,
)
from kgdst_agent.finetune.loop import Settings, Share
from kgdst_agent.finetune.mixing import Batching, SheetObjective, Source, by_emphasis, in_turn
from kgdst_agent.finetune.recipes.recipe import Job, Recipe, require_turns, vocabulary_of
from kgdst_agent.finetune.synthetic.dialogues import make_dialogues
from kgdst_agent.finetune.synthetic.samples import Samples
from kgdst_agent.models.t5.folder import ADAPTER, SHIPPED, ModelCard
from kgdst_agent.prompts.questions import QuestionFormat, Sheet

MADE_UP_DIALOGUES = 500
HELD_OUT = 5
"""One saved conversation in this many is held out."""
SAVED_REPEATS = 4
"""How often a saved turn is seen at most, so that a handful of them is not learnt by heart."""


@dataclass(frozen=True)
class Material:
    """What to train on, and the dialogues that judge the result."""

    sources: dict[str, Source]
    held_out: Sequence[GoldDialogue]
    rules: LabelledSet
    about: str


class Assistant(Recipe):
    start: Path = SHIPPED
    """The model folder to continue from."""
    batching: Batching = Batching(retrieval_weight=0)
    replay: Share = 0.4
    """The share of examples from the project's corpus, which keeps the model's general skill."""
    share: Share = 0.01
    """Of MultiWOZ's training dialogues, if that is the data."""
    dev_dialogues: PositiveInt = 20
    """How many held-out dialogues, at most, the result is judged on."""

    def prepare(self, data: Path) -> Job:
        card = ModelCard.read(self.start)
        if card.format != QuestionFormat.name:
            raise InputError(f"{self.start} is a {card.format} model. Start from a shipped one.")
        material = self._multiwoz(data) if (data / "schema_2.2.json").exists() else self._own(data)
        form = _KnownActsFormat(vocabulary_of(card.base), card.options.get("neighbours", 0))
        objective = SheetObjective(form, material.sources, self.batching, self.settings.seed)
        return Job(
            objective, card, self.start / ADAPTER, review=lambda f: self._review(material, f)
        )

    def _own(self, data: Path) -> Material:
        schema, random = assistant.read_schema(data), Random(self.settings.seed)
        saved = assistant.read_conversations(data, schema)
        random.shuffle(saved)
        held = min(-(-len(saved) // HELD_OUT), self.dev_dialogues) if len(saved) > 1 else 0
        own = [
            _masked(case)
            for conversation in saved[held:]
            for case in cases_of([with_acts(conversation, schema, NOW)], random)
        ]
        random.shuffle(own)

        files = (file for file in sorted(corpus.FOLDER.glob("*.txt")) if not is_held_out(file.stem))
        general = [dialogue for file in files for dialogue in corpus.read_assistant(file)]
        samples, seed = Samples(general, NOW), str(self.settings.seed)
        made_up = cases_of(make_dialogues(schema, samples, MADE_UP_DIALOGUES, seed), random)
        sheets = self.settings.steps * self.batching.micro_batches * self.batching.sheets
        own_share = min(SAVED_REPEATS * len(own) / sheets, 0.8 * (1 - self.replay))
        sources = {
            "saved": Source(own_share, in_turn(own)),
            "made up": Source(1 - self.replay - own_share, in_turn(made_up)),
            "corpus": Source(self.replay, by_emphasis(lambda r: cases_in(r.choice(general), r))),
        }
        if held:
            golds = [from_conversation(conversation, schema) for conversation in saved[:held]]
            return Material(sources, golds, SETS["assistants"], "your saved conversations")
        unseen = make_dialogues(schema, samples, self.dev_dialogues, "held out")
        about = "made-up conversations, which are worded like the training ones and flatter it"
        return Material(sources, list(map(from_acts, unseen)), SETS["corpus"], about)

    def _multiwoz(self, data: Path) -> Material:
        """Its labels take an offer only as the user's own value, so nothing else is mixed in."""
        woz, random = MultiWoz(data), Random(self.settings.seed)
        train = cases_of(woz.dialogues("train", self.share, self.settings.seed), random)
        dev = woz.dialogues("dev")
        require_turns(data, train=train, dev=dev)
        source = Source(1.0, in_turn(train), cases_of(dev[self.dev_dialogues :], Random(0)))
        golds = list(map(from_multiwoz, dev[: self.dev_dialogues]))
        return Material({"multiwoz": source}, golds, SETS["multiwoz"], "MultiWOZ dev")

    def _review(self, material: Material, folder: Path) -> str:
        before, after = (
            evaluate(material.held_out, material.rules, model).figures["jga"]
            for model in (self.start, folder)
        )
        return f"Held out: {after.count} turns of {material.about}.\n{verdict(before, after)}"


def verdict(before: Figure, after: Figure) -> str:
    figures = (
        f"Turns with the whole state right: {before.value:.1f}% before, {after.value:.1f}% after "
        f"(95% interval {after.low:.1f} to {after.high:.1f})."
    )
    if after.value < before.value:
        return f"{figures}\nThe tuned model is WORSE than the one it started from. Keep that one."
    if after.value == before.value:
        return f"{figures}\nTuning made no difference on these turns."
    doubt = ", though by no more than chance could explain" if after.low <= before.value else ""
    return f"{figures}\nThe tuned model is better{doubt}."


class _KnownActsFormat(QuestionFormat):
    """Where `assistant_acts` is empty they are unlabelled, so no answer about them is taught."""

    def render(self, exchange: Exchange, grounding: Grounding) -> Sheet:
        sheet = super().render(exchange, grounding)
        if exchange.assistant_acts is None:
            return sheet
        questions = [
            replace(
                q, keywords=[k for k in q.keywords if k.role == "user" and k.act not in _REPLIES]
            )
            for q in sheet.questions
        ]
        return replace(sheet, questions=questions)


_REPLIES = {"affirm", "negate", "select", "request", "request_alts", "thank_you", "goodbye"}
"""What a user does that leaves no trace in the state."""


def _masked(case: Case) -> Case:
    if any(act.role == "assistant" or act.act in _REPLIES for act in case.acts):
        return case
    return replace(case, exchange=replace(case.exchange, assistant_acts=()))


PRESETS = {
    "cpu": Assistant(
        settings=Settings(
            128,
            decay=0.6,
            learning_rate=0.0025,
            warmup=10,
            int8=True,
            bfloat16=True,
            muon=True,
            evaluate_every=50,
        )
    )
}
