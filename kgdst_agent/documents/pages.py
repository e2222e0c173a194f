"""Pages, and which of them are about things.

Some pages are each about one of several *things*, such as hotels or products. They answer the same
questions differently, so the right answer depends on the thing under discussion. The other pages
are *general*.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import numpy as np

from kgdst_agent.documents.names import is_proper, key, without
from kgdst_agent.documents.pieces import Piece
from kgdst_agent.knowledge.encoder import Encoder, Vectors

ALIKE = 0.7
"""The similarity of two pages' mean vectors from which they are both about things."""
NEAR = 0.1
"""How much less alike than their nearest pages two things of one kind may be."""


@dataclass(eq=False)
class Page:
    """The pieces of one file that have one subject."""

    name: str
    source: str
    pieces: dict[int, Piece] = field(default_factory=dict)
    """By their position among all the pieces."""
    mean: Vectors | None = None
    """For a thing, the direction of its pieces' vectors."""
    nearest: float = 0.0
    """For a thing, its similarity to the page most like it."""

    @property
    def is_thing(self) -> bool:
        return self.mean is not None

    @property
    def text(self) -> str:
        return "\n".join(piece.full_text for piece in self.pieces.values())

    def is_rival_of(self, other: "Page") -> bool:
        """Whether both are things of one kind, so that talk of one replaces talk of the other."""
        if self.mean is None or other.mean is None:
            return False
        return bool(self.mean @ other.mean >= min(self.nearest, other.nearest) - NEAR)


def to_pages(pieces: Sequence[Piece], encoder: Encoder) -> list[Page]:
    pages: dict[tuple[str, str], Page] = {}
    for row, piece in enumerate(pieces):
        page = Page(piece.subject or file_title(piece.source), piece.source)
        pages.setdefault((piece.source, piece.subject), page).pieces[row] = piece
    # With a pets.md in each hotel's folder, it is the folders that name things.
    files = Counter(file_title(source).lower() for source in {source for source, _ in pages})
    own = (page for page in pages.values() if files[page.name.lower()] < 2)
    _mark_things([page for page in own if is_proper(page.name, page.text)], encoder)
    return list(pages.values())


def file_title(source: str) -> str:
    return " ".join(PurePosixPath(source).stem.replace("_", " ").replace("-", " ").split())


def _mark_things(named: Sequence[Page], encoder: Encoder) -> None:
    """A page with a proper name is about a thing if another has its headings or says the like."""
    if len(named) < 2:
        return
    texts = [[*map(without(p.name), (each.full_text for each in p.pieces.values()))] for p in named]
    vectors = encoder.embed([text for some in texts for text in some])
    means = np.add.reduceat(vectors, np.cumsum([0, *map(len, texts[:-1])]))
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    headings = [{key(h) for each in page.pieces.values() for h in each.headings} for page in named]
    uses = Counter(heading for some in headings for heading in some)
    for page, mean, own in zip(named, means, headings, strict=True):
        shared = sum(uses[heading] > 1 for heading in own)
        nearest = float(np.partition(means @ mean, -2)[-2])
        if shared * 2 > len(own) or nearest >= ALIKE:
            page.mean, page.nearest = mean, nearest
