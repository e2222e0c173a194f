"""What the shipped adapter is trained on, and judged on while it trains."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from kgdst_agent.errors import InputError
from kgdst_agent.finetune.cases import Case, cases_in, cases_of
from kgdst_agent.finetune.datasets import corpus, multidogo, snips
from kgdst_agent.finetune.datasets.clinc import read_asides
from kgdst_agent.finetune.datasets.files import find_folder
from kgdst_agent.finetune.datasets.functions import read_requests
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue, is_held_out
from kgdst_agent.finetune.datasets.sgd import SgdSplit
from kgdst_agent.finetune.loop import Share
from kgdst_agent.finetune.mixing import Source, by_emphasis
from kgdst_agent.finetune.varying import Variations
from kgdst_agent.schema import Schema

SGD_VARIANTS = (0, 0, 0, 1, 2, 3, 4, 5)
DEV_DIALOGUES = 150

Supply = Callable[[Random], LabelledDialogue]


@dataclass(frozen=True)
class Mix:
    """The weight of each source. One of weight 0 is not read."""

    corpus: Share = 0.62
    sgd: Share = 0.29
    functions: Share = 0.03
    multidogo: Share = 0.03
    snips: Share = 0.03
    assistants: Share = 1.0
    """The share of the corpus's training assistants to use, for a learning curve."""


def shipped_sources(data: Path, mix: Mix, seed: int) -> dict[str, Source]:
    """Read the corpus, and the folders `sgd`, `functions` and `nlu` under `data`."""
    files = sorted(corpus.FOLDER.glob("*.txt"))
    trained = [file for file in files if not is_held_out(file.stem)]
    trained = Random(seed).sample(trained, max(1, round(mix.assistants * len(trained))))
    own = [dialogue for file in trained for dialogue in corpus.read_assistant(file)]
    unseen = [d for file in files if is_held_out(file.stem) for d in corpus.read_assistant(file)]
    vary = Variations(own, read_asides(data) if mix.multidogo or mix.snips else ())

    def source(share: float, supply: Supply, dev: Sequence[Case] = ()) -> Source:
        return Source(share, by_emphasis(lambda r: cases_in(vary(supply(r), r), r)), dev)

    def one_of(name: str, dialogues: Sequence[LabelledDialogue]) -> Supply:
        if not dialogues:
            raise InputError(f"{data} gives no {name} turns. Check the data, or set {name}=0.")
        return lambda random: random.choice(dialogues)

    sources = {"corpus": source(mix.corpus, one_of("corpus", own), cases_of(unseen, Random(0)))}
    if mix.sgd:
        sources["sgd"] = source(mix.sgd, _sgd_train(data), _sgd_dev(data))
    if mix.functions:
        requests = read_requests(find_folder(data, "functions", "flat.jsonl") / "flat.jsonl")
        kept = [request for request in requests if not is_held_out(request.id)]
        sources["functions"] = source(mix.functions, one_of("functions", kept))
    if mix.multidogo:
        answers = list(multidogo.read_answers(data, "train", multidogo.TRAINED, Random(seed)))
        answer = one_of("multidogo", answers)
        sources["multidogo"] = Source(
            mix.multidogo,
            by_emphasis(lambda r: _replies(cases_in(vary(answer(r), r), r))),
            _replies(cases_of(multidogo.read_answers(data, "dev"), Random(0))),
        )
    if mix.snips:
        sources["snips"] = source(mix.snips, one_of("snips", list(snips.read_commands(data))))
    return sources


def _replies(cases: Iterable[Case]) -> list[Case]:
    """Leave out the openings, which are ours and always the same."""
    return [case for case in cases if case.exchange.assistant]


def _sgd_train(data: Path) -> Supply:
    """A dialogue under one of the schema variants. Labelling them all first would take minutes."""
    readers = {variant: SgdSplit(data, "train", variant) for variant in set(SGD_VARIANTS)}
    records = list(readers[0].records())
    if not records:
        raise InputError(f"{data} gives no sgd turns. Check the data, or set sgd=0.")
    readers[0].dialogue(records[0])  # Another layout is reported before training starts.
    return lambda r: _among_few(readers[r.choice(SGD_VARIANTS)], r.choice(records), r)


def _sgd_dev(data: Path) -> list[Case]:
    split, random = SgdSplit(data, "dev"), Random(0)
    records = list(split.records())
    records = random.sample(records, min(len(records), DEV_DIALOGUES))
    return cases_of([_among_few(split, record, random) for record in records], random)


def _among_few(split: SgdSplit, record: dict[str, object], random: Random) -> LabelledDialogue:
    """Keep a dialogue's services and one more. A twin such as `Hotels_2` would be no rival."""
    dialogue = split.dialogue(record)
    domains = {name.partition("_")[0] for name in dialogue.services}
    others = [name for name in split.schema.services if name.partition("_")[0] not in domains]
    names = [*dialogue.services, *random.sample(others, min(len(others), 1))]
    return replace(dialogue, schema=Schema({name: split.schema.services[name] for name in names}))
