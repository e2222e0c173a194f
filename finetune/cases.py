"""Which sheets a labelled dialogue is practised on, and how often."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from kgdst_agent.dialogue.acts import EDITS, Act
from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.knowledge.retriever import SERVICES

MOST_EMPHASIS = 3
_RARE = {"cancel", "remove", "clear", "dontcare"}
_TELLING = EDITS | {"inform_intent", "offer", "confirm", "affirm", "select", "cancel", "undefined"}


@dataclass(frozen=True)
class Case:
    """One service's view of one labelled turn."""

    exchange: Exchange
    acts: Sequence[Act]
    service: str


def cases_in(dialogue: LabelledDialogue, random: Random) -> Iterator[Case]:
    """The sheets that the tracker would read: the active task's, those addressed, some rivals'."""
    services = dialogue.schema.services
    for exchange, acts in dialogue.exchanges():
        did = {act.act for act in acts}
        if not did & _TELLING and random.random() < 0.55:
            continue
        active = [exchange.belief.active.service] if exchange.belief.active else []
        addressed = [act.service for act in acts if act.service and act.role == "user"]
        read = list(dict.fromkeys(active + addressed))
        others = [name for name in services if name not in read]
        random.shuffle(others)
        # A wrong guess is read too, mostly when the active task cannot explain the turn.
        is_open = len(read) != 1 or not active or "undefined" in did
        rivals = others[:1] if random.random() < (0.6 if is_open else 0.05) else []
        retrieved = [*read, *others][:SERVICES]
        if random.random() < 0.2:  # As when retrieval misses, or the schema has nothing else.
            retrieved = random.sample(retrieved, random.randrange(len(retrieved)))
        heard = replace(exchange, knowledge=[Grounding(services[name], ()) for name in retrieved])
        yield from (Case(heard, acts, service) for service in read + rivals)


def cases_of(dialogues: Iterable[LabelledDialogue], random: Random) -> list[Case]:
    """The cases in some dialogues, shuffled."""
    cases = [case for dialogue in dialogues for case in cases_in(dialogue, random)]
    random.shuffle(cases)
    return cases


def emphasis(case: Case) -> float:
    """How often a case is drawn. Rare acts and hard turns are learnt only if they come up more."""
    service = case.exchange.schema.services[case.service]
    known = case.exchange.belief.state.get(case.service, {})
    acts = [act for act in case.acts if act.service == case.service]
    did = Counter(act.act for act in acts)
    filled = [str(act.slot) for act in acts if act.role == "user" and act.act == "inform"]
    given = [service.slots[name] for name in filled if name in service.slots]
    if did.keys() & _RARE or did["add"] > 1:
        return MOST_EMPHASIS
    kinds = [slot.kind for slot in given if not slot.choices]
    is_correction = any(slot.name in known for slot in given)
    if is_correction or len(set(kinds)) < len(kinds) or (did["offer"] and did["affirm"]):
        return 2.2
    is_bare = len(given) == 1 and not given[0].choices and len(case.exchange.user.split()) < 4
    return 0.8 if is_bare and did["request"] == 1 else 1.5
