"""Pages, and which of them a conversation is about.

Some pages are each about one of several *things*, such as hotels or products. They answer the same
questions differently, so the right answer depends on the thing under discussion. The other pages
are *general*.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import numpy as np

from kgdst_agent.documents.names import Names, Naming, is_proper, key, without, words
from kgdst_agent.documents.pieces import Piece
from kgdst_agent.knowledge.encoder import Encoder, Vectors

ALIKE = 0.7
"""The similarity of two pages' mean vectors from which they are about things of one kind."""
NEAR = 0.1
"""How much less alike than their nearest pages two things of one kind may be."""
WEIGHTS = (1.0, 0.8, 0.65)
"""Of the page named last, of the one before it, and of any earlier one."""
ELSEWHERE = 0.8
"""The weight of a page that nobody named."""
RECENT = 20
"""The messages to look back through."""


@dataclass
class Page:
    """The pieces of one file that have one subject."""

    name: str
    rows: list[int] = field(default_factory=list)
    """The pieces' positions."""
    mean: Vectors | None = None
    """For a thing, the direction of its pieces' vectors."""
    nearest: float = 0.0
    """For a thing, its similarity to the page most like it."""

    @property
    def is_thing(self) -> bool:
        return self.mean is not None


@dataclass(frozen=True)
class Focus:
    """What a conversation is about."""

    question: str
    """Without the names of things, which say where to look and not what for."""
    weights: Mapping[int, float]
    """How likely each piece under discussion is to be meant, by position."""
    has_thing: bool


class Pages:
    """The pages that some pieces make up."""

    def __init__(self, pieces: Sequence[Piece], encoder: Encoder) -> None:
        self._pieces = pieces
        grouped: dict[tuple[str, str], Page] = {}
        self._labelled: dict[str, list[int]] = defaultdict(list)
        for row, piece in enumerate(pieces):
            page = Page(piece.subject or _stem(piece.source))
            grouped.setdefault((piece.source, piece.subject), page).rows.append(row)
            for label in (*PurePosixPath(piece.source).parent.parts, *piece.headings):
                self._labelled[key(label)].append(row)
        self.all = list(grouped.values())
        self._find_things(encoder)

        pages_in = Counter(source for source, _ in grouped)
        names = [
            {page.name, _stem(source)} if pages_in[source] == 1 else {page.name}
            for (source, _), page in grouped.items()
        ]
        ordinary: set[str] = set()
        for page in self.all:
            lower_case = " ".join(word for word in self._text(page).split() if word.islower())
            ordinary |= {*words(lower_case)} - {*words(page.name)}
        self._names = Names(names, ordinary)

    def focus(self, question: str, about: Sequence[str], recent: Sequence[str]) -> Focus:
        """What the question, the latest messages and the values under discussion point to."""
        held = [pages for value in about if (pages := self._named_by(value))]
        namings = [self._names.find(message) for message in (question, *recent[:RECENT])]
        weights = {row: 1.0 for value in about for row in self._labelled.get(key(value), ())}
        things: list[int] = []
        seen: set[int] = set()
        rank = 0
        for group in _latest_first(namings, held):
            new = [n for n in group - seen if not any(self._are_rivals(n, old) for old in things)]
            seen |= group
            for number in new:
                page = self.all[number]
                # Talk of a general topic does not push back the thing that the state holds.
                is_current = not things and any(number in pages for pages in held)
                steps = 0 if is_current else min(rank, len(WEIGHTS) - 1)
                if page.is_thing or not steps:
                    weights |= dict.fromkeys(page.rows, WEIGHTS[steps])
            things += (number for number in new if self.all[number].is_thing)
            rank += bool(new)
        for naming in namings[0][::-1]:
            if any(self.all[number].is_thing for number in naming.pages):
                question = f"{question[: naming.start]}it{question[naming.end :]}"
        return Focus(question, weights, has_thing=bool(things))

    def _named_by(self, value: str) -> frozenset[int]:
        """The pages that a value names as a whole."""
        namings = self._names.find(value)
        return frozenset().union(*(n.pages for n in namings if (n.end - n.start) * 2 > len(value)))

    def _are_rivals(self, one: int, other: int) -> bool:
        """Whether two pages are about things of one kind, so that the later replaces the earlier."""
        first, second = self.all[one], self.all[other]
        if first.mean is None or second.mean is None:
            return False
        return bool(first.mean @ second.mean >= min(first.nearest, second.nearest) - NEAR)

    def _text(self, page: Page) -> str:
        return "\n".join(full_text(self._pieces[row]) for row in page.rows)

    def _find_things(self, encoder: Encoder) -> None:
        """A thing has a proper name, and there is another page like its own."""
        named = [page for page in self.all if is_proper(page.name, self._text(page))]
        if len(named) < 2:
            return
        texts = [
            list(map(without(page.name), (full_text(self._pieces[row]) for row in page.rows)))
            for page in named
        ]
        vectors = encoder.embed([text for some in texts for text in some])
        starts = np.cumsum([0, *map(len, texts[:-1])])
        means = np.add.reduceat(vectors, starts)
        means /= np.linalg.norm(means, axis=1, keepdims=True)
        headings = [{key(h) for row in p.rows for h in self._pieces[row].headings} for p in named]
        uses = Counter(heading for some in headings for heading in some)
        for page, mean, own in zip(named, means, headings, strict=True):
            shared = sum(uses[heading] > 1 for heading in own)
            nearest = float(np.partition(means @ mean, -2)[-2])
            if shared * 2 > len(own) or nearest >= ALIKE:
                page.mean, page.nearest = mean, nearest


def _latest_first(
    namings: Sequence[Sequence[Naming]], held: Sequence[frozenset[int]]
) -> Iterator[frozenset[int]]:
    """The pages named by each message, and then by each value of the state."""
    clear = {page for some in namings for n in some if len(n.pages) == 1 for page in n.pages}
    for number, some in enumerate(namings):
        for is_whole in (True, False):
            # A name that several share, as a chain's branches do, means the one named elsewhere.
            pages = (n.pages & clear or n.pages for n in some if n.is_whole == is_whole)
            named = frozenset[int]().union(*pages)
            if number:  # Of several offers in one message, the state tells which was taken.
                yield from (named & pages for pages in held)
            yield named
    yield from held


def full_text(piece: Piece) -> str:
    """A piece's text after its headings."""
    return " ".join([*(h if h.endswith("?") else f"{h}:" for h in piece.headings), piece.text])


def _stem(source: str) -> str:
    return " ".join(PurePosixPath(source).stem.replace("_", " ").replace("-", " ").split())
