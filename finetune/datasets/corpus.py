"""Read the project's own corpus, whose form `finetune/corpus/README.md` describes."""

import re
from pathlib import Path
from typing import Any

from kgdst_agent.dialogue.acts import Act, ActName, Role
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.errors import unknown
from kgdst_agent.files import read_text
from kgdst_agent.finetune.datasets.files import located
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.schema import Schema, Slot
from kgdst_agent.schema.json_schema import service_from_tool

FOLDER = Path(__file__).parent.parent / "corpus"

_MESSAGE = re.compile(r"([UA]) (.+) >> (.+)")
_SLOT = re.compile(r"([\w.-]+)(\*?) (.+)")
_VALUE = re.compile(r"(?:(\w+) )?([\w.-]+)=(.+)")
_VERBS: dict[Role, dict[str, ActName]] = {
    "user": {
        **{"": "inform", "add": "add", "remove": "remove", "start": "inform_intent"},
        **{"clear": "clear", "dontcare": "dontcare", "request": "request", "cancel": "cancel"},
        **{"affirm": "affirm", "negate": "negate", "undefined": "undefined"},
    },
    "assistant": {
        **{"offer": "offer", "confirm": "confirm", "request": "request"},
        **{"start": "offer_intent", "done": "notify_success", "failed": "notify_failure"},
    },
}
# The corpus leaves these unlabelled, while SGD labels them.
_PLEASANTRIES: dict[ActName, re.Pattern[str]] = {
    "thank_you": re.compile(r"\b(thanks?|thx|cheers|ta|ty)\b", re.IGNORECASE),
    "goodbye": re.compile(r"\b(bye|goodbye|that'?s all)\b", re.IGNORECASE),
}


def read_assistant(path: Path) -> list[LabelledDialogue]:
    """Read one file: an assistant's functions, then its dialogues."""
    tools: list[dict[str, Any]] = []
    labellers: list[_Labeller] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        with located(f"{path}, line {number}"):
            if line == "---":
                schema = labellers[0].schema if labellers else _schema(tools)
                labellers.append(_Labeller(schema))
            elif line.strip() and labellers:
                labellers[-1].add(line)
            elif line.strip():
                _declare(tools, line)
    return [
        LabelledDialogue(f"{path.stem}-{number}", labeller.schema, labeller.messages)
        for number, labeller in enumerate(labellers, 1)
    ]


def _schema(tools: list[dict[str, Any]]) -> Schema:
    return Schema({tool["name"]: service_from_tool(tool) for tool in tools})


def _declare(tools: list[dict[str, Any]], line: str) -> None:
    head, _, description = (part.strip() for part in line.partition(" :: "))
    if line.startswith("fn "):
        parameters = {"type": "object", "properties": {}, "required": []}
        tools.append({"name": head[3:], "description": description, "parameters": parameters})
    elif tools and (match := _SLOT.fullmatch(head)):
        name, star, kind = match.groups()
        tools[-1]["parameters"]["properties"][name] = _type(kind) | {"description": description}
        tools[-1]["parameters"]["required"] += [name] if star else []
    else:
        raise ValueError("Expected `fn NAME`, `  SLOT TYPE` or `---`.")


def _type(kind: str) -> dict[str, Any]:
    match kind.split(" ", 1):
        case ["list", item]:
            return {"type": "array", "items": _type(item)}
        case ["enum", members]:
            return {"type": "string", "enum": [member.strip() for member in members.split(",")]}
        case ["pattern", pattern]:
            return {"type": "string", "pattern": pattern}
        case ["date" | "time" | "email"]:
            return {"type": "string", "format": kind}
        case ["string" | "integer" | "number" | "boolean"]:
            return {"type": kind}
    raise ValueError(f"Unknown type {kind!r}.")


class _Labeller:
    """Turns the labels of one dialogue into acts, keeping track of the function they are about."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.messages: list[Message] = []
        self.said = ""
        self.service: str | None = None
        self.done: set[str | None] = set()

    def add(self, line: str) -> None:
        match = _MESSAGE.fullmatch(line)
        if not match:
            raise ValueError("Expected `U text >> labels` or `A text >> labels`.")
        role: Role = "user" if match[1] == "U" else "assistant"
        self.said += f"{match[2]}\n"
        acts = [act for text in match[3].split("; ") if (act := self._act(role, text.strip()))]
        if role == "user":
            acts += [Act(act=name) for name, cue in _PLEASANTRIES.items() if cue.search(match[2])]
        self.messages.append(Message(role=role, content=match[2], acts=acts))

    def _act(self, role: Role, text: str) -> Act | None:
        if text == "-":
            return None
        if match := _VALUE.fullmatch(text):
            name, slot = self._verb(role, match[1] or ""), self._slot(match[2])
            name = "add" if name == "inform" and slot.is_list else name
            if name in ("add", "remove") and not slot.is_list:
                raise ValueError(f"{name} needs a list, and {slot.name} is not one.")
            if not slot.choices and match[3] not in self.said:
                raise ValueError(f"{match[3]!r} is not in the dialogue so far. Copy it exactly.")
            value = _member(slot, match[3]) if slot.choices else match[3]
            return Act(act=name, service=self.service, slot=slot.name, value=value, role=role)
        verb, _, rest = text.partition(" ")
        if verb in ("start", "in"):
            if rest not in self.schema.services:
                raise ValueError(unknown("function", rest, self.schema.services))
            self.service = rest
            # Going back to a function starts it again only if it is still open.
            if verb == "in" and (role == "assistant" or rest in self.done):
                return None
            self.done.discard(rest)
            return Act(act=self._verb(role, "start"), service=rest, value=rest, role=role)
        name = self._verb(role, verb)
        if name == "notify_success":
            self.done.add(self.service)
        service = None if name == "undefined" else self.service
        return Act(
            act=name, service=service, slot=self._slot(rest).name if rest else None, role=role
        )

    def _verb(self, role: Role, verb: str) -> ActName:
        if verb not in _VERBS[role]:
            raise ValueError(unknown(f"{role} label", verb, filter(None, _VERBS[role])))
        return _VERBS[role][verb]

    def _slot(self, name: str) -> Slot:
        slots = self.schema.services[self.service].slots if self.service else {}
        if name not in slots:
            raise ValueError(unknown("slot of the open function", name, slots))
        return slots[name]


def _member(slot: Slot, text: str) -> Any:
    members = (
        {"true": True, "false": False} if slot.kind == "boolean" else {m: m for m in slot.members}
    )
    if text not in members:
        raise ValueError(unknown(f"member of {slot.name}", text, members))
    return members[text]
