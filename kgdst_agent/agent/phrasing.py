"""Let an LLM phrase questions and answers. It never words a read-back, an outcome or a citation."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from kgdst_agent.agent.calls import log
from kgdst_agent.agent.moves import Move
from kgdst_agent.agent.phrases import has, plain
from kgdst_agent.agent.replies import Replies
from kgdst_agent.dialogue.turn import Passage
from kgdst_agent.errors import ModelError
from kgdst_agent.prompts.wording import template

LONGEST = 300

_CLAIM = re.compile(r"\w{3,}ed|done|sent|paid|made|set|went|complete|success\w*|source|.*\d.*")
"""Words that could state an outcome, a citation or a figure."""


@dataclass(frozen=True)
class Phraser:
    """Takes an LLM's wording only if it claims nothing that its material does not."""

    write: Callable[[str, str], str]
    replies: Replies

    def __call__(self, move: Move) -> str:
        draft = self.replies(move)
        if move.name != "ask":
            return draft
        text = self._write("question", f"Task: {move.fields['task']}\nQuestion: {draft}", draft)
        is_one_question = text.endswith("?") and not re.search(r"[.!?:]\s", text)
        topic = move.fields["slot"].split()[-1]
        keeps_all = all(has(part, text) for part in (topic, *move.fields["options"]))
        return text if is_one_question and keeps_all else draft

    def answer(self, question: str, passage: Passage) -> str:
        """A short answer from a passage, or nothing."""
        material = f"{passage.title}\n{passage.text}"
        return self._write("answer", f"Passage:\n{material}\n\nQuestion:\n{question}", material)

    def _write(self, job: str, prompt: str, material: str) -> str:
        try:
            text = self.write(template("replies_phrasing.jinja").render(job=job), prompt).strip()
        except ModelError:
            log.exception("The model could not phrase a reply")
            return ""
        new = set(plain(text).split()) - set(plain(material).split()) - {"need"}
        is_faithful = not any(map(_CLAIM.fullmatch, new)) and not re.search(
            r"[\n\[]|\w\.\w\w", text
        )
        return text if is_faithful and len(text) <= LONGEST else ""
