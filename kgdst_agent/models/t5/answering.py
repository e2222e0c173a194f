"""Answer all the questions of some sheets at once, within their grammar."""

from collections.abc import Sequence

from kgdst_agent.models.t5.runtime import Decoding, Runtime
from kgdst_agent.prompts.answers import Answer
from kgdst_agent.prompts.questions import Sheet

BATCH_TOKENS = 1400
"""Sheets are answered together up to this many prompt tokens, which bounds the memory."""
PADDING = 48
"""The tokens of padding that cost as much as one more pass through the weights."""


def answer_sheets(runtime: Runtime, sheets: Sequence[tuple[Sheet, Sequence[Answer]]]) -> None:
    """Complete each sheet's answers, which may already hold a beginning."""
    batch: list[tuple[Sheet, Sequence[Answer]]] = []
    for sheet, answers in sorted(sheets, key=lambda pair: len(pair[0].ids)):
        is_full = len(sheet.ids) * (len(batch) + 1) > BATCH_TOKENS
        padding = sum(len(sheet.ids) - len(shorter.ids) for shorter, _ in batch)
        if batch and (is_full or padding > PADDING):
            _answer(runtime, batch)
            batch = []
        batch.append((sheet, answers))
    if batch:
        _answer(runtime, batch)


def _answer(runtime: Runtime, batch: Sequence[tuple[Sheet, Sequence[Answer]]]) -> None:
    decoding = Decoding(runtime, runtime.encode([sheet.ids for sheet, _ in batch]))
    rows = [
        [(n, token) for n, a in enumerate(answers) for token in (*a.question.cue, *a.ids)]
        for _, answers in batch
    ]
    while going := [place for place, row in enumerate(rows) if row]:
        # To drop the finished rows is to copy the others, which pays once half have finished.
        if 2 * len(going) <= len(rows):
            decoding.keep(going)
            rows, batch = [rows[place] for place in going], [batch[place] for place in going]
        states = decoding.feed(rows)
        for row, hidden, (_, answers) in zip(rows, states, batch, strict=True):
            latest = {stream: place for place, (stream, _) in enumerate(row)}
            row.clear()
            for stream, place in latest.items():
                answer = answers[stream]
                written, allowed = len(answer.ids), answer.allowed()
                chances = runtime.probabilities(hidden[place], allowed).tolist()
                answer.choose(dict(zip(allowed, chances, strict=True)))
                while not answer.is_done and len(forced := answer.allowed()) == 1:
                    answer.write(forced[0])
                if not answer.is_done:
                    row += [(stream, token) for token in answer.ids[written:]]
