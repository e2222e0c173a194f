"""What the user's reply does to the assistant's offers, where the model's answers leave it open."""

import re
from collections import Counter
from collections.abc import Sequence

from kgdst_agent.dialogue.acts import EDITS, Act
from kgdst_agent.dialogue.exchange import Exchange
from kgdst_agent.schema import Service
from kgdst_agent.values.members import PLACES

TACIT = 0.7
"""How much of an offer's probability is left when it is taken without a word."""

_ORDINAL = re.compile(rf"(?<!not the )\b({'|'.join(PLACES)}) (?:one|option)\b", re.IGNORECASE)
_ANSWERS = {"affirm", "select", "negate", "request_alts", "cancel"}


def picked(act: Act, acts: Sequence[Act], user: str) -> Act:
    """The model sees that "the first one" picks an offer, but code counts better than it does."""
    offers = [other.value for other in acts if other.act == "offer" and other.slot == act.slot]
    match = _ORDINAL.search(user)
    if act.act == "inform" and match and act.value in offers:
        place = PLACES[match[1].lower()]
        return act.model_copy(update={"value": offers[place]}) if place < len(offers) else act
    return act


def described(act: Act, acts: Sequence[Act], exchange: Exchange, service: Service) -> Act:
    """A search result is offered by its name. Its price, area or time is told, and is no wish."""
    task = exchange.belief.task(service.name)
    has_searched = task and task.status != "collecting" and service.intents[task.intent].read_only
    if not has_searched or act.act not in ("offer", "confirm") or service.requires(str(act.slot)):
        return act
    # A lone value, or any after a failure, is a proposal for the next search.
    slots = {other.slot for other in acts if other.act in ("offer", "confirm")}
    if len(slots) < 2 or any(other.act == "notify_failure" for other in acts):
        return act
    is_name = service.slots[str(act.slot)].kind == "text" and not str(act.value)[:1].isdigit()
    return act if is_name else act.model_copy(update={"act": "inform"})


def tacitly_taken(acts: Sequence[Act], exchange: Exchange, service: Service) -> list[Act]:
    """To answer an offer with further details, as in "book it for four", is to take it.

    An application that gives its own acts also has its own way of settling its offers.
    """
    offers = [act for act in acts if act.act == "offer"]
    filled = {act.slot for act in acts if act.role == "user" and act.act in EDITS}
    known, counts = exchange.belief.state.get(service.name, {}), Counter(a.slot for a in offers)
    is_answered = any(act.role == "user" and act.act in _ANSWERS for act in acts)
    if exchange.assistant_acts is not None or is_answered:
        return []
    if not filled or not filled.isdisjoint([*known, *counts]):
        return []
    return [
        act.model_copy(
            update={"act": "inform", "role": "user", "confidence": TACIT * act.confidence}
        )
        for act in offers
        if counts[act.slot] == 1 and act.slot not in known
    ]
