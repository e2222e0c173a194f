"""What the assistant says on the way to its next question."""

from kgdst_agent.agent import items, moves, results
from kgdst_agent.agent.moves import Decision, Move
from kgdst_agent.agent.phrases import is_question
from kgdst_agent.agent.situation import Goal, Situation
from kgdst_agent.prompts.wording import words

MENU_LENGTH = 8


def menu(situation: Situation) -> Move:
    services = situation.tracker.schema.services.values()
    names = list(dict.fromkeys(words(name) for service in services for name in service.intents))
    return Move("menu", {"tasks": names[:MENU_LENGTH], "more": len(names[MENU_LENGTH:])})


def cancellations(situation: Situation) -> list[Move]:
    """Name the tasks that this turn dropped, and any call of theirs that may have gone through."""
    said = []
    for task in situation.turn.tasks:
        goal = situation.goal(task)
        if task.status == "cancelled" and not situation.is_new(goal):
            last = situation.conversation.last_call(task.service, task.intent)
            said.append(moves.about_task("cancelled", goal))
            said += [moves.about_call("unknown", last)] if last and last.is_in_doubt else []
    return said


def side_answer(situation: Situation) -> list[Move]:
    """Answer a question from the results or the state, and failing that from the documents."""
    turn, conversation = situation.turn, situation.conversation
    is_flagged = situation.item is None and (turn.out_of_scope or situation.did("request"))
    if situation.gist or not (
        is_flagged or (not situation.has_moved and is_question(situation.text))
    ):
        return []
    if told := results.tell(situation):
        return told
    if (goal := situation.active) and (held := situation.requested & goal.values.keys()):
        return [_about_value("recall", goal, name) for name in sorted(held)]
    found = conversation.results
    about = [items.title(found.items[found.focus])] if found and found.focus is not None else []
    about += [mention.text for mention in reversed(turn.mentions)]
    fields = {"question": situation.text, "about": about, "recent": conversation.recent}
    return [Move("look_up", fields)]


def has_stalled(situation: Situation, decision: Decision) -> bool:
    """Whether the message changed nothing, so that the same question has to be put again."""
    asked, question = situation.asked, decision.question
    if situation.has_moved or situation.wanted:
        return False
    if situation.gist:
        return situation.gist in ("yes", "no") and asked == question and situation.was_asked("slot")
    if not situation.text or (not question and situation.did("thank_you", "goodbye")):
        return False
    if asked and question and asked.kind == "hand_off":
        return asked.slot == question.slot
    return asked == question or situation.was_asked("change")


def lead_in(situation: Situation, decision: Decision, is_stalled: bool) -> list[Move]:
    """What to say ahead of the next question, such as why it is the same one again."""
    goal, slot = situation.active, situation.asked_slot
    if situation.turn.problems:
        return _refusals(situation)
    if goal and slot and slot.name in goal.known and slot.name in goal.missing:
        return [Move("needed", {"slot": words(slot.name)})]
    if is_stalled and situation.was_asked("confirm"):
        return [Move("need_yes")]
    if is_stalled:
        fields = {"slot": words(slot.name), "kind": slot.kind} if slot else {"slot": "", "kind": ""}
        return [Move("unclear", fields), *([] if decision.moves else [menu(situation)])]
    if situation.gist in ("hello", "help"):
        greeting = [Move("hello")] if situation.gist == "hello" else []
        return greeting if decision.moves else [*greeting, menu(situation)]
    if goal and situation.is_new(goal) and not situation.was_asked("resume"):
        is_named = decision.question is not None and decision.question.kind == "confirm"
        return [] if is_named else [moves.about_task("started", goal)]
    return [] if decision.moves else _closing(situation)


def _refusals(situation: Situation) -> list[Move]:
    goal, said = situation.active, []
    for problem in situation.turn.problems:
        said.append(Move("invalid", {"slot": words(problem.slot), "reason": problem.reason}))
        if goal and problem.service == goal.service.name and problem.slot in goal.values:
            said.append(_about_value("kept", goal, problem.slot))
    return said


def _closing(situation: Situation) -> list[Move]:
    task, gist = situation.turn.active, situation.gist
    if task and task.status == "done" and gist in ("yes", "cancel", "never_mind", "retry"):
        last = situation.conversation.last_call(task.service, task.intent)
        if last and not last.read_only and not situation.did("cancel"):
            return [moves.about_call("already_done", last)]
    if gist == "bye" or situation.did("thank_you", "goodbye"):
        return [Move("bye")]
    is_declined = gist in ("no", "cancel", "never_mind") and not situation.did("cancel")
    return [Move("okay")] if is_declined else []


def _about_value(name: str, goal: Goal, slot: str) -> Move:
    return Move(name, {"slot": words(slot), "value": moves.spoken_value(goal, slot)})
