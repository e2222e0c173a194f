"""Replies from documents: quote the passage that answers a question, and cite it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kgdst_agent.agent.moves import Move
from kgdst_agent.agent.phrasing import Phraser
from kgdst_agent.agent.replies import Replies
from kgdst_agent.dialogue.turn import Passage

if TYPE_CHECKING:
    from kgdst_agent.documents import Documents


@dataclass(frozen=True)
class Answer:
    """The reply to a side question, and the passages that it rests on."""

    text: str
    sources: Sequence[Passage] = ()


Answers = Callable[[str, Sequence[str], Sequence[str]], Answer | None]
"""Given a question, the values under discussion and the latest messages, both newest first.

It returns `None` when it does not know.
"""


@dataclass(frozen=True)
class Quotations:
    """Answers with the best passage, word for word. An LLM may put a short answer above it."""

    documents: "Documents | None"
    replies: Replies
    phraser: Phraser | None = None

    def __call__(self, question: str, about: Sequence[str], recent: Sequence[str]) -> Answer | None:
        passages = self.documents.search(question, about, 1, recent) if self.documents else []
        if not passages:
            return None
        best = passages[0]
        gist = self.phraser.answer(question, best) if self.phraser else ""
        fields = {"answer": gist, "passage": best.text, "source": best.source, "title": best.title}
        return Answer(self.replies(Move("quote", fields)), [best])
