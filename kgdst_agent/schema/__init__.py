"""Schemas: what a conversation can be about."""

from kgdst_agent.schema.calls import arguments, nest
from kgdst_agent.schema.loading import load_schema
from kgdst_agent.schema.markers import DependsOn, Tense, read_only
from kgdst_agent.schema.model import Intent, Limits, Schema, Service, Slot

__all__ = [
    "DependsOn",
    "Intent",
    "Limits",
    "Schema",
    "Service",
    "Slot",
    "Tense",
    "arguments",
    "load_schema",
    "nest",
    "read_only",
]
