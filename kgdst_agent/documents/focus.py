"""Which pages a conversation is about, so that "do they allow dogs?" is asked of the right one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from kgdst_agent.documents.names import Names, Naming, key, words
from kgdst_agent.documents.pages import Page, file_title

EARLIER = 0.65
"""The weight of a page that was named before the latest one."""
GENERAL = 0.7
"""The weight of a general page that nobody named."""
UNLIKELY = 0.5
"""The weight of a page that may be about another thing than the one meant."""
RECENT = 20
"""The messages to look back through."""

_REFERENCE = re.compile(r"\b(?:the|this|that|your|our) (\w+)\b", re.IGNORECASE)

Group = frozenset[int]
"""Pages, by position."""


@dataclass(frozen=True)
class Focus:
    """What a conversation is about."""

    question: str
    """Without its mentions of things, which say where to look and not what for."""
    weights: Mapping[int, float]
    """How likely each piece under discussion is to be meant, by position."""
    elsewhere: float
    """The weight of the general pages that are not among them."""
    has_thing: bool


class Subjects:
    """All that a conversation can point to: pages by name, things by kind, sections by heading."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self._pages = pages
        pages_in = Counter(page.source for page in pages)
        named = [words(page.name) for page in pages if page.is_thing]
        endings = Counter(end for name in named for end in {name[-1], "".join(name[-2:])})
        names, ordinary = [], set[str]()
        self._sections: dict[str, list[int]] = defaultdict(list)
        self._kinds: dict[str, set[int]] = {word: set() for word, n in endings.items() if n > 1}
        for number, page in enumerate(pages):
            title, folders = file_title(page.source), PurePosixPath(page.source).parent.parts
            is_alone = pages_in[page.source] == 1
            names.append({page.name, title} if is_alone else {page.name})
            lower_case = " ".join(word for word in page.text.split() if word.islower())
            ordinary |= {*words(lower_case)} - {*words(page.name)}
            for row, piece in page.pieces.items():
                for label in filter(None, map(key, (*folders, *piece.headings))):
                    self._sections[label].append(row)
            # What holds a thing names its kind, as hotels/ and hotels.csv do.
            for holder in (*folders, *([] if is_alone else [title])) if page.is_thing else ():
                self._kinds.setdefault(key(holder).removesuffix("s"), set()).add(number)
        self._names = Names(names, ordinary)

    def without_kinds(self, text: str) -> str:
        """Drop "the hotel" and the like, which make unrelated sentences about hotels look alike."""
        return _REFERENCE.sub(lambda m: "it" if m[1].lower() in self._kinds else m[0], text)

    def focus(self, question: str, about: Sequence[str], recent: Sequence[str]) -> Focus:
        """What the question, the latest messages and the values under discussion point to."""
        held = [group for value in about if (group := self._named_by(value))]
        namings = [self._names.find(message) for message in (question, *recent[:RECENT])]
        groups = list(_latest_first(namings, held))
        if not namings[0]:
            said = (self._kinds.get(word.lower(), ()) for word in _REFERENCE.findall(question))
            kind = frozenset[int]().union(*said)
            groups = [*(group & kind for group in groups), *groups]

        weights: dict[int, float] = {}
        things: list[Page] = []
        in_state, met_state = frozenset[int]().union(*held), False
        for group in groups:
            new = {
                n: self._pages[n] for n in group if not any(map(self._pages[n].is_rival_of, things))
            }
            is_latest, is_open = not weights, not things and not met_state
            for number, page in new.items():
                # Talk of a general topic does not push back the page that the state holds.
                is_current = is_latest or (is_open and number in in_state)
                for row in page.pieces if is_current or page.is_thing else ():
                    weights.setdefault(row, 1.0 if is_current else EARLIER)
            things += (page for page in new.values() if page.is_thing)
            met_state |= bool(group & in_state)
        section = next((rows for value in about if (rows := self._sections.get(key(value)))), [])
        if section and not things:
            weights = dict.fromkeys(weights, UNLIKELY) | dict.fromkeys(section, 1.0)
        # If the state names a page or a section that is no known thing, any other may be its rival.
        elsewhere = UNLIKELY if (held or section) and not things else GENERAL

        for naming in namings[0][::-1]:
            if any(self._pages[number].is_thing for number in naming.pages):
                question = f"{question[: naming.start]}it{question[naming.end :]}"
        return Focus(self.without_kinds(question), weights, elsewhere, has_thing=bool(things))

    def _named_by(self, value: str) -> Group:
        """The pages that a value names as a whole."""
        namings = self._names.find(value)
        return frozenset().union(*(n.pages for n in namings if (n.end - n.start) * 2 > len(value)))


def _latest_first(namings: Sequence[Sequence[Naming]], held: Sequence[Group]) -> Iterator[Group]:
    """The pages named by the question, by each earlier message, and by each value of the state."""
    clear = {page for some in namings for n in some if len(n.pages) == 1 for page in n.pages}
    for number, some in enumerate(namings):
        for is_whole in (True, False):
            # A name that several share, as a chain's branches do, means the one named elsewhere.
            groups = (n.pages & clear or n.pages for n in some if n.is_whole == is_whole)
            named = frozenset[int]().union(*groups)
            if number:  # Of several offers in one message, the state tells which was taken.
                yield from (named & group for group in held)
            yield named
    yield from held
