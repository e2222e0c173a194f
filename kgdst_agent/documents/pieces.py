"""The pieces of a document: short enough to quote, and long enough to stand alone."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

LONGEST = 700
"""In characters."""

_SENTENCE_END = re.compile(r"(?<=[.!?。！？])(?<!\b[A-Z]\.)(?<!\bSt\.)\s+(?![a-z])|\n")  # noqa: RUF001


@dataclass(frozen=True)
class Piece:
    """Some text, and where in a document it stands."""

    text: str
    subject: str = ""
    """What the page is about: its title. It is empty when only the file's name tells."""
    headings: tuple[str, ...] = ()
    """The headings beneath the title, outermost first, or the question that the text answers."""
    source: str = ""

    @property
    def full_text(self) -> str:
        """The text after its headings."""
        return " ".join([*(h if h.endswith("?") else f"{h}:" for h in self.headings), self.text])


def sentences(text: str) -> list[str]:
    """The sentences of a text. A line break ends one too."""
    return [part for part in map(str.strip, _SENTENCE_END.split(text)) if part]


def split(paragraphs: Iterable[str], subject: str, headings: tuple[str, ...]) -> Iterator[Piece]:
    """Make pieces of one section.

    Paragraphs under a heading share a topic and stay together while they fit. Without one, each
    stands alone, unless it leads into the next.
    """
    text = ""
    for part in (part for paragraph in paragraphs for part in _shortened(paragraph)):
        belongs = bool(headings) or text.endswith((":", "?")) or _is_caption(text)
        if text and not (belongs and len(text) + len(part) < LONGEST):
            yield Piece(text, subject, headings)
            text = ""
        text = f"{text}\n{part}" if text else part
    if text:
        yield Piece(text, subject, headings)


def _is_caption(text: str) -> bool:
    """Whether this is a heading that the format had no way to mark."""
    return len(text) < 50 and text[-1:].isalnum() and ":" not in text


def _shortened(paragraph: str) -> Iterator[str]:
    """A paragraph in parts that fit, cut between lines or sentences wherever it has them."""
    rest = paragraph.strip()
    if len(rest) <= LONGEST:
        yield from filter(None, [rest])
        return
    part = ""
    for line in rest.splitlines():
        gap = "\n"
        for sentence in sentences(line):
            for unit in textwrap.wrap(sentence, LONGEST):
                if part and len(part) + len(unit) >= LONGEST:
                    yield part
                    part = ""
                part, gap = (part + gap + unit if part else unit), " "
    yield part
