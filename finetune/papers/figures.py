"""A paper's own metrics for a model that its recipe trained, on ONNX Runtime."""

from random import Random

from kgdst_agent.errors import InputError
from kgdst_agent.finetune.datasets.multiwoz import MultiWoz
from kgdst_agent.finetune.datasets.sgd import SgdSplit
from kgdst_agent.finetune.evaluation.report import Report
from kgdst_agent.finetune.evaluation.sets import SGD_VARIANTS, Selection
from kgdst_agent.finetune.papers import grounded, symbolic
from kgdst_agent.models.t5.grounded import GroundedReader
from kgdst_agent.models.t5.symbolic import SymbolicReader


def paper_report(model: object, name: str, chosen: Selection, recall: float | None) -> Report:
    """Score what the model writes, before the tracker's checks. `recall` replaces retrieval."""
    if isinstance(model, GroundedReader) and name == "multiwoz":
        return _grounded(model, chosen, recall)
    if isinstance(model, SymbolicReader) and name in SGD_VARIANTS and recall is None:
        return _symbolic(model, chosen, SGD_VARIANTS[name])
    raise InputError(
        "--paper scores a `kgdst` model on multiwoz, or an `ifst` model on sgd or sgd-x, and "
        "--recall only the first. Give --model a folder that such a recipe wrote."
    )


def _grounded(model: GroundedReader, chosen: Selection, recall: float | None) -> Report:
    dialogues = chosen.sample(MultiWoz(chosen.data[0]).dialogues(chosen.split))
    cases, random = grounded.cases_of(dialogues), Random(chosen.seed)
    retrieved = [
        model.retrieve(case.schema, case.context)
        if recall is None
        else grounded.at_recall(model.options, case, model.stored.elements, recall, random)
        for case in cases
    ]
    figures = grounded.measure(model.runtime, model.options, cases, retrieved)
    return Report(dialogues=len(dialogues), figures=figures)


def _symbolic(model: SymbolicReader, chosen: Selection, variants: tuple[int, ...]) -> Report:
    records = chosen.sample(SgdSplit(chosen.data[0], chosen.split).records())
    cases, seen = [], set[str]()
    for variant in variants:
        split = SgdSplit(chosen.data[0], chosen.split, variant)
        cases += symbolic.cases_of(map(split.dialogue, records))
        seen |= SgdSplit(chosen.data[0], "train", variant).schema.services.keys()
    figures = symbolic.measure(model.runtime, model.options, cases, seen)
    return Report(dialogues=len(records), figures=dict(sorted(figures.items())))
