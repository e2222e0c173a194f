"""Decide which sheets to read for a turn, and what their answers add up to."""

import math
from collections.abc import Sequence

from kgdst_agent.dialogue.acts import PLEASANTRIES, Act
from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.models.t5.spans import one_slot_a_span
from kgdst_agent.models.t5.vetting import Account, Finding, Thresholds, findings


def worth_reading(
    exchange: Exchange, accounts: Sequence[Account], limits: Thresholds
) -> list[Grounding]:
    """The services to read next, given those read so far."""
    active = _active(exchange)
    if active and not accounts:
        return [active]
    others = [grounding for grounding in exchange.knowledge if grounding is not active]
    spoken_of = {act.service for act in exchange.assistant_acts or ()}
    best = [grounding.score for grounding in others[: limits.rivals]]
    least = max(best[-1], best[0] - limits.margin) if best else math.inf
    if not active and best and _says_more(exchange, accounts, limits):
        least = best[-1]
    rivals = [g for g in others if g.score >= least or g.service.name in spoken_of]
    if active and rivals and _is_explained(exchange, accounts[0], limits):
        rivals = [
            grounding
            for grounding in rivals
            if grounding.score > active.score + limits.lead or grounding.service.name in spoken_of
        ]
    return [g for g in rivals if not any(account.grounding is g for account in accounts)]


def _says_more(exchange: Exchange, accounts: Sequence[Account], limits: Thresholds) -> bool:
    """Whether a sheet found values, and also something that is not for its service."""
    unsure = (account for account in accounts if account.chance("undefined") >= limits.second)
    return any(f.is_edit for account in unsure for f in findings(exchange, account, limits))


def _is_explained(exchange: Exchange, account: Account, limits: Thresholds) -> bool:
    task, found = exchange.belief.active, findings(exchange, account, limits)
    is_idle = not (task and task.is_open) or not any(f.act.role == "user" for f in found)
    return account.chance("undefined") < (limits.look_when_idle if is_idle else limits.look_further)


def judge(
    exchange: Exchange, accounts: Sequence[Account], limits: Thresholds
) -> tuple[list[Act], float]:
    """The acts of a turn, and the probability of the least sure decision behind them."""
    if not accounts:
        return [], 1.0
    active = accounts[0] if _active(exchange) else None
    own = findings(exchange, active, limits) if active else []
    winner, taken = _best_rival(exchange, [a for a in accounts if a is not active], own, limits)
    if winner and not active and _says_more(exchange, [winner], limits):
        # A first message may be about two services. The second gets only values of its own.
        _, more = _best_rival(exchange, [a for a in accounts if a is not winner], taken, limits)
        own = [f for f in more if f.act.confidence >= limits.led and _is_apart(f, taken)]
    if active and winner:
        # The likelier it is that the user turned to something else, the less a weak value means.
        own = [f for f in own if not f.is_edit or f.act.confidence > active.chance("undefined")]
        own = [f for f in own if f.act.act != "cancel" or f.act.confidence >= limits.abandon]
    found = one_slot_a_span(own + taken, exchange.user, limits)
    if not active and not winner:
        found = [f for f in findings(exchange, accounts[0], limits) if f.act.act in PLEASANTRIES]
    acts = [finding.act for finding in found]

    # To each of two services, what the user said to the other is undefined.
    is_shared = winner and any(f.act.role == "user" and f.act.act not in PLEASANTRIES for f in own)
    is_led = active and _answers_a_question(taken, limits)
    unexplained = (winner or accounts[0]).chance("undefined")
    if unexplained >= limits.out_of_scope and not is_shared and not is_led:
        acts.append(Act(act="undefined", confidence=round(unexplained, 4)))
    believed = [account for account in (active, winner) if account] or accounts
    return list(dict.fromkeys(acts)), min(a.certainty for b in believed for a in b.answers)


def _is_apart(finding: Finding, others: Sequence[Finding]) -> bool:
    """Whether a value is in words of the user's that the others do not use."""
    if not finding.span:
        return False
    start, end = finding.span
    return all(f.span[1] <= start or end <= f.span[0] for f in others if f.span)


def _best_rival(
    exchange: Exchange, rivals: Sequence[Account], own: list[Finding], limits: Thresholds
) -> tuple[Account | None, list[Finding]]:
    """The other service that the user is speaking to, if any, and what they said to it."""
    best: tuple[float, Account | None, list[Finding]] = (-math.inf, None, [])
    for rival in rivals:
        found = findings(exchange, rival, limits)
        kept = one_slot_a_span(own + found, exchange.user, limits)
        # A value shows that the user turned here only if the sheet does not disown the turn.
        values = [f.act.confidence for f in found if f.is_edit and f.fit >= 0 and f in kept]
        is_plain = any(f.is_edit for f in own) or _answers_a_question(found, limits)
        belongs = 1.0 if is_plain else 1 - rival.chance("undefined")
        claim = max(rival.chance("inform_intent"), belongs * max(values, default=0.0))
        odds = (claim + 0.02) / (1 - claim + 0.02)
        merit = math.log(odds) + limits.retrieval_weight * rival.grounding.score
        merit += limits.value_weight * sum(values)
        if claim >= limits.claim and merit > best[0]:
            best = (merit, rival, found)
    return best[1:]


def _answers_a_question(found: Sequence[Finding], limits: Thresholds) -> bool:
    """Whether the user filled a slot that the assistant asked for, which may lead to a new task."""
    acts = [finding.act for finding in found if finding.act.confidence >= limits.led]
    asked = {act.slot for act in acts if act.role == "assistant" and act.act == "request"}
    return any(f.is_edit and f.fit >= 0 and f.act in acts and f.act.slot in asked for f in found)


def _active(exchange: Exchange) -> Grounding | None:
    task = exchange.belief.active
    return next((g for g in exchange.knowledge if task and g.service.name == task.service), None)
