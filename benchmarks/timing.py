"""The stopwatch that the benchmarks share."""

from collections.abc import Callable
from time import perf_counter
from typing import Any


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    """Call a function, and return the milliseconds that it took."""
    started = perf_counter()
    function(*arguments, **options)
    return 1000 * (perf_counter() - started)
