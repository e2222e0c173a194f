"""A new process with warm caches, from its start to its end. Median of 3."""

from argparse import Namespace
from collections.abc import Iterator
from statistics import median

from benchmarks.timing import KGDST, Row, run_python

ANSWER = """
from benchmarks.speed import shop
from kgdst_agent import Tracker
values = {values}
catalogues = {{"item": shop.products(values)}} if values else None
trackers = [Tracker([shop.order_product], catalogues=catalogues) for _ in range({trackers})]
for tracker in trackers:
    tracker.track(shop.OPENING)
"""


def rows(options: Namespace) -> Iterator[Row]:
    def answer(values: int = 0, trackers: int = 1) -> tuple[str, str]:
        return "-c", ANSWER.format(values=values, trackers=trackers)

    cases = {
        "import kgdst_agent": (("-c", "import kgdst_agent"), ""),
        "kgdst --help": ((*KGDST, "--help"), ""),
        "a first answer": (answer(), "; goal: 3,000 ms, 1,000 MB"),
        "a first answer from each of two trackers": (answer(trackers=2), ""),
        f"a first answer with {options.values:,} values": (answer(options.values), ""),
    }
    for name, (arguments, goal) in cases.items():
        # The first run may have caches to fill, which the median leaves out.
        times, peaks = zip(*(run_python(*arguments) for _ in range(3)), strict=True)
        yield Row(name, median(times), note=f"{median(peaks):,.0f} MB resident{goal}")
