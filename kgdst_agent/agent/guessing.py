"""Look in a message for the value that was asked for, when the model found none."""

from kgdst_agent.agent.phrases import has, is_question, plain, without
from kgdst_agent.agent.situation import Goal, Situation
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.prompts.wording import words
from kgdst_agent.schema import Slot
from kgdst_agent.values import candidates

_PADDING = "the|a|an|its|it is|thats|please|thanks|ok|um|at|on|from|to|for"


def overlooked(situation: Situation) -> list[Act]:
    """An answer or a correction that the model missed. Unless it is plain, it gets checked."""
    if not situation.asked or not situation.asked.service or is_question(situation.text):
        return []
    goal, text = situation.goal(situation.asked), situation.text
    named = None if situation.answer else next(iter(named_slots(goal, text)), None)
    slot = named or situation.asked_slot
    if slot is None:
        return []
    if slot != situation.asked_slot:
        situation.wanted = slot.name
    if not is_free_text(slot):
        found = candidates(slot, text, situation.now)
    elif situation.conversation.strikes and not named and situation.answer is None:
        found = [text.strip()]  # Any words would do, so they are tried only at the second asking.
    else:
        found = []
    if not found or (situation.wanted if slot.is_list else len(found) > 1):
        return []
    situation.wanted = None
    confidence = 1.0 if not is_free_text(slot) and len(core(text).split()) == 1 else 0.0
    verb = "add" if slot.is_list else "inform"
    return [goal.act(verb, slot.name, value, confidence=confidence) for value in found]


def named_slots(goal: Goal, text: str) -> list[Slot]:
    """The slots that a message names. In "forget the hotel", that is the task: book hotel."""
    task = words(goal.intent.name)
    names = [n for n in goal.intent.arguments if has(words(n), text) and not has(words(n), task)]
    whole = [n for n in names if not any(has(words(n), words(m)) for m in names if m != n)]
    return [goal.service.slots[name] for name in whole]


def is_free_text(slot: Slot) -> bool:
    return slot.kind == "text" and not slot.pattern and not slot.catalogue


def core(text: str) -> str:
    """A short answer without the little words around it."""
    return without(_PADDING, plain(text)) or plain(text)
