"""Hold the model's reading against what the agent knows: the question that it has just asked."""

from kgdst_agent.agent.phrases import has, is_question, plain, without
from kgdst_agent.agent.situation import Goal, Situation
from kgdst_agent.dialogue.acts import EDITS, Act
from kgdst_agent.prompts.wording import label, words
from kgdst_agent.schema import Slot
from kgdst_agent.values import candidates

_PADDING = "the|a|an|its|it is|thats|please|thanks|ok|um|at|on|from|to|for"


def vetted(situation: Situation, acts: list[Act]) -> list[Act]:
    """Give a bare answer to the slot that was asked for, and to no other slot or task."""
    asked, slot = situation.asked, situation.asked_slot
    if asked is None or slot is None:
        return acts
    goal, whole = situation.goal(asked), _core(situation.text)
    acts = [
        act if act.service else act.model_copy(update={"service": asked.service}) for act in acts
    ]
    bare = [a for a in acts if a.act in ("inform", "add") and _core(label(a.value)) == whole]
    own = [act for act in bare if (act.service, act.slot) == (asked.service, slot.name)]
    if not own:
        # "Tomorrow" is a date even when the time was asked for, and a complaint may start a task.
        strays = [act for act in bare if _could_answer(situation, act, slot)]
        if not strays:
            return acts
        own = [goal.act("inform", slot.name, strays[0].value, confidence=strays[0].confidence)]
    return own


def overlooked(situation: Situation) -> list[Act]:
    """An answer to the open question that the model missed. Unless it is plain, it gets checked."""
    if not situation.asked or not situation.asked.service or is_question(situation.text):
        return []
    goal, text = situation.goal(situation.asked), situation.text
    slot = situation.asked_slot or _named_slot(situation, goal)
    if slot is None:
        return []
    if slot.kind == "text" and not slot.pattern and not slot.catalogue:
        # Any words at all would do, so they are offered only when the user has had to repeat them.
        is_repeated = situation.conversation.strikes > 0 and not situation.wanted
        found = [text.strip()] if is_repeated and situation.answer is None else []
    else:
        found = candidates(slot, text, situation.now)
    if not found or (len(found) > 1 and not slot.is_list):
        return []
    situation.wanted = None
    is_plain = slot.kind != "text" or bool(slot.pattern)
    confidence = 1.0 if is_plain and len(_core(text).split()) == 1 else 0.0
    verb = "add" if slot.is_list else "inform"
    return [goal.act(verb, slot.name, value, confidence=confidence) for value in found]


def _named_slot(situation: Situation, goal: Goal) -> Slot | None:
    """The slot that a correction of a read-back names."""
    if not situation.was_asked("confirm", "change") or situation.answer:
        return None
    named = [name for name in goal.intent.arguments if has(words(name), situation.text)]
    situation.wanted = max(named, key=len, default=None)
    slot = goal.service.slots.get(situation.wanted or "")
    return None if slot is None or slot.is_list else slot


def _could_answer(situation: Situation, act: Act, asked: Slot) -> bool:
    service = situation.tracker.schema.services.get(act.service or "")
    other = service.slots.get(act.slot or "") if service and act.act in EDITS else None
    if other is None or other.choices or asked.kind == "boolean":
        return False
    if {other.kind, asked.kind} <= {"integer", "number"} or other.kind == asked.kind:
        return True
    is_same_task = situation.asked is not None and act.service == situation.asked.service
    return other.kind == "text" and not other.pattern and is_same_task


def _core(text: str) -> str:
    return without(_PADDING, plain(text)) or plain(text)
