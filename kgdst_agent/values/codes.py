"""Fit what was typed or spelled out to a slot's pattern: "ab twelve 34" to `AB-1234`."""

import re
from time import thread_time

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema.patterns import matches
from kgdst_agent.values.scanning import normalise, only

MAX_LENGTH = 80
MAX_WORDS = 12
BUDGET_SECONDS = 0.25

_BEAM = 8
_GAPS = ("", " ", "-", "/", ":", "_", "#", "(", ") ", ")")
_EDGES = " \t\n.,;:!?\"'\u201c\u201d\u2018\u2019"
_FILLER = re.compile(
    r"it|its|it's|is|was|my|the|our|that|that'?s|this|number|no|code|id|ref|reference|order"
    r"|please|pls|thanks|to|for|on|ok|yes|sorry|um|uh",
    re.IGNORECASE,
)
_ALPHABET = (
    "alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike "
    "november oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu "
    "zed zee"
)
_SPOKEN = {word: word[0] for word in _ALPHABET.split()} | {"oh": "0", "nought": "0", "plus": "+"}
_SPOKEN |= {"dash": "-", "hyphen": "-", "slash": "/", "dot": ".", "underscore": "_", "space": ""}


def read_code(text: str, pattern: str) -> str:
    if matches(pattern, text):
        return text
    fitter = _Fitter(pattern)
    for words in (text.split(), _spelled(text)) if len(text) <= 4 * MAX_LENGTH else ():
        if codes := fitter.whole(_trimmed(words)) or fitter.whole(words) or fitter.part(words):
            return only(codes, "code")
    raise InvalidValueError("It is not in the expected format.")


def find_codes(text: str, pattern: str) -> list[str]:
    fitter = _Fitter(pattern)
    return fitter.within(text.split()) or fitter.within(_spelled(text))


def _spelled(text: str) -> list[str]:
    words = re.sub(r"\b([a-z]) (?:as in|for|like) \1[a-z]+", r"\1", normalise(text))
    words = " ".join(_SPOKEN.get(word, word) for word in words.replace(",", " ").split())
    words = re.sub(
        r"\b(double|triple|treble) (\w)\b", lambda m: m[2] * (2 if m[1] == "double" else 3), words
    )
    words = re.sub(r"(?<=\d )o\b|\bo(?= \d)", "0", words)
    return re.sub(r" ?([-/._]) ?", r"\1", words).split()


def _trimmed(words: list[str]) -> list[str]:
    kept = [i for i, word in enumerate(words) if not _FILLER.fullmatch(word.strip(_EDGES))]
    return words[kept[0] : kept[-1] + 1] if kept else []


def _has_digit(words: list[str]) -> bool:
    return any(char.isdigit() for word in words for char in word)


class _Fitter:
    """Tries spellings against one pattern, for a bounded time."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.deadline = thread_time() + BUDGET_SECONDS

    def whole(self, words: list[str]) -> list[str]:
        """The codes that differ least from the words, in case and separators alone."""
        text = " ".join(words).strip(_EDGES)
        if not text or len(text) > MAX_LENGTH:
            return []
        cases = list(dict.fromkeys((text, text.upper(), text.lower(), text.title())))
        if exact := next((case for case in cases if self._fits(case)), None):
            return [exact]
        is_prose = sum(len(word) > 1 for word in words) > 1 and not _has_digit(words)
        return [] if is_prose else next(filter(None, map(self._respaced, cases)), [])

    def part(self, words: list[str]) -> list[str]:
        """The codes left when stray words are dropped. Digits are never stray."""
        places = [place for place, word in enumerate(words) if _has_digit([word])]
        if not places:
            return [w for word in words if (w := word.strip(_EDGES)).isupper() and self._fits(w)]
        first, last = places[0], places[-1] + 1
        for before, after in ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (0, 3)):
            if codes := self.whole(words[max(first - before, 0) : last + after]):
                return codes
        # Only so that two codes get a better reason than a bad format.
        return codes if len(set(codes := self.within(words))) > 1 else []

    def within(self, words: list[str]) -> list[str]:
        """Every code in a message."""
        codes: list[str] = []
        place = 0
        while place < len(words) and thread_time() < self.deadline:
            for end in range(place + 1, min(place + MAX_WORDS, len(words)) + 1):
                run = words[place:end]
                if (_has_digit(run[:4]) or run[-1].isupper()) and (found := self.whole(run)):
                    codes, place = codes + found, end - 1
                    break
            place += 1
        return codes

    def _respaced(self, text: str) -> list[str]:
        # One dot is a decimal point, and cannot be dropped.
        separators = r"[\s,()#/_:.-]" if text.count(".") > 1 else r"[\s,()#/_:-]"
        costs = {"": 0}
        for said, char in re.findall(rf"({separators}*)(.)", text):
            grown: dict[str, int] = {}
            for start, cost in costs.items():
                for gap in dict.fromkeys((said, *_GAPS)):
                    if self._fits(start + gap + char, so_far=True):
                        # Swapping a separator is a smaller change than adding one.
                        grown[start + gap + char] = cost + (gap != said) + (bool(gap) and not said)
            costs = dict(sorted(grown.items(), key=lambda pair: pair[1])[:_BEAM])
        done = {code: cost for code, cost in costs.items() if self._fits(code)}
        return [code for code, cost in done.items() if cost == min(done.values())]

    def _fits(self, text: str, *, so_far: bool = False) -> bool:
        return thread_time() < self.deadline and matches(
            self.pattern, text, whole=True, so_far=so_far
        )
