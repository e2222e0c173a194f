"""Track with a local Llama: python examples/llama.py FILE.gguf (or hf:OWNER/REPO/FILE.gguf)."""

import sys
from typing import Literal

from kgdst_agent import Tracker


def find_hotel(area: Literal["north", "south", "centre"], nights: int) -> None:
    """Search for a hotel."""


if __name__ == "__main__":
    tracker = Tracker([find_hotel], model=sys.argv[1])
    turn = tracker.track("a hotel in the north for three nights")
    print(turn.model_dump_json(include={"state", "tasks", "usage"}))
