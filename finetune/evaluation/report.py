"""Turn tracked dialogues into figures, with their intervals and the errors behind them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.finetune.evaluation.gold import Credit, Frame, GoldDialogue, Key

RESAMPLES, BINS = 1000, 10

ErrorKind = Literal["missed", "extra", "wrong slot", "wrong span", "wrong value"]


class Figure(BaseModel):
    """A percentage, and its 95% interval by the bootstrap over dialogues."""

    value: float
    low: float
    high: float
    count: int
    """What it is a share of: frames, values, or for an F1 the expected plus the found."""


class Error(BaseModel):
    """A wrong slot, at the turn where it went wrong. Later turns that keep it are not listed."""

    dialogue: str
    turn: int
    service: str
    slot: str
    type: str
    kind: ErrorKind
    expected: Any
    found: Any
    confidence: float | None
    assistant: str
    user: str


class Bin(BaseModel):
    """The values whose confidence falls in one tenth of the range."""

    confidence: float
    accuracy: float
    count: int


class Report(BaseModel):
    version: Literal[1] = 1
    settings: dict[str, Any] = {}
    dialogues: int
    figures: dict[str, Figure]
    calibration_error: float | None = None
    calibration: list[Bin] = []
    by_turn: dict[int, Figure] = {}
    """Joint goal accuracy at each user turn."""
    errors: list[Error] = []


class Tally:
    """Ratios, summed for each dialogue so that dialogues can be resampled."""

    def __init__(self) -> None:
        self._sums: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))

    def add(self, dialogue: str, name: str, part: float, whole: float = 1) -> None:
        self._sums[name][dialogue].update({"part": part, "whole": whole})

    def add_f1(self, dialogue: str, name: str, right: int, expected: int, found: int) -> None:
        self.add(dialogue, name, 2 * right, expected + found)

    def figures(self) -> dict[str, Figure]:
        sums = {
            name: np.array([(s["part"], s["whole"]) for s in rows.values() if s["whole"]])
            for name, rows in self._sums.items()
        }
        return {name: _bootstrap(rows) for name, rows in sums.items() if len(rows)}


def _bootstrap(rows: Any) -> Figure:
    draws = np.random.default_rng(0).integers(len(rows), size=(RESAMPLES, len(rows)))
    parts, wholes = rows[draws].sum(axis=1).T
    low, high = np.percentile(100 * parts / wholes, [2.5, 97.5])
    part, whole = rows.sum(axis=0)
    return Figure(value=100 * part / whole, low=low, high=high, count=round(whole))


class Scorer:
    """Collects the scores of tracked dialogues."""

    def __init__(self, credit: Credit, *, scores_dontcare: bool) -> None:
        self.credit, self.scores_dontcare = credit, scores_dontcare
        self.tally, self._by_turn = Tally(), Tally()
        self._ids: set[str] = set()
        self._errors: list[Error] = []
        self._confidences: list[tuple[float, bool]] = []

    def add(self, gold: GoldDialogue, turns: Sequence[Turn]) -> None:
        self._ids.add(gold.id)
        # A value counts once towards calibration and the errors, however long it stays.
        values: dict[object, tuple[float, bool]] = {}
        errors: dict[object, Error] = {}
        for frame in gold.frames:
            found = self._found(frame, turns[frame.turn])
            credits = {
                key: self.credit(gold.schema.services[key[0]].slots[key[1]], expected, found[key])
                if key in found
                else 0.0
                for key, expected in frame.values.items()
            }
            credits |= {key: 0.0 for key in found if key not in credits}
            self._count(gold.id, frame, credits, len(found), turns[frame.turn].out_of_scope)
            for key, value in found.items():
                values.setdefault((key, repr(value)), (value.confidence, credits[key] == 1))
            for error in self._errors_in(gold, frame, found, credits):
                same = (error.service, error.slot, repr(error.expected), repr(error.found))
                errors.setdefault(same, error)
        self._confidences += values.values()
        self._errors += errors.values()

    def report(self) -> Report:
        bins = calibration(self._confidences)
        gap = sum(abs(b.confidence - b.accuracy) * b.count for b in bins)
        figures, by_turn = self.tally.figures(), self._by_turn.figures()
        return Report(
            dialogues=len(self._ids),
            figures={name: figures[name] for name in sorted(figures, key=_row)},
            calibration_error=gap / len(self._confidences) if bins else None,
            calibration=bins,
            by_turn={int(turn): by_turn[turn] for turn in sorted(by_turn, key=int)},
            errors=self._errors,
        )

    def _found(self, frame: Frame, turn: Turn) -> dict[Key, SlotValue]:
        return {
            (service, slot): value
            for service, values in turn.state.items()
            for slot, value in values.items()
            if frame.service in (None, service) and (self.scores_dontcare or not value.dontcare)
        }

    def _count(
        self, id: str, frame: Frame, credits: Mapping[Key, float], found: int, out_of_scope: bool
    ) -> None:
        joint, right = prod(credits.values()), sum(credit == 1 for credit in credits.values())
        for name in ("jga", *(f"jga {group}" for group in frame.groups)):
            self.tally.add(id, name, joint)
        self._by_turn.add(id, str(frame.turn), joint)
        self.tally.add(id, "precision", right, found)
        self.tally.add(id, "recall", right, len(frame.values))
        self.tally.add_f1(id, "slot f1", right, len(frame.values), found)
        if (expected := frame.out_of_scope) is not None:
            both = expected and out_of_scope
            self.tally.add_f1(id, "out-of-scope f1", both, expected, out_of_scope)

    def _errors_in(
        self,
        gold: GoldDialogue,
        frame: Frame,
        found: Mapping[Key, SlotValue],
        credits: Mapping[Key, float],
    ) -> Iterator[Error]:
        slots = {k: gold.schema.services[k[0]].slots[k[1]] for k in credits if credits[k] < 1}
        place = [i for i, m in enumerate(gold.messages) if m.role == "user"][frame.turn]
        for key, slot in slots.items():
            value, expected = found.get(key), frame.values.get(key)
            others = (k for k in slots if k != key and k in frame.values)
            kind: ErrorKind
            if value is None:
                kind = "missed"
            elif any(self.credit(slots[k], frame.values[k], value) == 1 for k in others):
                kind = "wrong slot"
            elif key not in frame.values:
                kind = "extra"
            else:
                overlaps = slot.kind == "text" and _overlap(expected, value.text)
                kind = "wrong span" if overlaps else "wrong value"
            yield Error(
                dialogue=gold.id,
                turn=frame.turn,
                service=key[0],
                slot=key[1],
                type=f"list of {slot.kind}" if slot.is_list else slot.kind,
                kind=kind,
                expected=expected,
                found=value and ("dontcare" if value.dontcare else value.value),
                confidence=value.confidence if value else None,
                assistant=gold.messages[place - 1].content if place else "",
                user=gold.messages[place].content,
            )


def calibration(values: Sequence[tuple[float, bool]]) -> list[Bin]:
    """Group values, each a confidence and whether it was right, into bins of equal width."""
    bins = defaultdict(list)
    for confidence, is_right in values:
        bins[min(int(confidence * BINS), BINS - 1)].append((confidence, is_right))
    means = ((np.mean(bins[number], axis=0), len(bins[number])) for number in sorted(bins))
    return [Bin(confidence=mean[0], accuracy=mean[1], count=count) for mean, count in means]


def _overlap(expected: Any, text: str) -> bool:
    options = expected["any_of"] if isinstance(expected, dict) else expected
    golds = [str(gold).lower() for gold in (options if isinstance(options, list) else [options])]
    return bool(text) and any(gold in text.lower() or text.lower() in gold for gold in golds)


def _row(name: str) -> tuple[bool, str]:
    """The overall figures go first, then joint goal accuracy by group."""
    return name.startswith("jga "), name if name.startswith("jga") else "z"
