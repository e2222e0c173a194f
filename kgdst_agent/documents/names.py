"""Finding the names of pages in what people type or say: shortened, misspelt or run together."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from rapidfuzz import process
from rapidfuzz.distance import OSA

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*|&")  # noqa: RUF001
_QUALIFIER = re.compile(r" [-–—|] |[,:(]| at | by ")  # noqa: RUF001
_LINKS = frozenset({"a", "an", "and", "at", "by", "de", "in", "of", "on", "the"})

LONGEST = 8
"""In words. A longer title is a sentence, which nobody uses as a name."""
MOST_SLIPS = 3


def words(text: str) -> list[str]:
    """The words of a text, without case, accents or apostrophes."""
    return [_fold(word) for word in _WORD.findall(text)]


def _fold(word: str) -> str:
    if word.isascii() and word.isalnum():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "and" if word == "&" else "".join(filter(str.isalnum, letters))


def key(name: str) -> str:
    """A name in the form in which names are compared."""
    return "".join(_bare(name))


def _bare(name: str) -> list[str]:
    parts = words(name)
    return parts[1:] if parts[:1] == ["the"] and parts[1:] else parts


def is_proper(name: str, text: str) -> bool:
    """Whether a title is written like the name of something, and `text` does not say otherwise."""
    if not 0 < len(words(name)) <= LONGEST:
        return False
    written = [word for word in _WORD.findall(name) if _fold(word) not in _LINKS]
    if name != name.lower() and sum(word.islower() for word in written) * 2 >= len(written):
        return False
    uses = _pattern(name).findall(text)
    return sum(use.islower() for use in uses) * 2 <= len(uses)


def without(name: str) -> Callable[[str], str]:
    """A function that takes a name out of a text."""
    pattern = _pattern(name)
    return lambda text: pattern.sub("it", text)


def _pattern(name: str) -> re.Pattern[str]:
    parts = (r"(?:and|&)" if word == "and" else "['’]?".join(word) for word in _bare(name))  # noqa: RUF001
    return re.compile(r"\b(?:the )?" + r"\W{0,3}".join(parts) + r"\b", re.IGNORECASE)


@dataclass(frozen=True)
class Naming:
    """A stretch of a text, and the pages that it may name."""

    start: int
    end: int
    pages: frozenset[int]
    is_whole: bool


@dataclass
class _Form:
    """One way of writing a name."""

    is_whole: bool
    slips: int
    """The letters that may be wrong."""
    is_weak: bool
    """A short word that may be meant in its own sense, as in "worth it" for Worth House."""
    pages: set[int] = field(default_factory=set)


class Names:
    """Recognises the pages that a text names.

    `names` holds the names of each page. `ordinary` words cannot stand for a longer name, as
    "Lensfield" can for "The Lensfield Hotel". Nor can words that many of the names share.
    """

    def __init__(self, names: Sequence[Collection[str]], ordinary: Collection[str]) -> None:
        uses = Counter(word for page in names for word in {w for n in page for w in words(n)})
        common = {*_LINKS, *ordinary, *(word for word, count in uses.items() if count > 2)}
        usable = [(page, n) for page, some in enumerate(names) for n in some if words(n)]
        usable = [(page, name) for page, name in usable if len(words(name)) <= LONGEST]
        whole = [(page, _bare(name), True) for page, name in usable]
        short = [(page, f, False) for page, name in usable for f in _short_forms(name, common)]
        self._forms: dict[str, _Form] = {}
        for page, parts, is_whole in whole + short:
            text, own = "".join(parts), sum(len(word) for word in parts if word not in common)
            is_weak = not is_whole and len(parts) == 1 and own < 7
            slips = min(own // 6 + (own > 3 and len(text) > 12), MOST_SLIPS) * (not is_weak)
            form = self._forms.setdefault(text, _Form(is_whole, slips, is_weak))
            if form.is_whole == is_whole:
                form.pages.add(page)
        # Slips in the first letter are rare, and leaving them out saves most of the comparisons.
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for text, form in self._forms.items():
            if form.slips:
                self._by_initial[text[0]].append(text)

    def find(self, text: str) -> list[Naming]:
        """The namings in a text, in order. Where two overlap, the fuller and closer one wins."""
        tokens = list(_WORD.finditer(text))
        folded = [_fold(token[0]) for token in tokens]
        matches = []
        for first, token in enumerate(tokens):
            is_marked = token[0][0].isupper() or folded[first - 1 : first] == ["the"]
            for last in range(first, min(first + LONGEST, len(tokens))):
                if match := self._match("".join(folded[first : last + 1])):
                    name, slips = match
                    if is_marked or not self._forms[name].is_weak:
                        matches.append((len(name) - 3 * slips, range(first, last + 1), name))
        taken: set[int] = set()
        namings = []
        for _, span, name in sorted(matches, key=lambda match: -match[0]):
            if taken.isdisjoint(span):
                taken.update(span)
                start, end, form = (
                    tokens[span[0]].start(),
                    tokens[span[-1]].end(),
                    self._forms[name],
                )
                namings.append(Naming(start, end, frozenset(form.pages), form.is_whole))
        return sorted(namings, key=lambda naming: naming.start)

    def _match(self, said: str) -> tuple[str, int] | None:
        """The form that some words spell, and with how many slips."""
        for name in (said, said.removesuffix("s")):
            if name in self._forms:
                return name, 0
        names = self._by_initial.get(said[:1], ())
        best = process.extractOne(said, names, scorer=OSA.distance, score_cutoff=MOST_SLIPS)
        return (best[0], int(best[1])) if best and best[1] <= self._forms[best[0]].slips else None


def _short_forms(name: str, common: Collection[str]) -> Iterator[list[str]]:
    """What is left of a name without its qualifier, its end, or a common first word."""
    parts = _bare(name)
    starts = (0, 1) if parts[0] in common else (0,)
    forms = [parts[start:end] for start in starts for end in range(start + 1, len(parts) + 1)]
    head = _bare(_QUALIFIER.split(name)[0])
    if len(head) > 1:
        yield head
    for form in forms:
        is_distinct = len(form) > 2 or not all(word in common for word in form)
        if is_distinct and form[-1] not in _LINKS and len("".join(form)) > 3:
            yield form
