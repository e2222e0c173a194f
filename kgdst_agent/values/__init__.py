"""Values: from the words that were said to the type that a slot wants."""

from kgdst_agent.schema.rules import restore
from kgdst_agent.values.resolver import Resolver, candidates

__all__ = ["Resolver", "candidates", "restore"]
