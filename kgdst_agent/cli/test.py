"""Run conversation tests, such as those that /save writes in the chat.

The status is 0 if all pass and 1 if any fails. An app's real functions are called.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from kgdst_agent.cli.options import add_model, add_schema
from kgdst_agent.errors import InputError, KgdstError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a YAML test, or a folder of them"
    )
    add_schema(parser, required=False)
    add_model(parser)
    parser.add_argument("--app", type=Path, metavar="FILE.py", help="a file that makes an Agent")


def run(arguments: Namespace) -> int:
    from kgdst_agent.repl.assistant import Assistant
    from kgdst_agent.repl.chat import open_chat
    from kgdst_agent.repl.display import Display
    from kgdst_agent.repl.replay import replay
    from kgdst_agent.repl.script import find_scripts, read_script

    given = Assistant(arguments.app, arguments.schema, arguments.docs, arguments.model)
    paths, display, failed = find_scripts(arguments.paths), Display(), 0
    for path in paths:
        try:
            script = read_script(path)
            if script.app and not given.app and not given.schema:
                # The file only names the app, since a YAML file must never run code.
                raise InputError(f"It tests an app. Run it with --app {path.parent / script.app}")
            assistant = given
            if not given.app:
                schema, docs = (p and path.parent / p for p in (script.schema_file, script.docs))
                assistant = replace(given, schema=given.schema or schema, docs=given.docs or docs)
            with open_chat(assistant) as chat:
                report = replay(script, chat)
        except KgdstError as error:
            report = [str(error)]
        display.outcome(str(path), report)
        failed += bool(report)
    display.note(f"{len(paths) - failed} passed, {failed} failed")
    return int(bool(failed))
