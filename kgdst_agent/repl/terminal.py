"""The chat's loop: read a line, and obey it or answer it."""

import sys
from collections.abc import Callable

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory

from kgdst_agent import demo
from kgdst_agent.errors import KgdstError
from kgdst_agent.repl.assistant import private_file
from kgdst_agent.repl.chat import Chat
from kgdst_agent.repl.commands import COMMANDS, obey
from kgdst_agent.repl.display import Display
from kgdst_agent.repl.pipe import decoded, lines


def converse(chat: Chat) -> None:
    """Talk until the input ends. At a terminal, Ctrl-C drops the line or the turn in hand."""
    display = Display()
    is_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    read = _keyboard() if is_terminal else _piped(display)
    if is_terminal:
        _greet(chat, display)
    while True:
        line = ""
        try:
            line = read().strip()
            if line and not obey(line, chat, display):
                before = chat.turn
                display.reply(chat.say(line), before, chat.agent.tracker.schema)
        except EOFError:
            return
        except KgdstError as error:
            display.error(str(error))
        except KeyboardInterrupt:
            if not is_terminal:
                raise
            stopped = "\nInterrupted. A call that had started may still finish."
            display.note(stopped if line else "Ctrl-D or /quit leaves.")
        display.say()


def _greet(chat: Chat, display: Display) -> None:
    if history := chat.agent.history(chat.session):
        display.note(f"Resuming {chat.session} after turn {len(history)}. The last reply was:")
        display.say(history[-1].text)
    elif chat.assistant.is_demo:
        display.say(demo.WELCOME)
    else:
        services = chat.agent.tracker.schema.services.values()
        names = [name for service in services for name in service.intents]
        more = f" and {len(names) - 8} more" if len(names) > 8 else ""
        display.say(f"This assistant can call {', '.join(names[:8])}{more}.")
    display.note("/help lists the commands, and Ctrl-D leaves.\n")


def _keyboard() -> Callable[[], str]:
    helps = {name: str(command.__doc__) for name, command in COMMANDS.items()}
    session: PromptSession[str] = PromptSession(
        [("bold ansicyan", "> ")],
        history=FileHistory(private_file("history")),
        completer=WordCompleter(list(COMMANDS), meta_dict=helps, sentence=True),
        complete_while_typing=False,
        reserve_space_for_menu=0,
    )
    return session.prompt


def _piped(display: Display) -> Callable[[], str]:
    """Read standard input, and echo it so that the output is a transcript."""
    source = lines(sys.stdin.buffer)

    def read() -> str:
        line = next(source, None)
        if line is None:
            raise EOFError
        message = decoded(line)
        display.say(f"> {message}", "bold")
        return message

    return read
