"""Decide which sheets to read for a turn, and what their answers add up to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from kgdst_agent.dialogue.acts import EDITS, PLEASANTRIES, Act, ActName
from kgdst_agent.dialogue.conversation import moment
from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.prompts.answers import Answer, Item
from kgdst_agent.prompts.questions import Sheet, to_act
from kgdst_agent.values import Resolver


class Thresholds(BaseModel):
    """The settings of the `questions` format, which a model's card may override."""

    look_further: float = 0.15
    """The chance that the active task leaves something unexplained, above which others are read."""
    rivals: int = 2
    """How many other services may be read."""
    margin: float = 0.15
    """How far a rival's retrieval score may be below the best one's."""
    lead: float = 0.2
    """A service that retrieval ranks this far above the active one is read in any case."""
    retrieval_weight: float = 10.0
    """What a unit of retrieval score is worth, in log-odds, when several services claim a turn."""
    claim: float = 0.5
    """The probability with which a service must claim a turn to take it."""
    value: float = 0.3
    """The probability below which a value is dropped: a miss costs less than a wrong call."""
    shared_span: float = 0.9
    """The probability that a second slot needs to take words that another already took."""


@dataclass(frozen=True)
class Account:
    """One service's sheet for a turn, with its answers."""

    grounding: Grounding
    sheet: Sheet
    answers: Sequence[Answer]

    def chance(self, *acts: ActName) -> float:
        return max(answer.chances.get(act, 0.0) for answer in self.answers for act in acts)

    @property
    def claim(self) -> float:
        """How sure the model is that the user is speaking to this service."""
        items = (item for answer in self.answers for item in answer.items)
        edits = [
            i.probability for i in items if i.keyword.role == "user" and i.keyword.act in EDITS
        ]
        return max([self.chance("inform_intent"), *edits])


def worth_reading(
    exchange: Exchange, accounts: Sequence[Account], limits: Thresholds
) -> list[Grounding]:
    """The services to read next, given those read so far."""
    active = _active(exchange)
    if active and not accounts:
        return [active]
    others = [grounding for grounding in exchange.knowledge if grounding is not active]
    spoken_of = {act.service for act in exchange.assistant_acts or ()}
    rivals = [
        grounding
        for rank, grounding in enumerate(others)
        if (rank < limits.rivals and grounding.score >= others[0].score - limits.margin)
        or grounding.service.name in spoken_of
    ]
    if active and rivals and accounts[0].chance("undefined") < limits.look_further:
        rivals = [
            grounding
            for grounding in rivals
            if grounding.score > active.score + limits.lead or grounding.service.name in spoken_of
        ]
    return [g for g in rivals if not any(account.grounding is g for account in accounts)]


def judge(
    exchange: Exchange, accounts: Sequence[Account], limits: Thresholds
) -> tuple[list[Act], float]:
    """The acts of a turn, and the probability of the least sure decision behind them."""
    if not accounts:
        return [], 1.0
    active = accounts[0] if _active(exchange) else None

    def merit(account: Account) -> float:
        odds = (account.claim + 1e-3) / (1 - account.claim + 1e-3)
        return math.log(odds) + limits.retrieval_weight * account.grounding.score

    claimants = [a for a in accounts if a is not active and a.claim >= limits.claim]
    winner = max(claimants, key=merit, default=None)
    believed = [account for account in (active, winner) if account]
    acts = _acts(exchange, believed or accounts[:1], limits)
    if not believed:
        acts = [act for act in acts if act.act in PLEASANTRIES or act.act == "undefined"]
    elif active and winner:
        # To each of two services, what the user said to the other is undefined.
        name = active.sheet.service.name
        is_explained = winner.chance("undefined") < 0.5 or any(
            a.service == name and a.role == "user" and a.act not in PLEASANTRIES for a in acts
        )
        acts = [act for act in acts if act.act != "undefined"]
        acts += (
            [] if is_explained else [Act(act="undefined", confidence=winner.chance("undefined"))]
        )
    certainty = min(answer.certainty for a in believed or accounts for answer in a.answers)
    return list(dict.fromkeys(acts)), certainty


def _active(exchange: Exchange) -> Grounding | None:
    task = exchange.belief.active
    return next((g for g in exchange.knowledge if task and g.service.name == task.service), None)


def _acts(exchange: Exchange, accounts: Sequence[Account], limits: Thresholds) -> list[Act]:
    found = [
        (item, to_act(account.sheet.service, answer.question, item))
        for account in accounts
        for answer in account.answers
        for item in answer.items
    ]
    found = [(i, act) for i, act in found if act.act not in EDITS or i.probability >= limits.value]
    spans = [(item, act) for item, act in found if item.span and act.act in ("inform", "add")]
    losers = [
        act
        for item, act in spans
        for other, rival in spans
        if (act.service, act.slot) != (rival.service, rival.slot)
        and _overlap(item, other)
        and _loses(exchange, act, rival, limits)
    ]
    return [act for _, act in found if act not in losers]


def _overlap(one: Item, other: Item) -> bool:
    """Whether two values were cut from the same words, with no second occurrence to share out."""
    assert one.span and other.span
    (text, start, end), (other_text, other_start, other_end) = one.span, other.span
    is_unique = text.count(min(one.value, other.value, key=len)) == 1
    return text == other_text and start < other_end and other_start < end and is_unique


def _loses(exchange: Exchange, act: Act, rival: Act, limits: Thresholds) -> bool:
    """One span fills one slot: the one whose type it fits, or else the likelier."""
    fits, rival_fits = _fits(exchange, act), _fits(exchange, rival)
    if fits != rival_fits:
        return rival_fits
    return act.confidence < min(rival.confidence, limits.shared_span)


def _fits(exchange: Exchange, act: Act) -> bool:
    service = exchange.schema.service(str(act.service))
    resolver = Resolver(moment(exchange.now), exchange.belief.mentions, exchange.user)
    try:
        known = exchange.belief.state.get(service.name, {})
        resolver.resolve(service, service.slots[str(act.slot)], act, known)
    except InvalidValueError:
        return False
    return True
