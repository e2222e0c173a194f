"""The policy for results: offer them, follow the user among them, and feed them to a later task."""

from typing import Any

from kgdst_agent.agent import items, moves
from kgdst_agent.agent.conversation import Question, Results
from kgdst_agent.agent.moves import Decision, Move
from kgdst_agent.agent.phrases import is_question
from kgdst_agent.agent.reply import Call
from kgdst_agent.agent.situation import Goal, Situation
from kgdst_agent.dialogue.reducer import same
from kgdst_agent.dialogue.state import Task

PAGE = 3


def present(situation: Situation, call: Call, told: Move) -> Decision:
    """Keep what a call returned, and offer it if it is a list. `told` says any other result."""
    rows = items.to_items(call.result) if call.read_only else None
    source = call.model_copy(update={"result": None})
    conversation, reason = situation.conversation, f"{call.name} returned."
    if rows:
        conversation.results = Results(call=source, items=rows)
        return _offer(situation, list(range(len(rows))), reason)
    if rows is not None:
        conversation.results = None
        return Decision([moves.about_call("nothing_found", call)], reason)
    if isinstance(call.result, dict) and call.result:
        conversation.results = Results(call=source, items=[call.result], focus=0)
    elif not call.read_only:
        conversation.results = None
    return Decision([told], reason)


def alternatives(situation: Situation) -> Decision | None:
    """Answer "anything cheaper?" or "what else?" from the results at hand."""
    results, text = situation.conversation.results, situation.text
    if not results or not results.shown or situation.item is not None:
        return None
    if situation.has_new_values:
        return None  # New wishes make a new search.
    is_refused = situation.answer is False and situation.was_asked("pick")
    is_wanted = is_refused or situation.gist == "more" or situation.did("request_alts")
    compared = items.measure(results, text)
    # "Cheaper" is always about the results, but "I'll decide later" is not.
    if compared and (is_wanted or compared[2] == "cheaper"):
        return _compare(situation, results, *compared)
    if not is_wanted:
        return None
    if unseen := [index for index in range(len(results.items)) if index not in results.seen]:
        return _offer(situation, unseen, "The user wants other results.")
    return Decision([Move("no_more")], "Every result has been offered.", Question(kind="pick"))


def follow(situation: Situation) -> list[Move]:
    """Take the item that the user chose, and pass what is known of it to the task that needs it."""
    results, index = situation.conversation.results, situation.item
    if results is None:
        return []
    if situation.did("cancel"):
        results.focus = results.picked = None
    if index is None and situation.answer and situation.was_asked("pick"):
        index = results.focus
    goal = situation.active
    if index is not None:
        results.focus = situation.item = index
        # "A taxi to the Blue Inn" and "is the Blue Inn quiet?" name it without choosing it.
        is_elsewhere = goal and situation.has_moved and not _held(results, index, goal)
        if not is_elsewhere and not is_question(situation.text):
            return [_pick(situation, results, index)]
    if goal and situation.is_new(goal):
        _feed(situation, results, goal)  # As after "book it".
    return []


def tell(situation: Situation) -> list[Move]:
    """Answer a question from the fields of the item under discussion, or of those on offer."""
    results = situation.conversation.results
    if results is None:
        return []
    told = []
    for index in results.shown if results.focus is None else [results.focus]:
        item = results.items[index]
        names = {*items.asked_about(item, situation.text), *situation.requested}
        if known := moves.facts({name: item[name] for name in item if name in names}):
            told.append(Move("fact", {"item": items.title(item), "facts": known}))
    return told


def offer_again(situation: Situation) -> Decision | None:
    """Go back to a choice that a side question interrupted."""
    results = situation.conversation.results
    if results is None or results.picked is not None or not situation.was_asked("pick"):
        return None
    if (
        situation.gist == "bye"
        or not results.shown
        or not _taker(situation, results, results.shown[0])
    ):
        return None
    shown = results.shown if results.focus is None else [results.focus]
    move = Move("choose", {"options": [items.title(results.items[index]) for index in shown]})
    return Decision([move], "A result is still to be chosen.", Question(kind="pick"))


def _pick(situation: Situation, results: Results, index: int) -> Move:
    results.picked, item = index, results.items[index]
    if taker := _taker(situation, results, index):
        cleared = [taker.act("clear", name) for name in _held(results, index, taker)]
        situation.apply([taker.act("inform_intent"), *cleared])
        _feed(situation, results, situation.active or taker)
    return Move(
        "picked", {"item": items.title(item), "facts": _facts(item), "goes_on": bool(taker)}
    )


def _compare(situation: Situation, results: Results, name: str, sign: int, word: str) -> Decision:
    sizes = {
        i: size for i, item in enumerate(results.items) if (size := items.size(item.get(name)))
    }
    ranked = sorted(sizes, key=sizes.__getitem__, reverse=sign > 0)
    current = results.shown if results.focus is None else [results.focus]
    bar = next((index for index in ranked if index in current), None)
    reason = f"The user wants a result that is {word}."
    if bar is None:
        return Decision([Move("no_more")], reason, Question(kind="pick"))
    if word.split()[0].endswith("st"):
        return _offer(situation, ranked[:1], reason)
    better = [index for index in ranked[: ranked.index(bar)] if sizes[index] != sizes[bar]]
    if better:
        # The cheapest comes first, but the next train comes before the last one.
        return _offer(situation, better[::-1] if word in ("earlier", "later") else better, reason)
    return _offer(situation, [bar], reason).after([Move("none_better", {"wish": word})])


def _offer(situation: Situation, indexes: list[int], reason: str) -> Decision:
    results = situation.conversation.results
    assert results
    results.shown, results.picked = indexes[:PAGE], None
    results.seen = sorted({*results.seen, *results.shown})
    results.focus = indexes[0] if len(indexes) == 1 else None
    shown = [results.items[index] for index in results.shown]
    taker = _taker(situation, results, indexes[0])
    acts = [
        taker.act("offer", name, moves.spoken(value), role="assistant")
        for index in results.shown
        if taker
        for name, value in _held(results, index, taker).items()
    ]
    fields = {
        "items": [{"title": items.title(item), "facts": _facts(item)} for item in shown],
        "more": len(set(indexes) - set(results.shown)),
        "choice": taker is not None,
    }
    return Decision([Move("offer", fields, acts)], reason, Question(kind="pick"))


def _facts(item: items.Item) -> str:
    return moves.facts({name: item[name] for name in item if name != items.title_field(item)})


def _held(results: Results, index: int, goal: Goal) -> dict[str, Any]:
    """The required arguments of a task that an item holds."""
    if (goal.service.name, goal.intent.name) == (results.call.service, results.call.name):
        return {}
    held = {n: items.filling(results, index, goal.service.slots[n]) for n in goal.intent.required}
    return {name: value for name, value in held.items() if value is not None}


def _taker(situation: Situation, results: Results, index: int) -> Goal | None:
    """The task that choosing an item leads to: an open one that needs it, or the only one."""

    def takers(tasks: list[Task]) -> list[Goal]:
        goals = map(situation.goal, tasks)
        # A field that only echoes the search, such as the city, says nothing of the item.
        return [g for g in goals if _held(results, index, g).keys() - results.call.arguments.keys()]

    if waiting := takers([task for task in situation.turn.tasks if task.is_open]):
        return waiting[-1]
    services = situation.tracker.schema.services.values()
    found = takers([Task(service=s.name, intent=name) for s in services for name in s.intents])
    found = [goal for goal in found if goal.service.name == results.call.service] or found
    found = [goal for goal in found if not goal.intent.read_only] or found
    most = max((len(_held(results, index, goal)) for goal in found), default=0)
    found = [goal for goal in found if len(_held(results, index, goal)) == most]
    return found[0] if len(found) == 1 else None


def _feed(situation: Situation, results: Results, goal: Goal) -> None:
    """Fill a task's empty slots from the item under discussion, and from the search for it."""
    values = {} if results.focus is None else _held(results, results.focus, goal)
    if any(name in goal.values and not same(goal.values[name], values[name]) for name in values):
        return  # The user has something else in mind.
    if not results.shown:
        # Nobody chose this result, so a balance of 500 must not become a transfer of 500.
        values = {name: value for name, value in values.items() if items.is_identifier(name)}
    elif values:
        searched = results.call.arguments
        values = {
            name: searched[name] for name in goal.intent.arguments if name in searched
        } | values
    news = (name for name in values if name not in goal.known)
    situation.apply(goal.act("inform", name, values[name]) for name in news)
