"""Token counts for models whose own tokenizer is out of reach."""

from contextlib import suppress
from functools import cache
from threading import Thread
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

ENCODING = "o200k_base"
"""tiktoken does not know current model names, and all of them use this."""
PATIENCE = 2.0
BYTES_PER_TOKEN = 3
"""Fewer than in English or JSON, so that an estimate errs on the long side."""


def fits(text: str, budget: int) -> bool:
    """Whether a text is within `budget` tokens."""
    data = text.encode()
    # No token is shorter than a byte, so most prompts need no vocabulary.
    if len(data) <= budget:
        return True
    if loaded := _load():
        return len(loaded[0].encode_ordinary(text)) <= budget
    return len(data) / BYTES_PER_TOKEN <= budget


@cache
def _load() -> "list[Encoding]":
    """A list that gets the vocabulary if and when it arrives.

    tiktoken downloads it with no timeout, so that happens in a thread that is waited for only once.
    """
    loaded: list[Encoding] = []

    def fetch() -> None:
        import tiktoken

        with suppress(OSError, ValueError):
            loaded.append(tiktoken.get_encoding(ENCODING))

    thread = Thread(target=fetch, name="tiktoken", daemon=True)
    thread.start()
    thread.join(PATIENCE)
    return loaded
