"""Hold the model's reading against what the agent knows: the question that it has just asked."""

import re

from kgdst_agent.agent.guessing import core, is_free_text, named_slots
from kgdst_agent.agent.phrases import has, is_question
from kgdst_agent.agent.situation import Goal, Situation
from kgdst_agent.dialogue.acts import EDITS, Act
from kgdst_agent.dialogue.reducer import same
from kgdst_agent.prompts.wording import label, words
from kgdst_agent.schema import Slot
from kgdst_agent.values import candidates

_AGAINST = ("not", "no", "than", "but", "except", "instead")


def vetted(situation: Situation, acts: list[Act]) -> list[Act]:
    """The model's acts, less those that the open question shows to be misreadings."""
    if situation.asked is None or not situation.asked.service:
        return acts
    goal, slot = situation.goal(situation.asked), situation.asked_slot
    here = {"service": goal.service.name}
    acts = [a if a.service or a.act == "undefined" else a.model_copy(update=here) for a in acts]
    if slot:
        acts = _bare_answer(situation, goal, slot, acts) or acts
    acts = [_as_typed(situation, goal, _as_listed(situation, goal, act)) for act in acts]
    return _on_task(situation, goal, _as_named(situation, goal, _stated(situation, goal, acts)))


def _bare_answer(situation: Situation, goal: Goal, slot: Slot, acts: list[Act]) -> list[Act]:
    """A message that is just one value fills the slot asked for, and no other slot or task."""
    whole = core(situation.text)
    bare = [act for act in acts if act.act in ("inform", "add") and core(label(act.value)) == whole]
    own = [act for act in bare if (act.service, act.slot) == (goal.service.name, slot.name)]
    strays = [act for act in bare if _could_answer(situation, goal, slot, act)]
    return own or [
        goal.act("inform", slot.name, a.value, confidence=a.confidence) for a in strays[:1]
    ]


def _could_answer(situation: Situation, goal: Goal, asked: Slot, act: Act) -> bool:
    """A day is no answer to "what time?", and a complaint may well start another task."""
    service = situation.tracker.schema.services.get(act.service or "")
    other = service.slots.get(act.slot or "") if service else None
    if other is None or other.choices or asked.kind == "boolean":
        return False
    if other.kind == asked.kind or {other.kind, asked.kind} == {"integer", "number"}:
        return not other.pattern or bool(asked.pattern)
    return is_free_text(other) and service is goal.service


def _as_listed(situation: Situation, goal: Goal, act: Act) -> Act:
    """A reply that names just one of the options asked about means that one."""
    slot = _slot_of(goal, act)
    if slot and slot == situation.asked_slot and slot.members and act.act == "inform":
        said = candidates(slot, situation.text, situation.now)
        if len(said) == 1 and not any(has(word, situation.text) for word in _AGAINST):
            return act.model_copy(update={"value": said[0]})
    return act


def _as_typed(situation: Situation, goal: Goal, act: Act) -> Act:
    """If the model cuts out the very words that are being corrected, offer all that was typed."""
    slot, text = _slot_of(goal, act), situation.text.strip()
    if slot is None or act.act != "inform" or not is_free_text(slot):
        return act
    labelled = re.search(
        rf"(?is)\b{re.escape(words(slot.name))}(?::| is| should be| to) (.+)", text
    )
    is_rejected = slot == situation.asked_slot and act.value in situation.conversation.rejected
    is_unchanged = labelled and same(act.value, goal.values.get(slot.name))
    whole = labelled[1] if labelled else text
    if (is_rejected or is_unchanged) and has(str(act.value), whole) and whole != act.value:
        return act.model_copy(update={"value": whole, "confidence": 0.0})
    return act


def _stated(situation: Situation, goal: Goal, acts: list[Act]) -> list[Act]:
    """Drop changes for which the message has no words, where it is plainly about something else."""
    text, named = situation.text, named_slots(goal, situation.text)
    edits = [(act, slot) for act in acts if (slot := _slot_of(goal, act))]

    def is_stated(act: Act, slot: Slot) -> bool:
        if slot.kind == "boolean" or act.value is None:
            return has(words(slot.name).split()[-1], text)
        return has(label(act.value), text) or act.value in candidates(slot, text, situation.now)

    stated = [(act, slot) for act, slot in edits if is_stated(act, slot)]
    is_aside = is_question(text)
    is_explained = is_aside or stated or named or any(act.act == "affirm" for act in acts)

    def is_invented(act: Act, slot: Slot) -> bool:
        # "Outside" may well mean the terrace, but "ham and olives" does not also mean onion.
        if slot.members and (is_aside or any(slot == other for _, other in stated)):
            return True
        is_open = slot.name not in goal.known or slot in (*named, situation.asked_slot)
        return not is_open and bool(is_explained or act.confidence < 0.5)

    invented = [edit[0] for edit in edits if edit not in stated and is_invented(*edit)]
    return [act for act in acts if act not in invented]


def _as_named(situation: Situation, goal: Goal, acts: list[Act]) -> list[Act]:
    """One value beside one label belongs to that label, not to another slot of the same kind."""
    named, edits = named_slots(goal, situation.text), [act for act in acts if act.act in EDITS]
    if len(named) != 1 or len(edits) != 1 or edits[0].act != "inform":
        return acts
    slot, other = named[0], _slot_of(goal, edits[0])
    if other in (None, situation.asked_slot) or slot.kind in ("text", "enum", "boolean"):
        return acts
    is_alike = other is not None and other.kind == slot.kind and not slot.is_list
    is_stated = bool(candidates(slot, situation.text, situation.now))
    moved = edits[0].model_copy(update={"slot": slot.name})
    return [moved if act is edits[0] else act for act in acts] if is_alike and is_stated else acts


def _on_task(situation: Situation, goal: Goal, acts: list[Act]) -> list[Act]:
    """A message about one of the task's slots neither drops the task nor leaves it empty-handed."""
    edited = {act.service for act in acts if act.act in EDITS}
    starts = [act for act in acts if act.act == "inform_intent"]
    is_named = bool(named_slots(goal, situation.text))
    idle = [a for a in starts if a.service not in {*edited, goal.service.name} and is_named]
    idle = [act for act in idle if not has(words(str(act.value)).split()[-1], situation.text)]
    goes_on = (is_named or goal.service.name in edited) and starts == idle
    return [act for act in acts if act not in idle and not (act.act == "cancel" and goes_on)]


def _slot_of(goal: Goal, act: Act) -> Slot | None:
    """The slot of the task that an act changes."""
    is_edit = act.act in EDITS and act.service == goal.service.name
    return goal.service.slots.get(act.slot or "") if is_edit else None
