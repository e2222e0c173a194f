"""The stopwatches that the benchmarks share, and a row of their tables."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any

KGDST = ("-c", "import sys, kgdst_agent.cli as cli; sys.exit(cli.main())")
"""The arguments that make this interpreter the `kgdst` command."""


@dataclass(frozen=True)
class Row:
    """A measurement, and if it has a `base`, how many times that it is."""

    name: str
    value: float
    unit: str = "ms"
    base: float | None = None
    note: str = ""

    def __str__(self) -> str:
        ratio = f"{self.value / self.base:.2f}x" if self.base else ""
        value = f"{self.value:,.{0 if self.value >= 100 else 1}f}"
        return f"  {self.name:52}{value:>8} {self.unit:8}{ratio:>7}  {self.note}".rstrip()


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    """Call a function, and return the milliseconds that it took."""
    started = perf_counter()
    function(*arguments, **options)
    return 1000 * (perf_counter() - started)


def in_turns(*runs: Iterator[Any]) -> list[list[float]]:
    """Take a step of each run in turn, until one ends. Return each one's milliseconds by step."""
    steps = []
    try:
        while True:
            steps.append([timed(next, run) for run in runs])
    except StopIteration:
        return [list(times) for times in zip(*steps, strict=True)]


def run_python(*arguments: Any) -> tuple[float, float]:
    """Run an interpreter to its end. Return its milliseconds, and its peak resident megabytes."""
    started = perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), child.args)
    megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return 1000 * (perf_counter() - started), usage.ru_maxrss / megabyte
