"""Talk to an assistant: the demo, one made from a schema file, or your own.

A schema file has no code behind it, so its calls are shown and count as done.
"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path

from kgdst_agent.cli.options import add_model, add_schema


def configure(parser: ArgumentParser) -> None:
    add_schema(parser, required=False)
    add_model(parser)
    parser.add_argument("--app", type=Path, metavar="FILE.py", help="a file that makes an Agent")
    parser.add_argument("--session", metavar="NAME", help="keep this conversation, or resume it")
    parser.add_argument(
        "--json", action="store_true", help="read a turn a line, and print a line of JSON for each"
    )


def run(arguments: Namespace) -> int:
    from kgdst_agent.repl.assistant import Assistant
    from kgdst_agent.repl.chat import open_chat

    assistant = Assistant(arguments.app, arguments.schema, arguments.docs, arguments.model)
    if arguments.json:
        from kgdst_agent.repl.pipe import serve

        # What an app prints must not get among the lines of JSON.
        output = sys.stdout
        with redirect_stdout(sys.stderr), open_chat(assistant, arguments.session) as chat:
            return serve(chat, sys.stdin.buffer, output)

    from kgdst_agent.repl.terminal import converse

    if sys.stderr.isatty():
        print("Loading the model. The first time, this downloads it.", file=sys.stderr)
    with open_chat(assistant, arguments.session) as chat:
        converse(chat)
    return 0
