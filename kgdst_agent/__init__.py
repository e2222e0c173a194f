"""Typed dialogue state for your own functions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgdst_agent.agent import Agent, Call, Reply
    from kgdst_agent.dialogue.acts import Act
    from kgdst_agent.dialogue.messages import Dialogue
    from kgdst_agent.dialogue.state import SlotValue, Task
    from kgdst_agent.dialogue.turn import NextAction, Passage, Turn
    from kgdst_agent.errors import InputError, KgdstError, ModelError, SchemaError, StorageError
    from kgdst_agent.models.hosted import HostedModel
    from kgdst_agent.models.llama import LlamaModel
    from kgdst_agent.schema import DependsOn, Tense, read_only
    from kgdst_agent.tracker import Tracker

# Each name is imported when it is first used, so that importing the package loads nothing heavy.
_HOMES = {
    "agent": ("Agent", "Call", "Reply"),
    "dialogue.acts": ("Act",),
    "dialogue.messages": ("Dialogue",),
    "dialogue.state": ("SlotValue", "Task"),
    "dialogue.turn": ("NextAction", "Passage", "Turn"),
    "errors": ("InputError", "KgdstError", "ModelError", "SchemaError", "StorageError"),
    "models.hosted": ("HostedModel",),
    "models.llama": ("LlamaModel",),
    "schema": ("DependsOn", "Tense", "read_only"),
    "tracker": ("Tracker",),
}

__all__ = [
    "Act",
    "Agent",
    "Call",
    "DependsOn",
    "Dialogue",
    "HostedModel",
    "InputError",
    "KgdstError",
    "LlamaModel",
    "ModelError",
    "NextAction",
    "Passage",
    "Reply",
    "SchemaError",
    "SlotValue",
    "StorageError",
    "Task",
    "Tense",
    "Tracker",
    "Turn",
    "read_only",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
