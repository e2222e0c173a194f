"""Finding the passage that answers a question, on the page that the conversation is about."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain
from math import log
from pathlib import Path

from kgdst_agent.dialogue.turn import Passage
from kgdst_agent.documents.focus import RECENT, UNLIKELY, Subjects
from kgdst_agent.documents.folder import read_folder
from kgdst_agent.documents.memo import Memo
from kgdst_agent.documents.names import without, words
from kgdst_agent.documents.pages import Page, to_pages
from kgdst_agent.documents.pieces import Piece, sentences
from kgdst_agent.knowledge.encoder import Encoder, Vectors, default_encoder
from kgdst_agent.knowledge.index import Element, Index

GOOD = 0.35
"""The score below which a passage is not an answer."""
CONVINCING = 0.55
"""The score from which the page under discussion wins, however well another fits."""
WHOLE, PART, SHARED = 0.35, 0.65, 0.1
"""What a score takes from a piece's whole text, its best heading or sentence, and its words."""
CANDIDATES = 40
REMEMBERED = 64
"""The latest questions, whose vectors and candidates are kept."""

logger = logging.getLogger(__name__)


class Documents:
    """The documents in a folder, as they are when this is made.

    Those that cannot be read are logged as warnings and listed in `problems`. `chroma` is the URL
    of a Chroma server; without one the index is kept in the cache.
    """

    history = RECENT
    """How many earlier messages a search looks back through."""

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
        encoder = encoder or default_encoder()
        memo = Memo(encoder, self.folder)
        pages = to_pages(self._pieces, memo)
        self._subjects = Subjects(pages)

        self._texts: list[str] = []
        self._spans: dict[int, slice] = {}
        general: list[Element] = []
        things: list[Element] = []
        for page in pages:
            for row, texts in self._views(page).items():
                self._spans[row] = slice(len(self._texts), len(self._texts) + len(texts))
                self._texts += texts
                (things if page.is_thing else general).extend(
                    Element(t, {"row": row}) for t in texts
                )
        self._vectors = memo.embed(self._texts)
        memo.save()
        # Two indexes, because one with a filter takes many times longer to search.
        indexes = [
            Index(general, memo, chroma, family=f"general in {self.folder}"),
            Index(things, memo, chroma, family=f"things in {self.folder}"),
        ]
        # An agent ranks the passages for a question again, knowing more than its tracker did.
        self._look_up = lru_cache(REMEMBERED)(partial(_look_up, encoder, indexes))
        self._uses = Counter(word for row in self._spans for word in self._words(row))

    def search(
        self, question: str, about: Sequence[str] = (), count: int = 3, recent: Sequence[str] = ()
    ) -> list[Passage]:
        """The passages that answer `question`, best first. There are none if none is good.

        `about` holds the values under discussion and `recent` the messages before the question,
        both newest first. They tell which page "they" or "there" means.
        """
        focus = self._subjects.focus(question, about, recent)
        if not self._pieces or not words(focus.question):
            return []
        # "Riverside, please. Is parking free?" is best read in part, and "I have a dog. Is that
        # all right?" whole.
        asked = " ".join(s for s in sentences(focus.question) if s.endswith("?")) or focus.question
        texts = tuple(dict.fromkeys([asked, focus.question]))
        vectors, (general, things) = self._look_up(texts, max(CANDIDATES, 4 * count))
        weights = dict.fromkeys(general, focus.elsewhere)
        if not focus.has_thing:
            weights |= dict.fromkeys(things, UNLIKELY)
        weights |= focus.weights

        rarity = self._rarity(asked)
        scores = {row: self._score(row, vectors, rarity) for row in sorted(weights)}
        good = [row for row, score in scores.items() if score * focus.weights.get(row, 1) >= GOOD]
        sure = {row for row in good if weights[row] == 1 and scores[row] >= CONVINCING}
        good.sort(key=lambda row: (row not in sure, -scores[row] * weights[row]))
        return [_passage(self._pieces[row], scores[row]) for row in good[:count]]

    def _views(self, page: Page) -> dict[int, list[str]]:
        """The texts that find each piece: its whole text, then its heading and each sentence."""
        unnamed, views = without(page.name), {}
        for row, piece in page.pieces.items():
            texts = [piece.full_text, *piece.headings[-1:], *sentences(piece.text)]
            if page.is_thing:
                texts = [self._subjects.without_kinds(unnamed(text)) for text in texts]
            elif piece.subject:
                texts[0] = f"{piece.subject}: {texts[0]}"
            views[row] = texts
        return views

    def _score(self, row: int, vectors: Vectors, rarity: dict[str, float]) -> float:
        """Closeness in meaning, plus a little for the question's rare words, such as codes."""
        close = self._vectors[self._spans[row]] @ vectors.T
        shared = sum(rarity.get(word, 0) for word in sorted(self._words(row)))
        return float(max(WHOLE * close[0] + PART * close[1:].max(axis=0)) + SHARED * shared)

    def _rarity(self, question: str) -> dict[str, float]:
        """Each word's share of the question's inverse document frequency."""
        idf = {w: log(1 + len(self._pieces) / (1 + self._uses[w])) for w in _stems(question)}
        total = sum(idf.values())
        return {word: value / total for word, value in idf.items()}

    def _words(self, row: int) -> set[str]:
        return _stems(self._texts[self._spans[row].start])


def _look_up(
    encoder: Encoder, indexes: Sequence[Index], texts: Sequence[str], count: int
) -> tuple[Vectors, list[set[int]]]:
    """The vectors of some texts, and for each index the rows of the pieces nearest to them."""
    vectors = encoder.embed(texts)
    found = (chain(*index.search(vectors, count)) for index in indexes)
    return vectors, [{int(element.meta["row"]) for element, _ in hits} for hits in found]


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text)}


def _passage(piece: Piece, score: float) -> Passage:
    title = " > ".join(filter(None, [piece.subject, *piece.headings]))
    return Passage(source=piece.source, text=piece.text, title=title, score=round(score, 3))
