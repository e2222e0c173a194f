"""The shipped model's way of reading an exchange.

It reads the sheet of the active task first. Only when that leaves part of the turn unexplained does
it read the sheets of the services that retrieval ranks next. A turn that none explains is out of
scope.
"""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import regex

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.exchange import Exchange, Grounding, Reading
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.knowledge.choosing import Retrieval
from kgdst_agent.models.t5.answering import answer_sheets
from kgdst_agent.models.t5.joint import JointEncoder
from kgdst_agent.models.t5.judging import judge, worth_reading
from kgdst_agent.models.t5.runtime import Runtime
from kgdst_agent.models.t5.vetting import Account, Thresholds
from kgdst_agent.prompts.answers import Answer
from kgdst_agent.prompts.questions import QuestionFormat

WINDOW = 700
"""A message of more characters than this is read in parts, so that cost stays in proportion."""


@dataclass
class _Part:
    """An exchange, or one window of a long one, with the sheets read for it so far."""

    exchange: Exchange
    repeats_assistant: bool = False
    accounts: list[Account] = field(default_factory=list)


class QuestionReader:
    """Reads exchanges with a T5 that was trained on the `questions` format."""

    history = 0

    def __init__(
        self, runtime: Runtime, thresholds: Thresholds, retrieval: Retrieval = "sentence"
    ) -> None:
        self.runtime, self.thresholds, self.retrieval = runtime, thresholds, retrieval
        self.encoder = JointEncoder(runtime)
        self.format = QuestionFormat(runtime.vocabulary, thresholds.neighbours)

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]:
        groups = [list(_parts(exchange)) for exchange in exchanges]
        parts = [part for group in groups for part in group]
        while due := [
            (part, self._blank(part.exchange, grounding))
            for part in parts
            for grounding in worth_reading(part.exchange, part.accounts, self.thresholds)
        ]:
            answer_sheets(self.runtime, [(account.sheet, account.answers) for _, account in due])
            for part, account in due:
                part.accounts.append(account)
        return [self._reading(group) for group in groups]

    def _blank(self, exchange: Exchange, grounding: Grounding) -> Account:
        """A sheet whose answers start with the assistant's acts, where those are known."""
        sheet, separator = self.format.render(exchange, grounding), self.format.vocabulary.separator
        known = [
            a for a in exchange.assistant_acts or () if a.service in (sheet.service.name, None)
        ]
        answers = [Answer(question, separator) for question in sheet.questions]
        for answer in answers if exchange.assistant_acts is not None else ():
            given = self.format.spell(answer.question, known) or []
            # A separator tells the model that more follows, so the last is for it to choose.
            for token in given[:-1] if given[-1:] == [separator] else given:
                answer.write(token)
            answer.user_only = True
        return Account(grounding, sheet, answers)

    def _calibrated(self, act: Act) -> Act:
        """Turn the probability of a value's tokens into the chance that the value is right."""
        if act.slot is None or act.value is None:
            return act
        slope, shift = self.thresholds.calibration
        raw = min(max(act.confidence, 1e-4), 1 - 1e-4)
        odds = (raw / (1 - raw)) ** slope * math.exp(shift)
        return act.model_copy(update={"confidence": round(odds / (1 + odds), 4)})

    def _reading(self, parts: Sequence[_Part]) -> Reading:
        acts: list[Act] = []
        certainty = 1.0
        for part in parts:
            found, sureness = judge(part.exchange, part.accounts, self.thresholds)
            is_known = part.repeats_assistant or part.exchange.assistant_acts is not None
            acts += [
                act for act in found if (part.exchange.user if act.role == "user" else not is_known)
            ]
            certainty = min(certainty, sureness)
        accounts = [account for part in parts for account in part.accounts]
        answers = [answer for account in accounts for answer in account.answers]
        decode = self.runtime.vocabulary.decode
        return Reading(
            [self._calibrated(act) for act in acts],
            prompt="\n\n".join(account.sheet.text for account in accounts),
            output="\n".join(decode([*a.question.cue, *a.ids]) for a in answers if len(a.ids) > 1),
            usage=Usage(
                prompt_tokens=sum(len(account.sheet.ids) for account in accounts),
                completion_tokens=sum(len(answer.ids) for answer in answers),
            ),
            certainty=certainty,
        )


def _parts(exchange: Exchange) -> Iterator[_Part]:
    *earlier, assistant = _windows(exchange.assistant)
    for window in earlier if exchange.assistant_acts is None else ():
        yield _Part(replace(exchange, assistant=window, user=""))
    for number, window in enumerate(_windows(exchange.user)):
        yield _Part(replace(exchange, assistant=assistant, user=window), number > 0)


def _windows(text: str) -> list[str]:
    """Split between sentences where there are any, else between words."""
    windows = [""]
    for sentence in regex.split(r"(?<=[.!?\n]\s)", text.strip()):
        for piece in regex.findall(rf"(?s).{{1,{WINDOW}}}(?:\s|$)|.{{1,{WINDOW}}}", sentence):
            if windows[-1] and len(windows[-1]) + len(piece) > WINDOW:
                windows.append("")
            windows[-1] += piece
    return [part for window in windows for part in _unswollen(window)]


def _unswollen(window: str) -> list[str]:
    """The tokenizer spells out ligatures, and one character can become eighteen."""
    if len(unicodedata.normalize("NFKC", window)) <= 2 * WINDOW:
        return [window]
    return [*_unswollen(window[: len(window) // 2]), *_unswollen(window[len(window) // 2 :])]
