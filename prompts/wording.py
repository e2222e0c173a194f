"""How a schema's names and values read in a prompt."""

from functools import cache, lru_cache
from typing import Any

import regex
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from kgdst_agent.schema import Slot

_WORD_BREAK = regex.compile(r"[_.\s]+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")


@lru_cache(maxsize=8192)
def words(name: str) -> str:
    """Spell an identifier as plain words: `pickupTime` becomes `pickup time`."""
    return " ".join(filter(None, _WORD_BREAK.split(name))).lower() or name


def label(value: Any) -> str:
    """Spell an enum member or a boolean as a person would say it."""
    text = str(value)
    return (
        {"true": "yes", "false": "no"}.get(text.lower()) or text.replace("_", " ").strip() or '""'
    )


def member_label(slot: Slot, member: Any) -> str:
    """As `label`, but a member with a name goes by it: `high` for `Priority.HIGH = 3`."""
    name = words(slot.names.get(member, ""))
    return label(member) if name in ("", words(str(member))) else name


def clip(text: str, count: int) -> str:
    """Keep the first `count` words of a description."""
    return " ".join(text.split(maxsplit=count)[:count]).rstrip(".")


@cache
def template(name: str) -> Template:
    """Load one of the templates in this folder."""
    environment = Environment(
        loader=PackageLoader("kgdst_agent.prompts", "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(words=words, label=label, clip=clip)
    return environment.get_template(name)
