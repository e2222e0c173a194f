"""The grounding paper: one T5 learns to retrieve knowledge and to write the state from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import T5Config, T5ForConditionalGeneration

from kgdst_agent.finetune.datasets.multiwoz import MultiWoz
from kgdst_agent.finetune.loop import Settings, Share
from kgdst_agent.finetune.papers.grounded import Case, at_recall, cases_of, measure, relevant
from kgdst_agent.finetune.recipes.recipe import (
    BASE,
    SMALL,
    Job,
    Recipe,
    base_named,
    require_turns,
    vocabulary_of,
)
from kgdst_agent.finetune.writing import Writer, draw, split
from kgdst_agent.models.t5.folder import ModelCard
from kgdst_agent.models.t5.grounded import KNOWLEDGE, KnowledgeBase
from kgdst_agent.prompts.grounded import GroundedOptions, Knowledge, type_elements, value_elements
from kgdst_agent.prompts.states import fit
from kgdst_agent.prompts.tokens import Vocabulary

EXAMPLES = 500


class Kgdst(Recipe):
    base: str
    format: GroundedOptions
    share: Share = 0.01
    """Of the training dialogues."""
    ontology: bool = True
    """Take the values from `ontology.json`, which holds the test split's, and not from train."""
    batch_size: PositiveInt
    micro_batch: PositiveInt
    dev_dialogues: PositiveInt
    retrieval_weight: NonNegativeFloat = 0.1
    negatives: PositiveInt | None = None
    """How many irrelevant elements a micro-batch is scored against. `None` is all of them."""
    retrieval_steps: NonNegativeInt = 0
    """Train only retrieval for this many steps, and only tracking after them."""
    separate_layers: bool = False
    """Let the retrieval loss train two layers of its own, and not the encoder."""
    recall: Share | None = None
    """Replace retrieval by a sample of the labels that has this recall."""

    def prepare(self, data: Path) -> Job:
        woz, seed = MultiWoz(data), self.settings.seed
        train = cases_of(woz.dialogues("train", self.share, seed))
        dev = cases_of(woz.dialogues("dev")[: self.dev_dialogues])
        require_turns(data, train=train, dev=dev)
        elements, base = self._knowledge(woz, train), base_named(self.base)
        width = T5Config.from_pretrained(base.locate()).d_model
        card = ModelCard(format="kgdst", base=base, options=self.format.model_dump())
        card.encoder = "joint" if elements else "none"
        return Job(
            GroundedObjective(self, vocabulary_of(base), width, elements, train, dev),
            card,
            files={KNOWLEDGE: KnowledgeBase(elements=elements).model_dump_json()},
        )

    def _knowledge(self, woz: MultiWoz, train: Sequence[Case]) -> list[Knowledge]:
        keys = [(name, slot) for name, s in woz.schema.services.items() for slot in s.slots]
        match self.format.method:
            case "type":
                return type_elements(keys)
            case "value":
                states = [woz.ontology()] if self.ontology else [case.gold for case in train]
                values = {k: sorted({v for s in states for v in s.get(k, ())}) for k in keys}
                return value_elements(values)
            case "examples":
                examples = list(dict.fromkeys(case.as_example for case in train))
                return Random(self.settings.seed).sample(examples, min(EXAMPLES, len(examples)))
        return []


@dataclass(frozen=True)
class Batch:
    step: int
    cases: Sequence[Case]
    seed: str


class GroundedObjective(nn.Module):
    """The tracking loss, and beside it binary cross-entropy on dot products of first tokens."""

    def __init__(
        self,
        recipe: Kgdst,
        vocabulary: Vocabulary,
        width: int,
        elements: Sequence[Knowledge],
        train: Sequence[Case],
        dev: Sequence[Case],
    ) -> None:
        super().__init__()
        self.recipe, self.options, self.vocabulary = recipe, recipe.format, vocabulary
        self.elements, self.cases, self.dev = elements, train, dev
        self.layers = nn.Sequential()
        if recipe.separate_layers:
            torch.manual_seed(recipe.settings.seed)
            first, second = (nn.Linear(width, width, bias=False) for _ in range(2))
            self.layers = nn.Sequential(first, nn.ReLU(), second)
        self._index: dict[int, Tensor] = {}

    def batches(self, step: int) -> list[Batch]:
        seed = self.recipe.settings.seed
        cases = draw(self.cases, step, self.recipe.batch_size, seed)
        parts = split(sorted(cases, key=lambda case: len(case.context)), self.recipe.micro_batch)
        return [Batch(step, part, f"{seed} {step} {number}") for number, part in enumerate(parts)]

    def loss(self, model: T5ForConditionalGeneration, batch: Batch) -> Tensor:
        writer, random, cases = Writer(model, self.vocabulary), Random(batch.seed), batch.cases
        if not self.elements:
            return self.tracking_loss(writer, cases, [[] for _ in cases], random)
        phase = self.recipe.retrieval_steps
        index = self._index_at(writer, batch.step)
        queries = self.vectors(writer, [case.context for case in cases])
        scores = queries.detach() @ index.T
        losses = []
        if not phase or batch.step <= phase:
            retrieval = self.retrieval_loss(writer, cases, queries, scores, random)
            losses.append(self.recipe.retrieval_weight * retrieval)
        if batch.step > phase:
            retrieved = self._retrieved(cases, scores, random)
            losses.append(self.tracking_loss(writer, cases, retrieved, random))
        return torch.stack(losses).sum()

    def tracking_loss(
        self,
        writer: Writer,
        cases: Sequence[Case],
        retrieved: Sequence[Sequence[Knowledge]],
        random: Random,
    ) -> Tensor:
        prompts = [c.prompt(self.options, r, random) for c, r in zip(cases, retrieved, strict=True)]
        targets = [prompt.write(case.state) for prompt, case in zip(prompts, cases, strict=True)]
        ids = [prompt.ids(self.vocabulary) for prompt in prompts]
        return writer.loss(ids, targets, self.options.max_output)

    def retrieval_loss(
        self, writer: Writer, cases: Sequence[Case], queries: Tensor, scores: Tensor, random: Random
    ) -> Tensor:
        """Elements are encoded afresh, so that the gradient reaches the encoder from both sides."""
        labels = torch.zeros_like(scores, dtype=torch.float32)
        for row, case in zip(labels, cases, strict=True):
            row[relevant(self.options, case, self.elements)] = 1
        is_wanted = labels.any(0).tolist()
        ranked = scores.amax(0).argsort(descending=True).tolist()
        wanted, others = ([n for n in ranked if is_wanted[n] == side] for side in (True, False))
        if (limit := self.recipe.negatives) and limit < len(others):
            # Half are those that the index ranks highest, and half are drawn at random.
            others = others[: limit // 2] + random.sample(others[limit // 2 :], limit - limit // 2)
        chosen = wanted[:limit] + others
        logits = queries @ self.vectors(writer, [self.elements[n].text for n in chosen]).T
        total = binary_cross_entropy_with_logits(logits.float(), labels[:, chosen], reduction="sum")
        return total / len(cases)

    def evaluate(self, model: T5ForConditionalGeneration) -> dict[str, float]:
        writer = Writer(model, self.vocabulary)
        retrieved: list[list[Knowledge]] = [[] for _ in self.dev]
        if self.elements:
            queries = self.vectors(writer, [case.context for case in self.dev])
            index = self.vectors(writer, [element.text for element in self.elements])
            retrieved = self._retrieved(self.dev, queries @ index.T, Random(0))
        figures = measure(writer, self.options, self.dev, retrieved)
        return {name: f.value for name, f in figures.items()} | {"score": figures["jga"].value}

    def _retrieved(
        self, cases: Sequence[Case], scores: Tensor, random: Random
    ) -> list[list[Knowledge]]:
        if (recall := self.recipe.recall) is not None:
            return [at_recall(self.options, c, self.elements, recall, random) for c in cases]
        count = self.options.count
        ranks = scores.argsort(descending=True)[:, : count + 1].tolist()
        # A turn that is itself among the examples must not be shown its own answer.
        return [
            [self.elements[n] for n in rank if self.elements[n] != case.as_example][:count]
            for case, rank in zip(cases, ranks, strict=True)
        ]

    def _index_at(self, writer: Writer, step: int) -> Tensor:
        """The elements' vectors, refreshed after each checkpoint, as a resumed run has to."""
        period = (step - 1) // self.recipe.settings.save_every
        if period not in self._index:
            was_training = writer.model.training
            writer.model.eval()
            with torch.no_grad():
                self._index = {period: self.vectors(writer, [e.text for e in self.elements])}
            writer.model.train(was_training)
        return self._index[period]

    def vectors(self, writer: Writer, texts: Sequence[str]) -> Tensor:
        ids = [fit(self.vocabulary, "", text, self.options.max_tokens) for text in texts]
        with torch.set_grad_enabled(torch.is_grad_enabled() and not self.recipe.separate_layers):
            vectors = writer.first_vectors(ids)
        projected: Tensor = self.layers(vectors)
        return projected


PRESETS = {
    "cpu": Kgdst(
        base=SMALL,
        settings=Settings(
            500,
            decay=0.5,
            frozen_layers=2,
            int8=True,
            bfloat16=True,
            muon=True,
            evaluate_every=250,
            save_every=50,
        ),
        format=GroundedOptions(max_tokens=640, max_output=192),
        batch_size=4,
        micro_batch=1,
        dev_dialogues=12,
        negatives=16,
    ),
    "paper": Kgdst(
        base=BASE,
        settings=Settings(
            200_000,
            learning_rate=1e-4,
            absolute_rate=True,
            warmup=0,
            decay=0,
            rank=0,
            dropout=0.1,
            bfloat16=True,
            evaluate_every=2000,
            save_every=200,
        ),
        format=GroundedOptions(),
        batch_size=32,
        micro_batch=8,
        dev_dialogues=1000,
    ),
}
