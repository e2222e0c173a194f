"""Turn a decision into the reply that the user reads, and the plain one that the tracker reads."""

from dataclasses import dataclass, replace

from kgdst_agent.agent.answers import Answer, Answers
from kgdst_agent.agent.conversation import Conversation
from kgdst_agent.agent.moves import Decision, Move
from kgdst_agent.agent.replies import Replies, joined


@dataclass(frozen=True)
class Voice:
    """The two reply modules, and the plain templates."""

    plain: Replies
    replies: Replies
    answers: Answers

    def settle(self, decision: Decision) -> Decision:
        """Look up the answers now, so that nothing that can fail is left for after a call."""
        moves = [self._looked_up(m) if m.name == "look_up" else m for m in decision.moves]
        return replace(decision, moves=moves)

    def say(self, decision: Decision, conversation: Conversation) -> Answer:
        """Word a decision, and note in the conversation what was said and asked."""
        moves = self.settle(decision).moves
        moves = [move for place, move in enumerate(moves) if move not in moves[:place]]
        answers = [
            move.fields["answer"] if move.name == "answer" else Answer(self.replies(move))
            for move in moves
        ]
        # A small model copies from whatever it is shown, so it is shown only the question.
        asking = [move for move in moves if move.acts] or [m for m in moves if m.name != "answer"][
            -1:
        ]
        unhinted = (replace(move, fields={**move.fields, "hint": ""}) for move in asking)
        conversation.said = joined([self.plain(move) for move in unhinted])
        conversation.acts = [act for move in asking for act in move.acts]
        conversation.question = decision.question
        sources = [source for answer in answers for source in answer.sources]
        return Answer(joined([answer.text for answer in answers]), sources)

    def _looked_up(self, move: Move) -> Move:
        answer = self.answers(*(move.fields[name] for name in ("question", "about", "recent")))
        return Move("answer", {"answer": answer}) if answer else Move("no_answer")
