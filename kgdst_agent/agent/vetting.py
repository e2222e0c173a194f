"""Hold the model's reading against what the agent knows: the question that it has just asked."""

from kgdst_agent.agent.phrases import has, is_question, plain, without
from kgdst_agent.agent.situation import Goal, Situation
from kgdst_agent.dialogue.acts import EDITS, Act
from kgdst_agent.dialogue.reducer import same
from kgdst_agent.prompts.wording import label, words
from kgdst_agent.schema import Slot
from kgdst_agent.values import candidates

_PADDING = "the|a|an|its|it is|thats|please|thanks|ok|um|at|on|from|to|for"


def vetted(situation: Situation, acts: list[Act]) -> list[Act]:
    """The model's acts, less those that the open question shows to be misreadings."""
    if situation.asked is None or not situation.asked.service:
        return acts
    goal, slot = situation.goal(situation.asked), situation.asked_slot
    here = {"service": goal.service.name}
    acts = [a if a.service or a.act == "undefined" else a.model_copy(update=here) for a in acts]
    if slot:
        acts = _bare_answer(situation, goal, slot, acts) or acts
        acts = [_as_typed(situation, slot, act) if act.slot == slot.name else act for act in acts]
    return _on_task(situation, goal, _stated(situation, goal, acts))


def overlooked(situation: Situation) -> list[Act]:
    """An answer or a correction that the model missed. Unless it is plain, it gets checked."""
    if not situation.asked or not situation.asked.service or is_question(situation.text):
        return []
    goal, text = situation.goal(situation.asked), situation.text
    named = None if situation.answer else _named_slot(goal, text)
    slot = named or situation.asked_slot
    if slot is None:
        return []
    if slot != situation.asked_slot:
        situation.wanted = slot.name
    if not _is_free_text(slot):
        found = candidates(slot, text, situation.now)
    elif situation.conversation.strikes and not named and situation.answer is None:
        found = [text.strip()]  # Any words would do, so they are tried only at the second asking.
    else:
        found = []
    if not found or (situation.wanted if slot.is_list else len(found) > 1):
        return []
    situation.wanted = None
    confidence = 1.0 if not _is_free_text(slot) and len(_core(text).split()) == 1 else 0.0
    verb = "add" if slot.is_list else "inform"
    return [goal.act(verb, slot.name, value, confidence=confidence) for value in found]


def _bare_answer(situation: Situation, goal: Goal, slot: Slot, acts: list[Act]) -> list[Act]:
    """A message that is just one value fills the slot asked for, and no other slot or task."""
    whole = _core(situation.text)
    bare = [
        act for act in acts if act.act in ("inform", "add") and _core(label(act.value)) == whole
    ]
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
    return _is_free_text(other) and service is goal.service


def _as_typed(situation: Situation, slot: Slot, act: Act) -> Act:
    """If the model cuts out the very words that the user has just rejected, offer all of them."""
    if (
        act.act == "inform"
        and _is_free_text(slot)
        and same(act.value, situation.conversation.rejected)
    ):
        return act.model_copy(update={"value": situation.text.strip(), "confidence": 0.0})
    return act


def _stated(situation: Situation, goal: Goal, acts: list[Act]) -> list[Act]:
    """A yes or a side question changes a value only with words of its own."""
    if not is_question(situation.text) and not any(act.act == "affirm" for act in acts):
        return acts

    def is_stated(act: Act) -> bool:
        if act.act not in EDITS or act.service != goal.service.name or act.slot not in goal.known:
            return True
        slot = goal.service.slots[act.slot]
        said = (
            words(slot.name).split()[-1]
            if slot.kind == "boolean" or act.value is None
            else act.value
        )
        return has(label(said), situation.text)

    return list(filter(is_stated, acts))


def _on_task(situation: Situation, goal: Goal, acts: list[Act]) -> list[Act]:
    """A message about one of the task's slots neither drops the task nor leaves it empty-handed."""
    edited = {act.service for act in acts if act.act in EDITS}
    starts = [act for act in acts if act.act == "inform_intent"]
    is_named = _named_slot(goal, situation.text) is not None
    idle = [a for a in starts if a.service not in {*edited, goal.service.name} and is_named]
    idle = [act for act in idle if not has(words(str(act.value)).split()[-1], situation.text)]
    goes_on = (is_named or goal.service.name in edited) and starts == idle
    return [act for act in acts if act not in idle and not (act.act == "cancel" and goes_on)]


def _named_slot(goal: Goal, text: str) -> Slot | None:
    """The slot that a message names. In "forget the hotel", that is the task: book hotel."""
    task = words(goal.intent.name)
    names = [n for n in goal.intent.arguments if has(words(n), text) and not has(words(n), task)]
    return goal.service.slots[max(names, key=len)] if names else None


def _is_free_text(slot: Slot) -> bool:
    return slot.kind == "text" and not slot.pattern and not slot.catalogue


def _core(text: str) -> str:
    return without(_PADDING, plain(text)) or plain(text)
