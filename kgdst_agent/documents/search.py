"""Finding the passage that answers a question, on the page that the conversation is about."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from math import log
from pathlib import Path

import numpy as np

from kgdst_agent.dialogue.turn import Passage
from kgdst_agent.documents.folder import read_folder
from kgdst_agent.documents.memo import Memo
from kgdst_agent.documents.names import without, words
from kgdst_agent.documents.pages import ELSEWHERE, Pages, full_text
from kgdst_agent.documents.pieces import Piece, sentences
from kgdst_agent.knowledge.encoder import Encoder, Vectors, default_encoder
from kgdst_agent.knowledge.index import Element, Index

GOOD = 0.35
"""The score below which a passage is not an answer."""
CANDIDATES = 40
WHOLE, PART, SHARED = 0.35, 0.65, 0.1
"""What a score takes from the whole text, from its best heading or sentence, and from its words."""

logger = logging.getLogger(__name__)


class Documents:
    """The documents in a folder, as they are when this is made.

    Those that cannot be read are logged as warnings and listed in `problems`. `chroma` is the URL
    of a Chroma server; without one the index is kept in the cache.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        encoder: Encoder | None = None,
        chroma: str | None = None,
    ) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self._pieces, self.problems = read_folder(self.folder)
        for problem in self.problems:
            logger.warning("%s", "".join(c if c.isprintable() else repr(c)[1:-1] for c in problem))
        self._encoder = encoder or default_encoder()
        memo = Memo(self._encoder, self.folder)
        self._pages = Pages(self._pieces, memo)

        # A piece is found by its whole text, or by its heading or any one of its sentences.
        self._views: dict[int, slice] = {}
        elements: list[Element] = []
        for page in self._pages.all:
            unnamed = without(page.name)
            for row in page.rows:
                piece = self._pieces[row]
                texts = [full_text(piece), *piece.headings[-1:], *sentences(piece.text)]
                if page.is_thing:
                    texts = [unnamed(text) for text in texts]
                elif piece.subject:
                    texts[0] = f"{piece.subject}: {texts[0]}"
                self._views[row] = slice(len(elements), len(elements) + len(texts))
                elements += (Element(t, {"row": row, "thing": int(page.is_thing)}) for t in texts)
        self._vectors = memo.embed([element.text for element in elements])
        memo.save()
        self._index = Index(elements, memo, chroma, family=str(self.folder))
        self._uses = Counter(word for row in self._views for word in self._words(row))

    def search(
        self, question: str, about: Sequence[str] = (), count: int = 3, recent: Sequence[str] = ()
    ) -> list[Passage]:
        """The passages that answer `question`, best first. There are none if none is good.

        `about` holds the values under discussion and `recent` the messages before the question,
        both newest first. They tell which page "they" or "there" means.
        """
        focus = self._pages.focus(question, about, recent)
        if not self._pieces or not words(focus.question):
            return []
        # In "Riverside, please. Is parking free?" only the second sentence is the question.
        asked = " ".join(s for s in sentences(focus.question) if s.endswith("?")) or focus.question
        vector = self._encoder.embed(list(dict.fromkeys([asked, focus.question]))).mean(axis=0)
        vector /= np.linalg.norm(vector)
        where = {"thing": 0} if focus.has_thing else None
        hits = self._index.search(vector[None], max(CANDIDATES, 4 * count), where)[0]
        rows = sorted({*focus.weights, *(int(element.meta["row"]) for element, _ in hits)})
        rarity = self._rarity(asked)
        scores = {row: self._score(row, vector, rarity) for row in rows}
        good = [row for row in rows if scores[row] * focus.weights.get(row, 1) >= GOOD]
        good.sort(key=lambda row: -scores[row] * focus.weights.get(row, ELSEWHERE))
        return [_passage(self._pieces[row], scores[row]) for row in good[:count]]

    def _score(self, row: int, vector: Vectors, rarity: dict[str, float]) -> float:
        """Closeness in meaning, plus a little for the question's rare words, such as codes."""
        whole, *parts = (self._vectors[self._views[row]] @ vector).tolist()
        shared = sum(rarity.get(word, 0) for word in self._words(row))
        return float(WHOLE * whole + PART * max(parts) + SHARED * shared)

    def _rarity(self, question: str) -> dict[str, float]:
        """Each word's share of the question's inverse document frequency."""
        idf = {w: log(1 + len(self._pieces) / (1 + self._uses[w])) for w in _stems(question)}
        total = sum(idf.values())
        return {word: value / total for word, value in idf.items()}

    def _words(self, row: int) -> set[str]:
        return _stems(self._index.elements[self._views[row].start].text)


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text)}


def _passage(piece: Piece, score: float) -> Passage:
    title = " > ".join(filter(None, [piece.subject, *piece.headings]))
    return Passage(source=piece.source, text=piece.text, title=title, score=round(score, 3))
