"""Let the schema and the rest of the turn rule out answers that the model gave one by one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from kgdst_agent.dialogue.acts import EDITS, PLEASANTRIES, Act, ActName
from kgdst_agent.dialogue.conversation import moment
from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.models.t5.proposals import described, picked, tacitly_taken
from kgdst_agent.prompts.answers import ARTICLES, Answer
from kgdst_agent.prompts.questions import Sheet, to_act
from kgdst_agent.schema import Service
from kgdst_agent.schema.model import Kind
from kgdst_agent.values import Resolver
from kgdst_agent.values.members import wording

SHORT_ANSWER = 3
"""The most words of a value that is split between two slots."""

_ANOTHER = re.compile(r"\b(another|one more)\b", re.IGNORECASE)


class Thresholds(BaseModel):
    """The settings of the `questions` format, which a model's card may override."""

    neighbours: int = 0
    """How many other services' tasks a prompt names. It must be what the model was trained with."""
    look_further: float = 0.15
    """The chance that the active task leaves something unexplained, above which others are read."""
    look_when_idle: float = 0.02
    """The same, when the active task is finished or got nothing from the turn."""
    rivals: int = 2
    """How many other services may be read."""
    margin: float = 0.15
    """How far a rival's retrieval score may be below the best one's."""
    lead: float = 0.2
    """A service that retrieval ranks this far above the active one is read in any case."""
    retrieval_weight: float = 10.0
    """What a unit of retrieval score is worth, in log-odds, when several services claim a turn."""
    value_weight: float = 1.0
    """And what each valid value that a service found is worth."""
    claim: float = 0.5
    """The probability with which a service must claim a turn to take it."""
    led: float = 0.6
    """The probability of a question and of its answer with which they start a task between them."""
    words: float = 0.3
    """The probability below which the user's own words are not taken as a value."""
    inferred: float = 0.55
    """The same for anything else, such as a member or a value said earlier."""
    reply: float = 0.5
    """The same for a yes, a no, a cancellation and the like."""
    abandon: float = 0.9
    """The same for dropping a task while turning to another. Keeping it costs only a question."""
    shared_span: float = 1.0
    """The probability that a second date needs to share its words, as in a one-day leave."""
    shared_member: float = 0.9
    """The same for a second member, as in "a large pizza and cola"."""
    second: float = 0.5
    """The chance that a first message says more, with which a second service may take values."""
    out_of_scope: float = 0.5
    calibration: tuple[float, float] = (1.0, 0.0)
    """The slope and the shift, in log-odds, from a value's probability to its confidence."""


@dataclass(frozen=True)
class Account:
    """One service's sheet for a turn, with its answers."""

    grounding: Grounding
    sheet: Sheet
    answers: Sequence[Answer]

    def chance(self, act: ActName) -> float:
        return max(answer.chances.get(act, 0.0) for answer in self.answers)


@dataclass(frozen=True)
class Finding:
    """An act that the model gave, with what is known about its value."""

    act: Act
    span: tuple[int, int] | None = None
    """Where in the user's message the value is, if it was cut from there."""
    fit: int = 0
    """-1 if the slot's type refuses the value, 1 if the type confirms it, else 0."""
    kind: Kind = "text"

    @property
    def is_edit(self) -> bool:
        return self.act.role == "user" and self.act.act in EDITS


def findings(exchange: Exchange, account: Account, limits: Thresholds) -> list[Finding]:
    """What one sheet says, less what is unsure or cannot be. A miss costs less than an error."""
    service = account.sheet.service
    acts = [
        (to_act(service, answer.question, item), item.span)
        for answer in account.answers
        for item in answer.items
    ]
    said = [act for act, _ in acts]
    acts = [
        (described(picked(act, said, exchange.user), said, exchange, service), span)
        for act, span in acts
    ]
    sure = [act for act, _ in acts if act.role == "user" and act.confidence >= limits.reply]
    did, takes = {act.act for act in sure}, _takes(exchange, service, sure)
    found = []
    for act, span in acts:
        if act.role == "assistant" or act.act in PLEASANTRIES:
            found.append(Finding(act))
        elif act.act not in EDITS:
            found += [Finding(act)] if act in sure and act.act != "undefined" else []
        elif span and span[0] == exchange.user:
            if act.slot in takes and act.confidence >= limits.words:
                whole = _completed(act, account.grounding, exchange.user)
                kind = service.slots[str(act.slot)].kind
                found.append(Finding(whole, span[1:], _fit(exchange, service, whole), kind))
        elif act.slot in takes and act.confidence >= _needed(exchange, service, act, limits):
            # What the user has just said no to is not what they want.
            is_refused = span and span[0] == exchange.assistant and "negate" in did
            if not is_refused and (act.value is None or _fit(exchange, service, act) >= 0):
                found.append(_located(act, service, exchange.user))
    found = [_trimmed(f, found, exchange.user) for f in found]
    found += [
        Finding(act)
        for act in tacitly_taken([finding.act for finding in found], exchange, service)
        if act.slot in takes
        and act.confidence >= limits.inferred
        and _fit(exchange, service, act) >= 0
    ]
    if "inform_intent" not in did and any(finding.is_edit for finding in found):
        found += map(Finding, _second_run(exchange, service))
    return [finding for finding in found if not _is_contradicted(finding.act, found)]


def _located(act: Act, service: Service, user: str) -> Finding:
    """A member that the user named has a place in their message, as their own words do."""
    words = wording(act.value, user) if service.slots[str(act.slot)].members else None
    if act.value is None or not words:
        return Finding(act)
    return Finding(act, (start := user.index(words), start + len(words)), kind="enum")


def _trimmed(finding: Finding, found: Sequence[Finding], user: str) -> Finding:
    """Asked for two names, "Ana Reyes" and "Reyes" leave "Ana" for the first."""
    act = finding.act
    asked = {f.act.slot for f in found if f.act.role == "assistant" and f.act.act == "request"}
    is_plain = (finding.kind, finding.fit) == ("text", 0) and act.slot in asked
    if not finding.span or not is_plain or len(str(act.value).split()) > SHORT_ANSWER:
        return finding
    start, end = finding.span
    for other in (f for f in found if f.act.slot in asked - {act.slot}):
        first, last = other.span or (-1, -1)
        if start < first < last == end or start == first < last < end:
            rest = (user[start:first] + user[last:end]).strip(" ,")
            place, both = user.index(rest, start), act.confidence * other.act.confidence
            if rest and rest not in ARTICLES:
                shorter = act.model_copy(update={"value": rest, "confidence": both})
                return Finding(shorter, (place, place + len(rest)))
    return finding


def _second_run(exchange: Exchange, service: Service) -> list[Act]:
    """Values for "another" of a finished task start it again, and do not change the first."""
    task = exchange.belief.task(service.name)
    if task and task.status == "done" and _ANOTHER.search(exchange.user):
        return [Act(act="inform_intent", service=service.name, value=task.intent)]
    return []


def _needed(exchange: Exchange, service: Service, act: Act, limits: Thresholds) -> float:
    """A member that the user named is as good as their own words, and so is dropping an item."""
    is_named = service.slots[str(act.slot)].members and wording(act.value, exchange.user)
    return limits.words if is_named or act.act == "remove" else limits.inferred


def _is_contradicted(act: Act, found: Sequence[Finding]) -> bool:
    """Of adding and removing the same item, only the likelier stands."""
    return any(
        {act.act, other.act} == {"add", "remove"}
        and (act.slot, act.value) == (other.slot, other.value)
        and act.confidence < other.confidence
        for other in (finding.act for finding in found)
    )


def _completed(act: Act, grounding: Grounding, user: str) -> Act:
    """Widen a part of a catalogue's entry to the whole of it, if the user said that."""
    entries = grounding.values.get(str(act.slot), ())
    said = (words for entry in entries if (words := wording(entry, user)) and act.value in words)
    return act.model_copy(update={"value": max(said, key=len, default=act.value)})


def _takes(exchange: Exchange, service: Service, acts: Sequence[Act]) -> set[str]:
    """The slots that the user can be filling: the intent's, and those that a pick leads to."""
    task = exchange.belief.task(service.name)
    started = [str(act.value) for act in acts if act.act == "inform_intent"]
    names = started or ([task.intent] if task else service.intents)
    takes = {slot for name in names for slot in service.intents[name].arguments}
    if any(act.act == "select" for act in acts):
        takes |= set(filter(service.requires, service.slots))
    return takes


def _fit(exchange: Exchange, service: Service, act: Act) -> int:
    slot = service.slots[str(act.slot)]
    resolver = Resolver(moment(exchange.now), exchange.belief.mentions, exchange.user)
    try:
        resolver.resolve(service, slot, act, exchange.belief.state.get(service.name, {}))
    except InvalidValueError:
        return -1
    return int(slot.kind == "email" or bool(slot.pattern or slot.catalogue))
