"""Dialogues and functions from the public data sets."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from kgdst_agent.errors import SchemaError
from kgdst_agent.finetune.datasets.files import read_lines
from kgdst_agent.finetune.datasets.sgd import SgdDialogue, SgdSplit
from kgdst_agent.schema import load_schema


def sgd_dialogues(data: Path, count: int) -> list[SgdDialogue]:
    split = SgdSplit(data / "sgd", "dev")
    return [split.dialogue(record) for record in Random(0).sample(list(split.records()), count)]


def text_of(dialogue: SgdDialogue) -> list[tuple[str, str]]:
    """The messages without their labels."""
    return [(message.role, message.content) for message in dialogue.messages]


@cache
def functions(data: Path, count: int) -> list[dict[str, Any]]:
    """A random sample of OpenAI tools. A larger one starts with a smaller."""
    rows = read_lines(data / "functions" / "flat.jsonl")
    offered = list({row["function"]["name"]: row["function"] for _, row in rows}.values())
    Random(0).shuffle(offered)
    tools: list[dict[str, Any]] = []
    for function in offered:
        if len(tools) >= count:
            return tools
        with suppress(SchemaError):
            load_schema([function])
            tools.append(function)
    raise SystemExit(f"{data} has only {len(tools):,} functions. Ask for fewer.")
