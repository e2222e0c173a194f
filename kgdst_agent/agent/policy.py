"""What to do next. It follows from the schema: what each intent requires, and what it changes."""

from dataclasses import dataclass, replace

from kgdst_agent.agent import moves, remarks, results
from kgdst_agent.agent.conversation import Question
from kgdst_agent.agent.moves import Decision, Move
from kgdst_agent.agent.reply import Call
from kgdst_agent.agent.situation import Goal, Situation
from kgdst_agent.errors import InvalidValueError


@dataclass(frozen=True)
class Policy:
    """The default policy. Subclass it to change a decision."""

    min_confidence: float = 0.5
    """A value that the model is less sure of is checked with the user before it is used."""
    patience: int = 3
    """After this many turns in a row that get nowhere, the user is offered a way out."""

    def decide(self, situation: Situation) -> Decision:
        """Reply to what was heard."""
        if situation.gist == "person" or (
            situation.was_asked("hand_off") and situation.gist == "yes"
        ):
            if situation.can_hand_off:
                return Decision([], "The user wants a person.", hand_off=True)
            return self.next_step(situation).after([Move("no_person")])
        if offer := results.alternatives(situation):
            situation.conversation.strikes = 0
            return offer
        said = [
            *remarks.cancellations(situation),
            *results.follow(situation),
            *remarks.side_answer(situation),
        ]
        decision = self.next_step(situation)
        if decision.call:
            return decision.after(said)
        is_stalled = not said and remarks.has_stalled(situation, decision)
        said += remarks.lead_in(situation, decision, is_stalled)
        decision = (
            decision
            if decision.moves or said
            else replace(decision, moves=[remarks.menu(situation)])
        )
        is_stuck = is_stalled or bool(situation.turn.problems)
        return self._counted(situation, decision.after(said), is_stuck)

    def report(self, situation: Situation, call: Call) -> Decision:
        """Tell the user how a call went, and go on from there."""
        goal, reason = situation.active, f"{call.name} ended as {call.status}."
        if not call.service:
            note = call.result if isinstance(call.result, str) else ""
            told = (
                Move("handed_off", {"note": note}) if call.status == "done" else Move("no_person")
            )
            return self._counted(situation, Decision([told], reason), is_stuck=False)
        if call.status == "done":
            found = moves.facts(call.result) if isinstance(call.result, dict) else None
            found = found or ("" if call.result in (None, True, {}) else moves.spoken(call.result))
            if call.read_only and call.result is not None:
                told = moves.about_call("found", call, result=found or moves.spoken(call.result))
            else:
                told = moves.about_call("done", call, result=found)
            decision = results.present(situation, call, told)
            # What follows is never a read-back, so a yes that arrives twice approves nothing more.
            if not decision.question:
                decision = replace(_idle(situation).after(decision.moves), reason=decision.reason)
            return self._counted(situation, decision, is_stuck=False)
        told = moves.about_call(call.status, call, reason=call.refusal)
        if goal is None or (goal.intent.name, goal.arguments) != (call.name, call.arguments):
            decision = Decision([], reason)
        elif call.is_in_doubt:
            decision = Decision([Move("doubt")], reason, goal.question("doubt"))
        else:
            decision = Decision([moves.read_back("retry", goal)], reason, goal.question("confirm"))
        return self._counted(situation, decision.after([told]), is_stuck=True)

    def next_step(self, situation: Situation) -> Decision:
        """Take the active task one step nearer to its call."""
        goal = situation.active
        if goal is None:
            return results.offer_again(situation) or _idle(situation)
        if remarks.cancellations(situation) and not situation.did("inform_intent"):
            return _idle(situation)
        refused = [p.slot for p in situation.turn.problems if p.service == goal.service.name]
        for name in (*refused, situation.wanted):
            if name and name in goal.intent.arguments:
                return _ask(goal, name, f"{name} needs a new value.")
        for name in goal.values:
            if (confidence := goal.known[name].confidence) < self.min_confidence:
                reason = f"The model is only {confidence:.0%} sure of {name}."
                return Decision([moves.check(goal, name)], reason, goal.question("check", name))
        if needed := goal.missing:
            # A slot waits for those that it depends on, as they would make its value stale.
            free = (n for n in needed if not set(goal.service.slots[n].depends_on) & set(needed))
            return _ask(goal, next(free, needed[0]), f"Still missing: {', '.join(needed)}.")
        try:
            goal.validated()
        except InvalidValueError as error:
            said = [Move("conflict", {"reason": str(error)}), Move("what_to_change")]
            return Decision(said, "The values do not fit together.", goal.question("change"))
        return _finish(situation, goal)

    def _counted(self, situation: Situation, decision: Decision, is_stuck: bool) -> Decision:
        conversation = situation.conversation
        conversation.strikes = conversation.strikes + 1 if is_stuck else 0
        if conversation.strikes == 0 or conversation.strikes % self.patience:
            return decision
        reason = f"{decision.reason} {conversation.strikes} turns in a row got nowhere."
        if not situation.can_hand_off:
            way_out = [Move("way_out")] if situation.active else []
            return replace(decision, moves=[*decision.moves, *way_out], reason=reason)
        # The open question gives way, so that a yes has one meaning. Its slot can still be filled.
        question = decision.question or Question(kind="hand_off")
        question = question.model_copy(update={"kind": "hand_off", "arguments": None})
        acts = [act for move in decision.moves for act in move.acts if act.act == "request"]
        return Decision(
            [*decision.unasked().moves, Move("offer_person", acts=acts)], reason, question
        )


def _ask(goal: Goal, name: str, reason: str) -> Decision:
    return Decision(
        [moves.ask(goal, goal.service.slots[name])], reason, goal.question("slot", name)
    )


def _finish(situation: Situation, goal: Goal) -> Decision:
    """Call a complete task, or get the yes that its call needs."""
    last = situation.conversation.last_call(goal.service.name, goal.intent.name)
    is_repeat = last is not None and last.status != "done" and last.arguments == goal.arguments
    confirm = goal.question("confirm")
    is_read_back = situation.asked == confirm
    if situation.approved and is_read_back:
        return Decision([], "The user said yes to exactly these arguments.", call=goal)
    if goal.intent.read_only and (not is_repeat or situation.did("inform_intent")):
        return Decision([], "Nothing is missing, and the call changes nothing.", call=goal)
    if is_read_back and situation.answer is False:
        return Decision([Move("what_to_change")], "The user said no.", goal.question("change"))
    if last and last.is_in_doubt and is_repeat and not is_read_back and situation.gist != "retry":
        said = [moves.about_call("unknown", last), Move("doubt")]
        return Decision(said, "The last call may have gone through.", goal.question("doubt"))
    said = [moves.read_back("confirm", goal)]
    if last and not last.read_only and last.status != "failed":
        said.insert(0, Move("maybe_twice" if last.is_in_doubt else "second_time"))
    return Decision(said, "The call needs a yes to its arguments.", confirm)


def _idle(situation: Situation) -> Decision:
    """With no task in hand, offer to go back to one that was interrupted."""
    if paused := [task for task in situation.turn.tasks if task.is_open]:
        goal = situation.goal(paused[-1])
        offer = goal.act("offer_intent", role="assistant")
        move = replace(moves.about_task("resume", goal), acts=[offer])
        return Decision([move], f"{goal.intent.name} is still open.", goal.question("resume"))
    return Decision([], "No task is open.")
