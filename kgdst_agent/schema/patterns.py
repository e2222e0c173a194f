"""Run a schema's regular expressions, which may be slow by accident or by design."""

import math
from contextlib import suppress
from functools import lru_cache
from time import thread_time
from typing import Any

import regex

from kgdst_agent.errors import InvalidValueError, SchemaError

TIMEOUT_SECONDS = 0.1
MAX_LENGTH = 2_000
MAX_UNROLLED = 100_000


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> Any:
    if len(pattern) > MAX_LENGTH or _unrolled(pattern) > MAX_UNROLLED:
        raise SchemaError("The pattern is too long, or repeats too many times. Simplify it.")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise SchemaError(f"The pattern {pattern!r} is not valid: {error}. Correct it.") from error


def matches(pattern: str, text: str, *, whole: bool = False, so_far: bool = False) -> bool:
    """Whether a pattern is found in the text, covers the `whole` of it, or could with more text."""
    compiled = compile_pattern(pattern)
    find = compiled.fullmatch if whole or so_far else compiled.search
    # The timeout counts every thread's CPU time. So keep the GIL, and give up only on our own time.
    deadline = thread_time() + TIMEOUT_SECONDS / 2
    while thread_time() < deadline:
        with suppress(TimeoutError):
            return find(text, partial=so_far, concurrent=False, timeout=TIMEOUT_SECONDS) is not None
    raise InvalidValueError("It is not in the expected format.")


def _unrolled(pattern: str) -> int:
    """A bound on the copies that compiling makes, which has no timeout and writes out `{n}`."""
    of_groups = math.prod(max(int(n), 1) for n in regex.findall(r"\)\{(\d+)", pattern))
    return of_groups * max(map(int, regex.findall(r"(?<!\))\{(\d+)", pattern)), default=1)
