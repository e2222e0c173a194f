"""Schemas: what a conversation can be about."""

from kgdst_agent.schema.model import Intent, Schema, Service, Slot

__all__ = ["Intent", "Schema", "Service", "Slot"]
