"""What the chat and the tests print. Nothing that is printed can control the terminal."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kgdst_agent.agent import Reply
from kgdst_agent.dialogue.reducer import missing
from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.repl.replay import signature
from kgdst_agent.schema import Schema

# Control characters except tab and newline, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def text(words: str, style: str = "") -> Text:
    """Words with their escape codes spelled out. `Text` reads no markup either."""
    return Text(_UNSAFE.sub(lambda match: ascii(match[0])[1:-1], words), style)


class Display:
    """Standard output, in colour if it is a terminal."""

    def __init__(self) -> None:
        self._console = Console()

    def say(self, words: str = "", style: str = "") -> None:
        self._print(text(words, style))

    def note(self, words: str) -> None:
        self.say(words, "dim")

    def error(self, words: str) -> None:
        self.say(words, "red")

    def reply(self, reply: Reply, before: Turn, schema: Schema) -> None:
        """The calls that were made, the reply, and the active task with its new values marked."""
        for call in reply.calls:
            outcome = "" if call.status == "done" else f" {call.status} {call.error}".rstrip()
            self.say(f"  → {signature(call.name, call.arguments)}{outcome}", "magenta")
        self.say(reply.text)
        task = reply.turn.active
        if task is None or not task.is_open:
            return
        values, old = (turn.state.get(task.service, {}) for turn in (reply.turn, before))
        intent = schema.service(task.service).intents[task.intent]
        parts = [
            text(
                f"{name}: {_shown(slot)}",
                "dim" if name in old and _shown(old[name]) == _shown(slot) else "green",
            )
            for name in intent.arguments
            if (slot := values.get(name))
        ]
        parts += (text(f"{name}: ?", "dim") for name in missing(intent, values))
        self._print(Text(" · ", "dim").join([text(f"  {task.intent}", "dim"), *parts]))

    def state(self, turn: Turn) -> None:
        """Every task, the active one last, and every value."""
        if not turn.tasks and not turn.state:
            self.note("Nothing has been said yet that starts a task.")
        for task in turn.tasks:
            self.say(f"{task.intent}: {task.status}", "bold" if task is turn.active else "")
        table = Table(box=None, header_style="dim")
        for title in ("slot", "value", "said as", "confidence"):
            table.add_column(title, overflow="fold")
        for service, values in turn.state.items():
            for name, slot in values.items():
                cells = f"{service}.{name}", _shown(slot), slot.text, f"{slot.confidence:.2f}"
                table.add_row(*map(text, cells))
        if table.rows:
            self._console.print(table)

    def why(self, reply: Reply) -> None:
        """A turn's whole path, from retrieval to the policy."""
        turn = reply.turn
        acts = (
            " ".join(str(part) for part in (a.act, a.service, a.slot, a.value) if part is not None)
            for a in turn.acts
            if a.role == "user"
        )
        sections = {
            "Retrieved": "\n".join(turn.trace.retrieved),
            "Prompt": turn.trace.prompt,
            "Model output": turn.trace.output if turn.trace.prompt else "The model was not needed.",
            "Acts": "\n".join(acts),
            "Refused": "\n".join(f"{p.slot} = {p.text}: {p.reason}" for p in turn.problems),
            "Passages": "\n".join(f"{p.source}: {p.title} ({p.score})" for p in reply.sources),
            "Policy": reply.reason,
        }
        for title, body in sections.items():
            if body:
                self.say(title, "bold")
                self.say("  " + body.strip().replace("\n", "\n  "))

    def outcome(self, name: str, report: Sequence[str]) -> None:
        """A test's verdict. It passed if there is nothing to report."""
        verdict = text("FAIL ", "bold red") if report else text("ok   ", "green")
        self._print(verdict + text(name))
        for line in report:
            style = {"- ": "red", "+ ": "green"}.get(line[:2], "")
            self.say("     " + line.replace("\n", "\n       "), style)

    def _print(self, line: Text) -> None:
        self._console.print(line, soft_wrap=not self._console.is_terminal)


def _shown(slot: SlotValue) -> str:
    value: Any = to_jsonable_python(slot.value)
    if slot.dontcare:
        return "any"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
