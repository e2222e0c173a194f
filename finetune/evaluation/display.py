"""Show a report as tables."""

from collections import Counter
from collections.abc import Callable
from typing import get_args

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from kgdst_agent.finetune.evaluation.report import Error, ErrorKind, Report

SLOTS_SHOWN = 12


def show(report: Report) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    settings = (f"{name} {value}" for name, value in report.settings.items())
    console.print(", ".join([f"{report.dialogues} dialogues", *settings]), soft_wrap=True)
    table = _table("Figure", "%", "95% interval", "of")
    for name, figure in report.figures.items():
        interval = f"{figure.low:.1f} to {figure.high:.1f}"
        table.add_row(name, f"{figure.value:.1f}", interval, str(figure.count))
    console.print(table)
    if report.calibration_error is not None:
        count = sum(part.count for part in report.calibration)
        console.print(
            f"Expected calibration error: {report.calibration_error:.3f} ({count} values)"
        )
    if report.errors:
        console.print(_errors(report, "Errors by type", lambda error: error.type))
        console.print(_errors(report, "Errors by slot", lambda e: f"{e.service}.{e.slot}"))


def _errors(report: Report, title: str, group: Callable[[Error], str]) -> Table:
    kinds = get_args(ErrorKind)
    counts = Counter((group(error), error.kind) for error in report.errors)
    table = _table(title, "all", *(kind.replace(" ", "\n") for kind in kinds))
    for name, total in Counter(map(group, report.errors)).most_common(SLOTS_SHOWN):
        table.add_row(name, str(total), *(str(counts[name, kind] or "") for kind in kinds))
    return table


def _table(title: str, *numbers: str) -> Table:
    columns = (Column(name, justify="right") for name in numbers)
    return Table(Column(title, overflow="fold"), *columns, box=SIMPLE_HEAD, collapse_padding=True)
