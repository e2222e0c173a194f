"""Replies from items: put the policy's moves into words, with templates that you can override."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path

import yaml
from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from kgdst_agent.agent.calls import log
from kgdst_agent.agent.moves import Move
from kgdst_agent.errors import InputError, unknown
from kgdst_agent.files import read_data

Replies = Callable[[Move], str]
Overrides = Mapping[str, str] | str | PathLike[str]


def _either(options: Sequence[str], word: str = "or") -> str:
    *most, last = options
    return f"{', '.join(most)} {word} {last}" if most else last


def _sentence(text: str) -> str:
    text = text.strip()
    return text if not text or text[-1] in ".!?" else f"{text}."


_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
_JINJA.filters.update(either=_either, sentence=_sentence)


class Templates:
    """Words a move with the template of its name. `ask.SLOT` words the question for one slot."""

    def __init__(self, overrides: Overrides | None = None) -> None:
        sources = read_data(Path(overrides)) if isinstance(overrides, str | PathLike) else overrides
        if not isinstance(sources, Mapping | None):
            raise InputError(f"The templates in {overrides} must be a mapping of names to texts.")
        self._own = {name: _compile(str(name), text) for name, text in (sources or {}).items()}

    def __call__(self, move: Move) -> str:
        own = self._own.get(f"{move.name}.{move.fields.get('name')}") or self._own.get(move.name)
        if own:
            try:
                return own.render(move.fields).strip()
            except Exception:  # A call may have run by now, and its outcome must still be told.
                log.exception("Your template %r failed", move.name)
        if move.name not in _built_in():
            raise InputError(unknown("reply template", move.name, _built_in()))
        return _template(move.name).render(move.fields).strip()


def joined(texts: Sequence[str]) -> str:
    """Run sentences on, but keep a list or a quotation on lines of its own."""
    texts = [text for text in texts if text]
    return ("\n" if any("\n" in text for text in texts) else " ").join(texts)


@cache
def _built_in() -> dict[str, str]:
    source = files("kgdst_agent.prompts") / "templates" / "replies.yaml"
    return dict(yaml.safe_load(source.read_text(encoding="utf-8")))


@cache
def _template(name: str) -> Template:
    return _JINJA.from_string(_built_in()[name])


def _fields(source: str) -> set[str]:
    return meta.find_undeclared_variables(_JINJA.parse(source))


def _compile(name: str, source: object) -> Template:
    base = "ask" if name.startswith("ask.") else name
    if base not in _built_in():
        raise InputError(unknown("reply template", name, _built_in()))
    if not isinstance(source, str):
        raise InputError(f"The template {name!r} must be text, not {source!r}. Put it in quotes.")
    try:
        used, template = _fields(source), _JINJA.from_string(source)
    except (TemplateSyntaxError, ValueError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The template {name!r} is not valid Jinja: {cause}") from error
    given = _fields(_built_in()[base]) | ({"task", "name"} if base == "ask" else set())
    for field in sorted(used - given):
        raise InputError(f"In the template {name!r}: {unknown('field', field, sorted(given))}")
    if base in ("confirm", "retry") and "details" not in used:
        raise InputError(
            f"The template {name!r} must show {{{{ details }}}}: a yes agrees to them."
        )
    return template
