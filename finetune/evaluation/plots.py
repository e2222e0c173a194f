"""Draw reports and training logs as PNG files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kgdst_agent.finetune.datasets.files import read_lines
from kgdst_agent.finetune.evaluation.report import Report


def plot_report(report: Report, folder: Path) -> None:
    """Write `accuracy_by_turn.png` and `calibration.png`."""
    with _plot(folder / "accuracy_by_turn.png", "User turn", "Joint goal accuracy (%)") as axes:
        turns, figures = list(report.by_turn), report.by_turn.values()
        axes.plot(turns, [figure.value for figure in figures], marker="o")
        axes.fill_between(turns, [f.low for f in figures], [f.high for f in figures], alpha=0.2)
    with _plot(folder / "calibration.png", "Confidence", "Share of values right") as axes:
        bins = report.calibration
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.plot([b.confidence for b in bins], [b.accuracy for b in bins], marker="o")


def plot_loss(log: Path, folder: Path) -> None:
    """Write `loss.png` from a model folder's `log.jsonl`."""
    records: list[dict[str, Any]] = [record for _, record in read_lines(log)]
    with _plot(folder / "loss.png", "Step", "Loss") as axes:
        for name in dict.fromkeys(name for r in records for name in r if name.endswith("loss")):
            points = [(record["step"], record[name]) for record in records if name in record]
            label = "training" if name == "loss" else name
            axes.plot(*zip(*points, strict=True), marker=".", label=label)
        axes.legend()


def plot_recall(curves: Mapping[str, Sequence[tuple[float, float]]], folder: Path) -> None:
    """Write `accuracy_by_recall.png` from named lists of retrieval recall and accuracy."""
    file = folder / "accuracy_by_recall.png"
    with _plot(file, "Retrieval recall (%)", "Joint goal accuracy (%)") as axes:
        for name, points in curves.items():
            axes.plot(*zip(*sorted(points), strict=True), marker="o", label=name)
        axes.legend()


@contextmanager
def _plot(file: Path, across: str, up: str) -> Iterator[Axes]:
    figure = Figure(figsize=(6, 4), layout="constrained")
    yield figure.add_subplot(xlabel=across, ylabel=up)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=150)
