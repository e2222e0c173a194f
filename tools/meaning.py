"""Whether a conversation implies an enum member or a flag, which people seldom say by name."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import regex

from kgdst_agent.knowledge.encoder import Vectors, default_encoder
from kgdst_agent.prompts.wording import label, words
from kgdst_agent.schema import Slot
from kgdst_agent.tools import cues
from kgdst_agent.tools.transcript import Statement, exchanges
from kgdst_agent.values import candidates

CLOSE, CLOSE_IF_ASKED, ON_TOPIC = 0.45, 0.2, 0.42
"""The similarities from which words mean a member, do so in an answer, and are about a slot."""
RECENT, WORDS_READ, MEMBERS_COMPARED = 12, 80, 60
"""Bounds on the exchanges, the words of each and the members that are embedded for one value."""


def implies_member(slot: Slot, member: Any, statements: Sequence[Statement]) -> bool:
    """Whether some words of the user's are close to this member, and closer than to any other."""
    members = list(dict.fromkeys([member, *slot.members]))[:MEMBERS_COMPARED]
    for question, reply in _recent(statements):
        phrases = _phrases(reply.text)
        if not phrases or (not slot.is_list and candidates(slot, reply.text, reply.at)):
            continue
        if any(_abbreviates(str(member), phrase) for phrase in phrases):
            return True
        said = _embed(phrases)
        scores = np.stack([(said @ _embed(_names(slot, m)).T).max(axis=1) for m in members])
        if slot.is_list:
            best = scores[0, scores.argmax(axis=0) == 0].max(initial=0)
        else:
            best = scores[0].max() if scores.max(axis=1).argmax() == 0 else 0
        is_asked = not cues.is_evasive(reply.text) and (
            len(candidates(slot, question, reply.at)) > 1
            or _is_about("", slot, _last_question(question))
        )
        if best >= (CLOSE_IF_ASKED if is_asked and not slot.is_list else CLOSE):
            return True
    return False


def implies_flag(
    tool: str, slot: Slot, value: bool, statements: Sequence[Statement], *, is_disputed: bool
) -> bool:
    """Whether the flag's subject came up, and what was said of it does not point the other way.

    A disputed value takes a plain yes or no, in the user's last words on the subject.
    """
    # Of a flag such as `no_contact`, a negative sentence may mean either value.
    is_inverted = cues.is_negative(words(slot.name))
    for question, reply in _recent(statements):
        about = [clause for clause in cues.clauses(reply.text) if _is_about(tool, slot, clause)]
        said = {None if is_inverted else not cues.is_negative(clause) for clause in about}
        if _is_about(tool, slot, _last_question(question)) and not cues.is_evasive(reply.text):
            answer = cues.answer(reply.text)
            said |= set() if said and answer is None else {answer}
        if value in said or (None in said and not is_disputed):
            return True
        if said and is_disputed:
            break
    field = regex.escape(slot.name.rpartition(".")[2])
    stated = regex.compile(rf"\b{field}\W{{1,4}}{value}\b", regex.IGNORECASE)
    results = (statement for statement in statements if statement.role == "data")
    return any(stated.search(data.text) and not stated.search(data.echo) for data in results)


def _recent(statements: Sequence[Statement]) -> list[tuple[str, Statement]]:
    return list(exchanges(statements))[-RECENT:][::-1]


def _names(slot: Slot, member: Any) -> list[str]:
    """A member in words, and the part of the slot's description that explains it."""
    name = slot.names.get(member, member)
    gloss = regex.search(rf"\b{regex.escape(str(member))}\b:? ([^,;.]+)", slot.description)
    return [words(label(name)), *([gloss[1]] if gloss else [])]


def _abbreviates(member: str, phrase: str) -> bool:
    """Whether a member is short for some words: `PLAT`, `UNLTD`, or `RO` for "read only"."""
    if not (member.isalpha() and member.isupper()):
        return False
    short = member.lower()
    if " " in phrase:
        return short == "".join(word[0] for word in _content(phrase))
    has_no_vowel = not regex.search("[aeiou]", short[1:])
    form = "[a-z]{0,3}".join(short) if has_no_vowel else short
    return len(short) > (2 if has_no_vowel else 3) and bool(regex.match(form, phrase))


def _last_question(text: str) -> str:
    questions = regex.findall(r"[^.!?]*\?", text[-1000:])
    return str(questions[-1]) if questions else ""


def _is_about(tool: str, slot: Slot, text: str) -> bool:
    """Whether a text has a word of the slot's name, or words close to the name or description."""
    # The words of the tool's name come up whichever slot is meant.
    own = set(_stems(words(slot.name))) - set(_stems(words(tool)))
    if own & set(_stems(text)):
        return True
    phrases, topic = _phrases(text), filter(None, [words(slot.name), slot.description])
    return bool(phrases and (_embed([*phrases, text]) @ _embed([*topic]).T).max() >= ON_TOPIC)


def _words(text: str) -> list[str]:
    return list(regex.findall(r"\w+", cues.plain(text))[:WORDS_READ])


def _content(text: str) -> list[str]:
    return [word for word in _words(text) if word not in cues.FILLERS]


def _phrases(text: str) -> list[str]:
    """A text's telling words, alone and with a neighbour."""
    pairs = [pair for pair in pairwise(_words(text)) if not cues.FILLERS.issuperset(pair)]
    return [*_content(text), *map(" ".join, pairs)]


def _stems(text: str) -> Iterator[str]:
    return (word.removesuffix("s")[:5] for word in _content(text))


def _embed(texts: Sequence[str]) -> Vectors:
    return np.stack([_vector(text) for text in texts])


@lru_cache(maxsize=8192)
def _vector(text: str) -> Vectors:
    vector: Vectors = default_encoder().embed([text[:1000]])[0]
    return vector
