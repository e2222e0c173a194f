"""Track with a hosted model: python examples/hosted.py NAME.

Set OPENAI_API_KEY, or OPENAI_BASE_URL for a compatible server.
"""

import sys
from typing import Literal

from kgdst_agent import ModelError, Tracker


def find_hotel(area: Literal["north", "south", "centre"], nights: int) -> None:
    """Search for a hotel."""


if __name__ == "__main__":
    try:
        # With `escalate_to=` in place of `model=`, it gets only the turns that the T5 is unsure of.
        tracker = Tracker([find_hotel], model=f"openai:{sys.argv[1]}")
        turn = tracker.track("a hotel in the north for three nights")
    except ModelError as error:
        sys.exit(str(error))
    print(turn.model_dump_json(include={"state", "tasks", "usage"}))
