"""What a developer can say about a function that its signature cannot."""

import inspect
from functools import partial, wraps
from typing import Any, Literal, TypeVar, cast

from pydantic import GetJsonSchemaHandler

T = TypeVar("T")

_MARK = "__kgdst_read_only__"


def read_only(target: T) -> T:
    """Mark a function, model or tool as changing nothing, so that it runs with no confirmation."""
    marked: Any = target
    if isinstance(marked, dict):
        marked = {**marked, "read_only": True}
    elif is_langchain_tool(marked):
        marked.metadata = {**(marked.metadata or {}), "read_only": True}
    else:
        # A bound method takes no attributes.
        marked = wraps(marked)(partial(marked)) if inspect.ismethod(marked) else marked
        setattr(marked, _MARK, True)
    return cast(T, marked)


def is_read_only(target: Any) -> bool:
    """Whether `read_only` marked this very object. A subclass does not inherit the mark."""
    if getattr(target, "__dict__", {}).get(_MARK):
        return True
    return isinstance(target, partial) and is_read_only(target.func)


def is_langchain_tool(target: Any) -> bool:
    """Tell by name, since importing LangChain takes a second."""
    return any(
        base.__name__ == "BaseTool" and base.__module__.startswith("langchain")
        for base in type(target).__mro__
    )


class DependsOn:
    """In `Annotated`, names the slots whose change makes this one's value stale."""

    def __init__(self, *slots: str) -> None:
        self.slots = slots

    def __get_pydantic_json_schema__(
        self, core_schema: Any, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return {**handler(core_schema), "depends_on": list(self.slots)}


class Tense:
    """In `Annotated`, keeps a date or a datetime to one side of the user's today, or on it."""

    def __init__(self, tense: Literal["past", "future"]) -> None:
        self.tense = tense

    def __get_pydantic_json_schema__(
        self, core_schema: Any, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return {**handler(core_schema), "tense": self.tense}
