"""Read function-calling requests that were joined into one `flat.jsonl`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.errors import SchemaError
from kgdst_agent.finetune.datasets.files import located, read_lines
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.schema import Schema
from kgdst_agent.schema.json_schema import service_from_tool

# The others quote the description of the slot, or ask for several calls and label one.
SOURCES = {"hammerbench", "bfcl_nonlive", "callnavi", "acebench", "openfunctions_test"}


def read_requests(path: Path) -> Iterator[LabelledDialogue]:
    """Yield each opening request as a dialogue of one turn, whose id is the function's name."""
    for place, row in read_lines(path):
        with located(place):
            request = _request(row) if row["source"] in SOURCES and not row["system"] else None
        if request:
            yield request


def _request(row: dict[str, Any]) -> LabelledDialogue | None:
    try:
        service = service_from_tool(row["function"])
    except SchemaError:
        return None
    acts = [Act(act="inform_intent", service=service.name, value=service.name)]
    acts += [
        Act(act="inform", service=service.name, slot=slot, value=_as_written(value))
        for slot, value in row["args"].items()
    ]
    message = Message(role="user", content=row["user"], acts=acts)
    return LabelledDialogue(service.name, Schema({service.name: service}), [message])


def _as_written(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value
