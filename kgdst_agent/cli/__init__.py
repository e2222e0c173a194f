"""The `kgdst` command. Each subcommand is a module with `configure(parser)` and `run(arguments)`.

Those modules import the library only inside `run`, so that `--help` answers at once.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from kgdst_agent.errors import KgdstError

COMMANDS = ("chat", "track", "test", "eval", "train")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="kgdst", description="Track the state of task-oriented conversations."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        summary = str(module.__doc__).partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.configure(command)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except KgdstError as error:
        print(f"kgdst: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
