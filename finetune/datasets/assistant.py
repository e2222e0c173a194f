"""Read a user's own assistant: a schema file, and conversations in the form of `kgdst track`."""

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, field_validator
from pydantic_core import to_jsonable_python

from kgdst_agent.dialogue.messages import Message, to_messages
from kgdst_agent.errors import InputError, unknown
from kgdst_agent.finetune.datasets.files import located, read_lines
from kgdst_agent.schema import Schema, load_schema

SCHEMA_FILES = [
    f"{name}.{kind}" for name in ("tools", "schema") for kind in ("json", "yaml", "yml")
]
DIALOGUES_FILE, SAVED_FOLDER = "dialogues.jsonl", "conversations"


class Expectation(BaseModel):
    """What should be known after a user turn."""

    state: dict[str, dict[str, Any]]
    """Typed values by service and slot. `{"any_of": [...]}` accepts several."""
    out_of_scope: bool | None = None
    tags: list[str] = []


class SavedMessage(Message):
    expect: Expectation | None = None


class Conversation(BaseModel):
    """One line of `dialogues.jsonl`. A user's message is labelled by `expect` or by `acts`."""

    id: str | int
    messages: list[SavedMessage]
    now: datetime | None = None
    services: list[str] | None = None

    @field_validator("messages", mode="before")
    @classmethod
    def _as_the_tracker_reads_them(cls, messages: Any) -> list[dict[str, Any]]:
        return [
            dict(message) | {"expect": source.get("expect")}
            for source in messages
            for message in to_messages([source])
        ]


def read_schema(path: Path) -> Schema:
    """Read a schema file or a folder's, with the files `catalogues/SLOT.txt` beside it."""
    file = next(filter(Path.is_file, [path, *(path / name for name in SCHEMA_FILES)]), None)
    if file is None:
        raise InputError(
            f"{path} is not an assistant's folder, which holds tools.json or schema.json (or YAML)."
        )
    catalogues = sorted(file.parent.glob("catalogues/[!.]*"))
    return load_schema(file, {catalogue.stem: catalogue for catalogue in catalogues})


def read_conversations(folder: Path, schema: Schema) -> list[Conversation]:
    """Read a folder's labelled conversations, checking every name in them against the schema."""
    file, saved = folder / DIALOGUES_FILE, sorted(folder.glob(f"{SAVED_FOLDER}/*.y*ml"))
    records = [*(read_lines(file) if file.exists() else ()), *map(_from_test, saved)]
    conversations: list[Conversation] = []
    for place, record in records:
        with located(place):
            conversation = Conversation.model_validate({"id": len(conversations) + 1, **record})
        for number, message in enumerate(conversation.messages, 1):
            with located(f"{place}, message {number}"):
                _check(message, schema)
        conversations.append(conversation)
    return conversations


def _from_test(file: Path) -> tuple[str, dict[str, Any]]:
    """A conversation test, as `/save` writes it, in the form of a line of `dialogues.jsonl`."""
    from kgdst_agent.repl.script import read_script

    steps, messages = read_script(file).turns, list[dict[str, Any]]()
    for number, step in enumerate(steps, 1):
        if step.state is None:
            raise InputError(f"{file}, turn {number}: it has no `state` to learn from. Add one.")
        state = {
            service: {slot: value for slot, value in slots.items() if value is not None}
            for service, slots in step.state.items()
        }
        label = {"state": to_jsonable_python(state), "out_of_scope": True if step.sources else None}
        messages += [{"role": "assistant", "content": step.assistant}] if step.assistant else []
        messages.append({"role": "user", "content": step.user, "expect": label})
    return str(file), {"id": file.stem, "now": steps[0].now, "messages": messages}


def _check(message: SavedMessage, schema: Schema) -> None:
    if message.role == "user" and message.expect is None and message.acts is None:
        raise ValueError('It has no label. Add "expect": {"state": {...}} or "acts": [...].')
    state = message.expect.state if message.expect else {}
    named = [(act.service, act.slot) for act in message.acts or ()]
    for service, slot in named + [(name, slot) for name in state for slot in state[name]]:
        slots = schema.service(service).slots if service else None
        if slot and slots is not None and slot not in slots:
            raise ValueError(unknown(f"slot of {service}", slot, slots))
    for value in (value for values in state.values() for value in values.values()):
        options = value.get("any_of") if isinstance(value, dict) else [value]
        if not options or not isinstance(options, list) or None in options:
            raise ValueError(
                f'{value!r} is no label. Give a value, {{"any_of": [...]}} or nothing.'
            )
