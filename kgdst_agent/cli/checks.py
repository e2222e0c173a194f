"""Checks on a command line that are quick enough to make before any work starts."""

from argparse import ArgumentTypeError
from importlib.util import find_spec

from kgdst_agent.errors import KgdstError


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def require_extra(extra: str, feature: str, *modules: str) -> None:
    if missing := [module for module in modules if not find_spec(module)]:
        raise KgdstError(
            f"{feature} needs {', '.join(missing)}. "
            f"Install the {extra} extra: pip install 'kgdst-agent[{extra}]'"
        )
