"""What the state asks of the assistant next."""

from kgdst_agent.dialogue.reducer import missing
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.dialogue.turn import NextAction
from kgdst_agent.schema import Schema, nest


def next_actions(schema: Schema, belief: Belief) -> list[NextAction]:
    """For the active task: a request for each missing slot, or else to confirm it or to call it."""
    task = belief.active
    if task is None or not task.is_open:
        return []
    intent = schema.services[task.service].intents[task.intent]
    known = belief.state.get(task.service, {})
    about = {"service": task.service, "intent": task.intent}
    if needed := missing(intent, known):
        return [NextAction(action="request", slot=slot, **about) for slot in needed]
    given = {n: known[n].value for n in intent.arguments if n in known and not known[n].dontcare}
    action = "call" if task.status == "ready" else "confirm"
    return [NextAction(action=action, arguments=nest(given), **about)]
