"""A small schema, and exchanges about it."""

import json
from enum import IntEnum
from typing import Literal

from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.schema import load_schema


class Bed(IntEnum):
    SINGLE = 1
    DOUBLE = 2


def hotel(
    area: Literal["north", "south", 'the "old" town'],
    nights: int,
    guest: str = "",
    bed: Bed = Bed.SINGLE,
    parking: bool = False,
    extras: list[str] | None = None,
):
    """Book a hotel."""


def taxi(pickup: str):
    """Order a taxi."""


SCHEMA = load_schema([hotel, taxi])


def exchange(user, assistant="", belief=None, schema=SCHEMA, **fields):
    knowledge = [Grounding(s, list(s.slots.values())) for s in schema.services.values()]
    return Exchange(schema, belief or Belief(), assistant, user, knowledge=knowledge, **fields)


def inform(slot, value, act="inform", service="hotel"):
    return {"act": act, "service": service, "slot": slot, "value": value}


def answer(*user, assistant=()):
    return json.dumps({"assistant": assistant, "user": user})
