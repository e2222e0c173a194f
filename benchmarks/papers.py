"""Train the papers' recipes and print our figures beside theirs. It takes hours.

Run it again after a kill: finished rows are kept, and the unfinished one resumes.
For a quick look at the machinery: --only kgdst-value ifst --max-steps 2 --limit 1 --out runs/papers
"""

import json
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, field
from pathlib import Path

from kgdst_agent.finetune.evaluation.plots import plot_loss, plot_recall

KGDST = [sys.executable, "-c", "import sys; from kgdst_agent.cli import main; sys.exit(main())"]
RECALLS = (0, 25, 50, 75, 90)


@dataclass(frozen=True)
class Row:
    recipe: str
    options: str = ""
    paper: dict[str, float] = field(default_factory=dict)
    """The paper's figures for its base model."""
    scoring: str = ""


def ifst(options: str, *figures: float) -> Row:
    names = ("jga seen", "jga unseen", "uaaf1", "af1", "saf1 seen", "saf1 unseen")
    return Row("ifst", options, dict(zip(names, figures, strict=True)))


def kgdst(options: str, *figures: float) -> Row:
    names = ("jga", "retrieval precision", "retrieval recall")
    return Row("kgdst", options, dict(zip(names, figures, strict=False)))


MAIN = {
    "kgdst-seq2seq": kgdst("method=seq2seq", 30.48),
    "kgdst-type": kgdst("method=type", 32.76, 26.41, 73.43),
    "kgdst-value": kgdst("method=value", 34.89, 6.17, 21.95),
    "ifst": ifst("", 77.9, 61.1, 85.7, 66.3, 85.9, 82.1),
    "shipped-multiwoz": Row("assistant", "steps=400 evaluate_every=100 learning_rate=0.008"),
}
OTHERS = {
    "kgdst-d3st": kgdst("method=d3st", 16.37),
    "kgdst-examples": kgdst("method=examples"),
    "kgdst-top10": kgdst("top_k=10"),
    "kgdst-top20": kgdst("top_k=20"),
    "kgdst-shuffled": kgdst("shuffle=true"),
    "kgdst-retrieval-first": kgdst("retrieval_steps=250"),
    "kgdst-separate-layers": kgdst("separate_layers=true"),
    **{f"kgdst-recall{n}": Row("kgdst", f"recall={n / 100}", {}, f"--recall {n}") for n in RECALLS},
    "kgdst-full-seq2seq": kgdst("share=1 method=seq2seq", 67.10),
    "kgdst-full-d3st": kgdst("share=1 method=d3st", 72.10),
    "kgdst-full-type": kgdst("share=1 method=type", 70.51, 37.64, 98.80),
    "kgdst-full-value": kgdst("share=1 method=value", 71.54, 8.21, 29.20),
    "ifst-no-tags": ifst("tags=false", 78.4, 63.9, 85.4, 65.2, 82.3, 79.6),
    "ifst-no-tags-fixed-ids": ifst(
        "tags=false randomise=false", 77.2, 60.7, 85.6, 65.2, 81.9, 79.5
    ),
}
ROWS = MAIN | OTHERS


def run(*arguments: object) -> str:
    done = subprocess.run([*KGDST, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def result(name: str, given: Namespace) -> dict:
    """Train a row's model and score it on test, unless that has been done."""
    row, folder = ROWS[name], given.out / given.preset / name
    is_paper, data = row.recipe != "assistant", "sgd" if row.recipe == "ifst" else "multiwoz"
    if not (folder / "kgdst.json").exists():
        train = ["--recipe", row.recipe, "--data", given.data / data, "--out", folder]
        train += ["--preset", given.preset] if is_paper else []
        train += ["--max-steps", given.max_steps] if given.max_steps else []
        options = ["--set", f"seed={given.seed}", *row.options.split()]
        print(name, run("train", *train, *options), sep="\n", file=sys.stderr)
    file = folder / f"test-{given.limit or 'all'}.json"
    if not file.exists():
        scoring = [data, "--data", given.data, "--split", "test", "--model", folder, "--json"]
        scoring += ["--limit", given.limit] if given.limit else []
        file.write_text(run("eval", *scoring, *["--paper"] * is_paper, *row.scoring.split()))
    plot_loss(folder / "log.jsonl", folder)
    options = json.loads((folder / "recipe.json").read_bytes())["options"]
    model = options.get("base", "shipped").partition("@")[0]
    return json.loads(file.read_bytes()) | {"model": model, "steps": options["steps"]}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=Path("data"), help="holds sgd/ and multiwoz/")
    add("--out", type=Path, default=Path("runs/papers"))
    add("--preset", choices=("cpu", "paper"), default="cpu")
    add("--only", nargs="+", choices=[*ROWS, "all"], default=list(MAIN), metavar="ROW")
    add("--max-steps", type=int)
    add("--limit", type=int, default=100, help="test dialogues; 0 is all of them")
    add("--seed", type=int, default=0, help="give each seed an --out of its own")
    given = parser.parse_args()

    results = {name: result(name, given) for name in (ROWS if "all" in given.only else given.only)}
    print("| Row | Model | Steps | Test dialogues | Figure | Ours (95% interval) | Paper, base |")
    print("| --- " * 7 + "|")
    for name, found in results.items():
        for metric, figure in found["figures"].items():
            ours = "{value:.1f} ({low:.1f} to {high:.1f})".format(**figure)
            cells = [name, found["model"], found["steps"], found["dialogues"], metric, ours]
            print("|", *(f"{cell} |" for cell in [*cells, ROWS[name].paper.get(metric, "")]))
    curves: dict[str, list[tuple[float, float]]] = {}
    for name, found in results.items():
        if recall := found["figures"].get("retrieval recall"):
            curve = curves.setdefault("controlled recall" if ROWS[name].scoring else name, [])
            curve.append((recall["value"], found["figures"]["jga"]["value"]))
    if curves:
        plot_recall(curves, given.out / given.preset)


if __name__ == "__main__":
    main()
