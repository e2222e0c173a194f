"""The chat's slash commands. Each one's docstring is its help."""

import re
from collections.abc import Callable
from itertools import count
from os.path import expanduser
from pathlib import Path

from kgdst_agent.errors import InputError, unknown
from kgdst_agent.repl.chat import Chat
from kgdst_agent.repl.display import Display
from kgdst_agent.repl.script import write_script

_COMMAND = re.compile(r"(/[a-z]+)(?:\s+(.*))?", re.DOTALL)


def obey(line: str, chat: Chat, display: Display) -> bool:
    """Run a line if it is a command, which a path such as /var/log is not. Say whether it was."""
    match = _COMMAND.fullmatch(line)
    if match is None:
        return False
    if match[1] not in COMMANDS:
        raise InputError(unknown("command", match[1], COMMANDS))
    COMMANDS[match[1]](chat, display, match[2] or "")
    return True


def _state(chat: Chat, display: Display, _: str) -> None:
    """Show every task and value"""
    display.state(chat.turn)


def _why(chat: Chat, display: Display, _: str) -> None:
    """Explain the last reply: what was retrieved, the prompt, the model's output, the policy"""
    if chat.last is None:
        display.note("There is no reply to explain yet.")
    else:
        display.why(chat.last)


def _undo(chat: Chat, display: Display, _: str) -> None:
    """Take back the last turn, but never a call that changed something"""
    before = chat.turn
    display.reply(chat.undo(), before, chat.agent.tracker.schema)


def _reset(chat: Chat, display: Display, _: str) -> None:
    """Start the conversation again"""
    chat.reset()
    display.note("Started again. What earlier calls did stays done.")


def _save(chat: Chat, display: Display, name: str) -> None:
    """Write the conversation as a test for `kgdst test`, to FILE if you name one"""
    if not chat.agent.history(chat.session):
        raise InputError("There is nothing to save yet. Say something first.")
    if not name.isprintable():
        raise InputError(f"{name!r:.60} cannot name a file. Use printable characters.")
    if name:
        path = Path(expanduser(name.strip("'\"")))  # noqa: PTH111, as Path's own raises on "~typo"
        path = path if path.suffix in (".yaml", ".yml") else Path(f"{path}.yaml")
    else:
        path = next(p for n in count(1) if not (p := Path(f"conversation-{n}.yaml")).exists())
    write_script(chat.script(path.parent), path)
    options = {"--app": chat.assistant.app, "--model": chat.assistant.model}
    given = "".join(f" {option} {value}" for option, value in options.items() if value)
    display.note(f"Saved. Run it with: kgdst test{given} {path}")


def _help(chat: Chat, display: Display, _: str) -> None:
    """List the commands"""
    for name, command in COMMANDS.items():
        display.say(f"{name:<8}{command.__doc__}")


def _quit(chat: Chat, display: Display, _: str) -> None:
    """Leave, as Ctrl-D does"""
    raise EOFError


COMMANDS: dict[str, Callable[[Chat, Display, str], None]] = {
    "/state": _state,
    "/why": _why,
    "/undo": _undo,
    "/reset": _reset,
    "/save": _save,
    "/help": _help,
    "/quit": _quit,
}
