"""Compare the shipped model's size, format, mix and amount of data by short runs of equal time.

Each row changes one thing about the first. Finished rows are kept, so it resumes after a kill.
"""

import json
from argparse import ArgumentParser
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import torch

from kgdst_agent.finetune.loop import LOG, train
from kgdst_agent.finetune.mixing import SheetObjective
from kgdst_agent.finetune.recipes import PRESETS
from kgdst_agent.finetune.recipes.recipe import BASE, SMALL
from kgdst_agent.finetune.sheets import Example
from kgdst_agent.prompts.tokens import END, PAD

SOURCES = ("corpus", "sgd", "multidogo")
UNUSED = 1e-9
"""A source of this weight gives no examples, but is still measured."""
COMMON = {"base": SMALL, "retrieval_weight": 0, "frozen_layers": 0, "short": 0, "warmup": 5}


def one_stream(example: Example) -> Example:
    """The same answers as one text, which names only the questions that have something to say."""
    cues, said = [], []
    for _, group in groupby(range(len(example.decoder)), example.question.__getitem__):
        places = list(group)
        targets = [target for target in example.targets if target[0] in places]
        if targets:
            cues.append(example.decoder[places[1] : targets[0][0] + 1])
            said.append((places, targets) if targets[0][1] != END else None)
    stream, left = Example(example.prompt, [PAD], [], []), cues
    for number, (cue, answer) in enumerate(zip(cues, said, strict=True)):
        if answer is None:
            continue
        (places, targets), last = answer, len(stream.decoder) - 1
        for depth, token in enumerate(cue):
            allowed = {c[depth] for c in left if c[:depth] == cue[:depth] and len(c) > depth}
            stream.targets.append((last + depth, token, sorted(allowed | {END})))
        stream.targets.extend((place + last - places[0], *rest) for place, *rest in targets)
        stream.decoder.extend([*example.decoder[places[1] : places[-1] + 1], END])
        left = cues[number + 1 :]
    stream.targets.append((len(stream.decoder) - 1, END, sorted({END, *(c[0] for c in left)})))
    stream.question.extend([0] * len(stream.decoder))
    return stream


class OneStream(SheetObjective):
    def _examples(self, *arguments):
        return list(map(one_stream, super()._examples(*arguments)))


@dataclass(frozen=True)
class Row:
    options: dict[str, object] = field(default_factory=dict)
    cost: float = 1.0
    """The time of a step, as a multiple of the first row's."""
    objective: type[SheetObjective] = SheetObjective


ROWS = {
    "small": Row(),
    "base": Row({"base": BASE}, cost=3.8),
    "one-stream": Row(cost=0.9, objective=OneStream),
    "corpus-alone": Row(dict.fromkeys(("sgd", "functions", "multidogo", "snips"), UNUSED), 0.9),
    "assistants-1%": Row({"assistants": 0.01}),
    "assistants-5%": Row({"assistants": 0.05}),
}


def result(row: Row, data: Path, folder: Path, steps: int, dev_sheets: int) -> list[dict]:
    """Train a row, unless that has been done, and return its log."""
    steps = round(steps / row.cost)
    length = {"steps": steps, "evaluate_every": steps, "dev_sheets": dev_sheets}
    recipe = PRESETS["shipped"]["cpu"].changed(COMMON | length | row.options)
    job = recipe.prepare(data)
    own = job.objective
    objective = row.objective(own.form, own.sources, own.batching, own.seed)
    train(job.card.base.locate(), objective, recipe.settings, folder)
    return [json.loads(line) for line in (folder / LOG).read_bytes().splitlines()]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=Path("data"), help="holds sgd/, functions/ and nlu/")
    add("--out", type=Path, default=Path("runs/choices"))
    add("--only", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW")
    add("--steps", type=int, default=160, help="of the first row")
    add("--dev-sheets", type=int, default=200, help="from each source")
    given = parser.parse_args()
    torch.set_flush_denormal(True)  # As `kgdst train` does.

    print("| Row | Steps | Minutes |", *(f"{source} |" for source in SOURCES))
    print("| --- " * (3 + len(SOURCES)) + "|")
    for name in given.only:
        folder = given.out / str(given.steps) / name
        log = result(ROWS[name], given.data, folder, given.steps, given.dev_sheets)
        minutes = sum(record["seconds"] for record in log) / 60
        figures = (f"{log[-1][f'{s} right']:.1f} ({log[-1][f'{s} loss']:.2f})" for s in SOURCES)
        print("|", *(f"{c} |" for c in (name, len(log), f"{minutes:.1f}", *figures)), flush=True)


if __name__ == "__main__":
    main()
