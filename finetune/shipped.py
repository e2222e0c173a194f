"""The recipe of the shipped adapter: the project's corpus, SGD and function-calling requests."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random

from torch import Tensor
from transformers import T5ForConditionalGeneration

from kgdst_agent.dialogue.acts import EDITS, Act
from kgdst_agent.dialogue.exchange import Exchange
from kgdst_agent.finetune.answering import SHEETS_PER_BATCH, answer_loss, by_length, measure
from kgdst_agent.finetune.datasets import corpus
from kgdst_agent.finetune.datasets.functions import read_requests
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue, is_held_out
from kgdst_agent.finetune.datasets.sgd import SgdSplit
from kgdst_agent.finetune.sheets import FULL, SHORT, Breadth, Example, make_example, services_read
from kgdst_agent.prompts.questions import QuestionFormat

BATCHES_PER_STEP, STEPS_PER_BLOCK = 2, 25
MAX_TOKENS = 340
DEV_SHEETS = 90
_RARE = {"cancel", "remove", "clear", "dontcare"}
_TELLING = EDITS | {"inform_intent", "offer", "confirm", "affirm", "select", "cancel", "undefined"}


@dataclass(frozen=True)
class Case:
    """One service's view of one labelled turn."""

    exchange: Exchange
    acts: Sequence[Act]
    service: str


@dataclass(frozen=True)
class Source:
    """A data set and its share of the examples."""

    share: float
    train: Sequence[Case]
    dev: Sequence[Case] = ()


class SheetObjective:
    """Draws on each source in proportion, and goes through all of one before repeating any."""

    def __init__(
        self, form: QuestionFormat, sources: Mapping[str, Source], seed: int, short_until: int = 0
    ) -> None:
        self.form, self.sources, self.seed, self.short_until = form, sources, seed, short_until
        self._block = lru_cache(maxsize=1)(self._make_block)

    def batches(self, step: int) -> list[list[Example]]:
        block, place = divmod(step - 1, STEPS_PER_BLOCK)
        batches = self._block(block)
        return batches[place % len(batches) :: STEPS_PER_BLOCK]

    def loss(self, model: T5ForConditionalGeneration, batch: list[Example]) -> Tensor:
        return answer_loss(model, batch)

    def evaluate(self, model: T5ForConditionalGeneration) -> dict[str, float]:
        found, score = dict[str, float](), 0.0
        for name, source in self.sources.items():
            if source.dev:
                examples = self._examples(source.dev[:DEV_SHEETS], Random(0), FULL)
                found |= {f"{name} {k}": v for k, v in measure(model, examples).items()}
                score -= source.share * found[f"{name} loss"]
        return found | {"score": score}

    def _make_block(self, block: int) -> list[list[Example]]:
        random, cases = Random(f"{self.seed} {block}"), []
        for source in self.sources.values():
            count = round(source.share * SHEETS_PER_BATCH * BATCHES_PER_STEP * STEPS_PER_BLOCK)
            places = range(block * count, (block + 1) * count)
            cases += [source.train[place % len(source.train)] for place in places]
        breadth = SHORT if block * STEPS_PER_BLOCK < self.short_until else FULL
        batches = by_length(
            self._examples(cases, random, breadth), BATCHES_PER_STEP * STEPS_PER_BLOCK
        )
        random.shuffle(batches)
        return batches

    def _examples(self, cases: Sequence[Case], random: Random, breadth: Breadth) -> list[Example]:
        examples = (
            make_example(
                self.form,
                c.exchange,
                c.exchange.schema.services[c.service],
                c.acts,
                random,
                breadth,
            )
            for c in cases
        )
        return [example for example in examples if len(example.prompt) <= MAX_TOKENS]


def cases_of(dialogues: Iterable[LabelledDialogue], random: Random) -> list[Case]:
    """The sheets that the tracker would read for these dialogues, shuffled."""
    cases = []
    for dialogue in dialogues:
        for exchange, acts in dialogue.exchanges():
            did = {act.act for act in acts}
            if not did & _TELLING and random.random() < 0.55:
                continue
            services = services_read(exchange, acts)
            # A wrong guess is read too, mostly when the active task cannot explain the turn.
            is_open = len(services) != 1 or not exchange.belief.active or "undefined" in did
            others = [name for name in dialogue.schema.services if name not in services]
            if others and random.random() < (0.3 if is_open else 0.02):
                services.append(random.choice(others))
            cases += [Case(exchange, acts, service) for service in services]
    random.shuffle(cases)
    return cases


def emphasis(case: Case) -> float:
    """How often a case is drawn. Rare acts and hard turns are learnt only if they come up more."""
    service = case.exchange.schema.services[case.service]
    known = case.exchange.belief.state.get(case.service, {})
    acts = [act for act in case.acts if act.service == case.service]
    did = Counter(act.act for act in acts)
    given = [
        service.slots[a.slot] for a in acts if a.role == "user" and a.act == "inform" and a.slot
    ]
    if did.keys() & _RARE or did["add"] > 1 or (did["offer"] and did["affirm"]):
        return 3
    kinds = [slot.kind for slot in given if not slot.choices and slot.kind != "text"]
    asks = any(
        a.role == "user" and a.act == "request" and service.takes(a.slot or "") for a in acts
    )
    is_correction = any(slot.name in known for slot in given)
    if is_correction or len(set(kinds)) < len(kinds) or asks or did["request_alts"]:
        return 2
    is_bare = len(given) == 1 and not given[0].choices and len(case.exchange.user.split()) < 4
    return 0.5 if is_bare and did["request"] == 1 else 1


def emphasised(cases: Iterable[Case], random: Random) -> list[Case]:
    drawn = [case for case in cases for _ in range(int(emphasis(case) + random.random()))]
    random.shuffle(drawn)
    return drawn


def shipped_sources(data: Path, seed: int) -> dict[str, Source]:
    """Read the corpus, and the `sgd` and `functions` folders under `data`."""
    random = Random(seed)
    files = sorted(corpus.FOLDER.glob("*.txt"))
    sgd = _sgd(data / "sgd", "train", (0, 0, 0, 1, 2, 3), 0.3, random)
    requests = read_requests(data / "functions" / "flat.jsonl")
    return {
        "corpus": Source(
            0.56,
            emphasised(cases_of(_assistants(files, held_out=False), random), random),
            cases_of(_assistants(files, held_out=True), Random(0)),
        ),
        "sgd": Source(
            0.39,
            emphasised(cases_of(sgd, random), random),
            cases_of(_sgd(data / "sgd", "dev", (0,), 0.05, Random(0)), Random(0)),
        ),
        "functions": Source(0.05, cases_of((d for d in requests if not is_held_out(d.id)), random)),
    }


def _assistants(files: Iterable[Path], held_out: bool) -> Iterator[LabelledDialogue]:
    for file in files:
        if is_held_out(file.stem) == held_out:
            yield from corpus.read_assistant(file)


def _sgd(
    root: Path, split: str, variants: Sequence[int], share: float, random: Random
) -> Iterator[LabelledDialogue]:
    """A sample of a split, each dialogue under one of the schema variants."""
    readers = [SgdSplit(root, split, variant) for variant in variants]
    for record in readers[0].records():
        if random.random() < share:
            yield random.choice(readers).dialogue(record)
