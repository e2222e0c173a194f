"""A seeded user who wants one call made, and talks to the assistant as a person would.

It sees only the text of the replies. Its wording comes from each slot's type, name and members.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from kgdst_agent.agent.moves import spoken
from kgdst_agent.prompts.wording import member_label, words
from kgdst_agent.schema import Service, Slot

NOW = datetime(2027, 3, 10, 14, 0)

_PEOPLE = ["Maria Lopez", "Tom Becker", "Aisha Khan", "Wei Chen", "Olga Novak", "Sam Okoro"]
_TEXTS = {
    "address street": ["14 Mill Lane", "220 Harbor Road", "7 Elm Street", "58 Station Avenue"],
    "name person colleague": _PEOPLE,
    "merchant vendor shop": ["Corner Cafe", "Paper Depot", "Metro Garage", "Bluefin Books"],
    "wrong summary problem": ["my screen keeps flickering", "the printer is jammed", "VPN drops"],
    "note text message": ["cut it into squares", "well done please", "ring the bell twice"],
}
_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_OPENINGS = [
    "I want to {}",
    "I'd like to {}",
    "Hi, I need to {}",
    "can you help me {}",
    "{} please",
]
_STATING = ["the {0} is {1}", "{0} {1}", "{1} for the {0}", "{0} should be {1}"]
_ANSWERS = ["{1}", "{1}", "{1}", "{1} please", "it's {1}", "the {0} is {1}", "let's say {1}"]
_CHANGES = [
    "actually, make the {0} {1}",
    "sorry, the {0} should be {1}",
    "change the {0} to {1}",
    "no, the {0} is {1}",
]
_YESES = [
    *("yes", "Yes please.", "yep, go ahead", "That's right", "correct", "looks good, thanks"),
    *("sure", "ok", "yes, that's what I want", "perfect, let's get it sorted"),
]
_DIGRESSIONS = [
    "By the way, what are your opening hours?",
    "Is my data kept private?",
    "how long does this usually take?",
    "hang on, someone is at the door",
    "Who do I contact with a complaint?",
]
CHANGE_OF_MIND, DIGRESSION, VOLUNTEERED = 0.3, 0.12, 0.5
"""The chances of a first value that is wrong, of a digression, and of a value given unasked."""


def draw_goal(service: Service, rng: random.Random) -> dict[str, Any]:
    """Every required slot and up to two optional ones. Dates and times rise in schema order."""
    (intent,) = service.intents.values()
    extras = rng.sample(intent.optional, min(rng.randint(0, 2), len(intent.optional)))
    slots = [s for s in service.slots.values() if s.name in (*intent.required, *extras)]
    goal = {slot.name: draw_value(slot, rng) for slot in slots}
    for kind in ("date", "time"):
        names = [slot.name for slot in slots if slot.kind == kind]
        goal |= dict(zip(names, sorted(goal[name] for name in names), strict=True))
    return goal


def draw_value(slot: Slot, rng: random.Random) -> Any:
    if slot.is_list:
        return list(dict.fromkeys(_draw(slot, rng) for _ in range(rng.randint(1, 2))))
    return _draw(slot, rng)


def _draw(slot: Slot, rng: random.Random) -> Any:
    low = int(slot.limits.minimum or 1)
    if slot.choices:
        return rng.choice(slot.choices)
    if slot.pattern:
        digits = re.compile(r"(?:\[0-9\]|\\d)\{(\d+)\}")
        code = slot.pattern.strip("^$")
        return digits.sub(lambda run: "".join(rng.choices("0123456789", k=int(run[1]))), code)
    match slot.kind:
        case "integer":
            return rng.randint(low, min(low + 7, int(slot.limits.maximum or low + 7)))
        case "number":
            return low + rng.randint(4, 90) + rng.choice([0.0, 0.0, 0.5])
        case "date":
            return NOW.date() + timedelta(rng.randint(0, 40))
        case "time":
            return time(rng.randint(8, 21), rng.choice([0, 0, 15, 30]))
        case "email":
            return rng.choice(_PEOPLE).lower().replace(" ", ".") + "@example.com"
    about = f"{words(slot.name)} {slot.description.lower()}"
    pools = (pool for cues, pool in _TEXTS.items() if any(cue in about for cue in cues.split()))
    return rng.choice(next(pools, _PEOPLE))


@dataclass
class User:
    """Answers what is asked, checks every read-back, and says so when it is wrong."""

    service: Service
    goal: dict[str, Any]
    rng: random.Random

    def __post_init__(self) -> None:
        self.task = words(self.service.name)
        self.believes = dict(self.goal)
        """What the user wants just now. One value may differ until they change their mind."""
        self.told: set[str] = set()
        self.approved: str | None = None
        """The read-back to which the latest message said yes."""
        self.corrections = 0
        if self.rng.random() < CHANGE_OF_MIND:
            name = self.rng.choice(list(self.goal))
            self.believes[name] = draw_value(self.service.slots[name], self.rng)

    def open(self) -> str:
        names = [name for name in self.goal if self.rng.random() < VOLUNTEERED][:3]
        request = self.rng.choice(_OPENINGS).format(self.task)
        return ", ".join([request, *(self._say(_STATING, name) for name in names)])

    def reply(self, heard: str) -> str:
        self.approved, rng = None, self.rng
        if rng.random() < DIGRESSION:
            return rng.choice(_DIGRESSIONS)
        if match := re.search(r'Shall we go on with "(.+?)"', heard):
            return rng.choice(_YESES[:3]) if match[1] == self.task else "no"
        if match := re.search(r"Please confirm: (.+?)(?: with (.+))?\. Shall I go ahead", heard):
            return (
                self._check(match[0], match[2] or "", heard)
                if match[1] == self.task
                else self._leave()
            )
        started = re.search(r"Okay, ([a-z ]+)\.", heard)
        if started and started[1] != self.task:
            return self._leave()
        if match := re.search(r"Just to check, (.+?): (.+)\. Is that right", heard):
            return self._verify(match[1], match[2])
        if "What should I change" in heard:
            return "never mind"
        if match := re.search(
            r"(?:Which|How many|What is the|What are the) ([a-z ]+?)(?:[:?]| \()", heard
        ):
            return self._answer(match[1])
        if match := re.search(r"([A-Z][a-z ]*?)(?: \(.*\))?: yes or no", heard):
            return self._answer(match[1].lower())
        return f"I want to {self.task}"  # After a misunderstanding, people say it plainly.

    def _name(self, label: str) -> str | None:
        return next((name for name in self.service.slots if words(name) == label), None)

    def _leave(self) -> str:
        return self.rng.choice(["no, cancel that", "cancel", "no, forget it"])

    def _answer(self, label: str) -> str:
        name = self._name(label)
        if name is None:
            return self._leave()
        if name not in self.goal:
            return self.rng.choice(["never mind", "skip that"])
        if changed := [n for n in sorted(self.told) if self.believes[n] != self.goal[n]]:
            self.believes = dict(self.goal)
            return self._say(_CHANGES, changed[0])
        if self.service.slots[name].kind == "boolean":
            return "yes" if self.believes[name] else "no"
        answer = self._say(_ANSWERS, name)
        untold = [other for other in self.goal if other not in self.told]
        if untold and self.rng.random() < VOLUNTEERED / 2:
            answer += f", and {self._say(_STATING, self.rng.choice(untold))}"
        return answer

    def _verify(self, label: str, shown: str) -> str:
        name = self._name(label)
        if name is None:
            return self._leave()
        if name in self.goal and self._matches(name, shown):
            return self.rng.choice(_YESES[:5])
        return "no"

    def _check(self, read_back: str, details: str, heard: str) -> str:
        self.believes = dict(self.goal)
        pairs = re.findall(r'([a-z ]+): ("(?:[^"\\]|\\.)*"|[^;]*)(?:; |$)', details)
        shown = {str(self._name(label)): value for label, value in pairs}
        wrong = [n for n in self.goal if n not in shown or not self._matches(n, shown[n])]
        if extra := [name for name in shown if name not in self.goal]:
            return self.rng.choice(["remove the {}", "leave out the {}"]).format(words(extra[0]))
        if not wrong:
            self.approved = read_back
            return "yes" if "plain yes" in heard else self.rng.choice(_YESES)
        name, self.corrections = wrong[0], self.corrections + 1
        if "plain yes" in heard and self.rng.random() < 0.5:
            return f"the {words(name)} is wrong"
        slot = self.service.slots[name]
        if slot.is_list and name in shown:
            held, wanted = shown[name].split(", "), self._labels(name)
            if surplus := [item for item in held if item not in wanted]:
                return f"remove {surplus[0]} from the {words(name)}"
            return f"add {next(item for item in wanted if item not in held)} to the {words(name)}"
        return self._say(_CHANGES if name in shown else ["also, the {0} is {1}", *_STATING], name)

    def _labels(self, name: str) -> list[str]:
        slot, value = self.service.slots[name], self.goal[name]
        items = value if slot.is_list else [value]
        return [member_label(slot, item) if slot.choices else spoken(item) for item in items]

    def _matches(self, name: str, shown: str) -> bool:
        parts = shown.split(", ") if self.service.slots[name].is_list else [shown]
        return sorted(parts) == sorted(self._labels(name))

    def _say(self, forms: Sequence[str], name: str) -> str:
        self.told.add(name)
        slot, value = self.service.slots[name], self.believes[name]
        if slot.kind == "boolean":
            forms = ["with {0}", "yes to {0}", "I want {0}"] if value else ["no {0}", "without {0}"]
        items = value if slot.is_list else [value]
        return self.rng.choice(forms).format(
            words(name), " and ".join(self._word(slot, i) for i in items)
        )

    def _word(self, slot: Slot, value: Any) -> str:
        if slot.choices:
            return member_label(slot, value)
        forms = [spoken(value)]
        if isinstance(value, date):
            near = {0: ["today"], 1: ["tomorrow"]}.get((value - NOW.date()).days, [])
            forms = [
                f"{value:%B} {value.day}",
                f"{value.day} {value:%B}",
                value.isoformat(),
                *near * 4,
            ]
        elif isinstance(value, time):
            forms += [spoken(value).replace(":00", "").replace(" ", "")]
            forms += [f"{value:%H:%M}"] if value.hour > 12 else []
        elif slot.kind == "integer" and value < len(_NUMBERS):
            forms += [_NUMBERS[value]]
        return self.rng.choice(forms)
