"""Teach the tracker's own encoder to retrieve: a message should find what it speaks of."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import T5ForConditionalGeneration

from kgdst_agent.dialogue.acts import EDITS
from kgdst_agent.finetune.answering import padded
from kgdst_agent.finetune.cases import Case
from kgdst_agent.knowledge.elements import elements_of
from kgdst_agent.prompts.tokens import END, PAD, Vocabulary

MAX_TOKENS = 36
OTHER_SLOTS = 2
SHARPNESS = 20
"""What cosines are multiplied by. The sentence encoder was trained so, and scores stay alike."""


class Search(NamedTuple):
    texts: Tensor
    """The messages, and then the elements."""
    wanted: Tensor
    """By message and element."""


def search_of(cases: Sequence[Case], vocabulary: Vocabulary, random: Random) -> Search | None:
    """Each message among the elements of all: its own, its service's others and its rivals'."""
    wanted: dict[str, set[str]] = {}
    others: list[str] = []
    for case in cases:
        services = case.exchange.schema.services
        acts = [a for a in case.acts if a.role == "user" and a.service == case.service]
        started = {a.value for a in acts if a.act == "inform_intent"}
        filled = {a.slot for a in acts if a.act in EDITS}
        service = services[case.service]
        elements = list(elements_of(service))
        intents = [e.text for e in elements if e.meta["kind"] == "intent"]
        slots = {e.meta["slot"]: e.text for e in elements if e.meta["kind"] == "slot"}
        own = [text for name, text in zip(service.intents, intents, strict=True) if name in started]
        if own := own or [slots[name] for name in slots if name in filled]:
            wanted.setdefault(case.exchange.user, set()).update(own)
            rest = [slots[name] for name in slots if name not in filled]
            others += random.sample(rest, min(len(rest), OTHER_SLOTS))
            for rival in case.exchange.knowledge if started else ():
                others += [e.text for e in elements_of(rival.service) if e.meta["kind"] == "intent"]
    if not wanted:
        return None
    texts = sorted(set(others).union(*wanted.values()))
    return Search(
        padded([(*vocabulary.ids(text)[:MAX_TOKENS], END) for text in [*wanted, *texts]]),
        torch.tensor([[text in own for text in texts] for own in wanted.values()]),
    )


def search_scores(model: T5ForConditionalGeneration, search: Search) -> tuple[Tensor, Tensor]:
    """The cosines of mean token vectors, by message and element, and which are wanted."""
    ids, wanted = (tensor.to(model.device) for tensor in search)
    hidden = model.encoder(ids, ids != PAD).last_hidden_state
    with torch.autocast(model.device.type, enabled=False):
        vectors = normalize((hidden.float() * (ids != PAD)[..., None]).sum(1))
        return vectors[: len(wanted)] @ vectors[len(wanted) :].T, wanted


def search_loss(model: T5ForConditionalGeneration, search: Search) -> Tensor:
    """The cross-entropy of each message's wanted elements among all, averaged over the messages."""
    scores, wanted = search_scores(model, search)
    return -(((SHARPNESS * scores).log_softmax(1) * wanted).sum(1) / wanted.sum(1)).mean()
