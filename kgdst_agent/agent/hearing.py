"""Read a user's message: by code where it can mean only one thing, else with the tracker."""

from kgdst_agent.agent import guessing, items, vetting
from kgdst_agent.agent.intents import IntentDetector, exactly_named
from kgdst_agent.agent.phrases import LONGEST, Phrases, has, is_question, plain, without
from kgdst_agent.agent.situation import Goal, Situation
from kgdst_agent.dialogue.acts import EDITS, Act
from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.prompts.wording import member_label, words

REJECTIONS_KEPT = 4

_DROP = ("no", "without", "remove", "drop", "delete", "clear", "leave out", "take out")
_WITH = {"with": True, "add": True, "i want": True, "yes to": True, "no": False, "without": False}


def hear(situation: Situation, phrases: Phrases, intents: IntentDetector) -> None:
    """Bring the state up to date with the message, and fill in what the policy needs to know."""
    asked, results = situation.asked, situation.conversation.results
    reads_back = asked is not None and asked.kind == "confirm"
    situation.gist = phrases.gist(
        situation.text, words(asked.intent) if asked and reads_back else ""
    )
    text, is_bare = situation.text, False
    if results and not situation.gist:
        is_choosing = situation.was_asked("pick")
        situation.item, text, is_bare = items.pointed_at(results, text, phrases, is_choosing)
        situation.gist = "more" if is_bare and situation.item is None else None
    acts = [] if is_bare else _plain_acts(situation, phrases)
    if acts is None:
        _track(situation, text, intents)
    else:
        _reduce(situation, acts, Turn(turn=situation.before.turn + 1))
    _note_rejection(situation)


def _track(situation: Situation, text: str, intents: IntentDetector) -> None:
    conversation, tracker, now = situation.conversation, situation.tracker, situation.now
    read = tracker.step(
        situation.before, conversation.said, text, assistant_acts=conversation.acts, now=now
    )
    heard = [act for act in read.acts if act.role == "user"]
    acts = vetting.vetted(situation, heard)
    if did := {act.act for act in acts} & {"affirm", "negate", "select"}:
        situation.answer = "negate" not in did
        rest = [act for act in acts if act.act not in did]
        acts = _answering(situation, situation.answer, rest) + rest
    is_lost = not any(act.act in (*EDITS, "inform_intent", "cancel") for act in acts)
    if is_lost and situation.item is None:
        start = intents(situation.text, tracker.schema)
        is_news = start and (not situation.active or start != situation.active.act("inform_intent"))
        if found := [start] if start and is_news else guessing.overlooked(situation):
            acts = found + [act for act in acts if act.act != "undefined"]
    if acts == heard:
        conversation.turn = read
    else:
        _reduce(situation, acts, read)


def _reduce(situation: Situation, acts: list[Act], reading: Turn) -> None:
    """Make the turn that `acts` lead to, keeping the account of how it was read."""
    said = situation.conversation.acts
    # What was read back is in the state already, and resolving its words again could only harm.
    news = [act for act in said if act.act != "confirm"]
    after = situation.tracker.apply(situation.before, [*news, *acts], situation.now)
    kept = {
        name: getattr(reading, name)
        for name in ("turn", "documents", "unreadable", "usage", "trace")
    }
    out_of_scope = any(act.act == "undefined" for act in acts)
    situation.conversation.turn = after.model_copy(
        update={**kept, "acts": [*said, *acts], "out_of_scope": out_of_scope}
    )


def _plain_acts(situation: Situation, phrases: Phrases) -> list[Act] | None:
    """The acts of a message that needs no model, or `None`."""
    asked, slot, gist = situation.asked, situation.asked_slot, situation.gist
    said = without(phrases.filler, plain(situation.text))
    if asked and slot:
        members = [member for member in slot.members if plain(member_label(slot, member)) == said]
        if len(members) == 1:
            situation.gist = None
            return [situation.goal(asked).act("inform", slot.name, members[0])]
    if gist == "retry" and asked and situation.was_asked("confirm"):
        last = situation.conversation.last_call(asked.service, asked.intent)
        gist = "yes" if last and last.status != "done" else gist
    if gist in ("yes", "no"):
        situation.answer = gist == "yes"
        situation.approved = situation.answer and situation.was_asked("confirm")
        return _answering(situation, situation.answer, [])
    if gist in ("cancel", "never_mind", "restart"):
        return _dropping(situation)
    if gist:
        return []
    if start := exactly_named(said, situation.tracker.schema):
        return [start]
    if asked and situation.was_asked("confirm", "change") and not is_question(situation.text):
        return _naming(situation, situation.goal(asked), said) if len(said) <= LONGEST else None
    return None


def _answering(situation: Situation, is_yes: bool, rest: list[Act]) -> list[Act]:
    """What a yes or a no does, which depends on the question."""
    asked, slot = situation.asked, situation.asked_slot
    if asked is None or not asked.service:
        return []
    goal = situation.goal(asked)
    edits = [act for act in rest if act.act in EDITS]
    if asked.kind == "confirm":
        return (
            [goal.act("affirm")] if situation.approved else [] if is_yes else [goal.act("negate")]
        )
    if asked.slot and any(act.slot == asked.slot for act in edits):
        return []
    if asked.kind == "check" and asked.slot in goal.values:
        value = goal.values[asked.slot]
        return [goal.act("inform", asked.slot, value) if is_yes else goal.act("clear", asked.slot)]
    if asked.kind == "resume" and not edits:
        # Only a bare no drops a task: the model's "no" may be part of something else.
        return (
            [goal.act("inform_intent")]
            if is_yes
            else [goal.act("cancel")]
            if situation.gist
            else []
        )
    if asked.kind == "slot" and slot and slot.kind == "boolean" and not edits:
        return [goal.act("inform", slot.name, is_yes)]
    return []


def _dropping(situation: Situation) -> list[Act]:
    """Cancel the task, unless "never mind" only takes back a change to it."""
    asked, slot = situation.asked, situation.asked_slot
    goal = situation.goal(asked) if asked and asked.service else situation.active
    if goal is None:
        situation.conversation.results = None
        return []
    is_a_change = situation.was_asked("change") or (
        slot is not None and slot.name not in goal.missing
    )
    if situation.gist == "never_mind" and is_a_change:
        return []
    return [
        goal.act("cancel"),
        *([goal.act("inform_intent")] if situation.gist == "restart" else []),
    ]


def _naming(situation: Situation, goal: Goal, said: str) -> list[Act] | None:
    """Read "the date", "no parking" or "remove the note" after a read-back with those labels."""
    for name in goal.intent.arguments:
        if not has(words(name), said):
            continue
        slot = goal.service.slots[name]
        rest = without("the|my", f" {said} ".replace(f" {plain(words(name))} ", " "))
        if rest == "no" and "," in situation.text:  # "No, the date" says which one is wrong.
            rest = ""
        if slot.kind == "boolean" and rest in _WITH:
            return [goal.act("inform", name, _WITH[rest])]
        if rest in _DROP:
            return [goal.act("clear", name)]
        if without("no", rest) in ("", "change", "fix", "wrong", "is wrong"):
            situation.wanted = name
            return [goal.act("clear", name)] if slot.is_list else []
    return None


def _note_rejection(situation: Situation) -> None:
    asked, conversation = situation.asked, situation.conversation
    is_refused = situation.was_asked("check") and situation.answer is False
    name = situation.wanted or (asked.slot if asked and is_refused else None)
    if asked and name and (held := situation.before.state.get(asked.service, {}).get(name)):
        conversation.rejected = [*conversation.rejected, held.text][-REJECTIONS_KEPT:]
    elif situation.before.active and not situation.before.active.is_open:
        conversation.rejected = []
