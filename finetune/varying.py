"""Multiply labelled dialogues by code, so that a model cannot get by on what it has memorised."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from random import Random

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.prompts.wording import label, words
from kgdst_agent.schema import Schema, Service, Slot

_ENDINGS = ("com", "com", "org", "net", "io", "co.uk", "edu", "de", "com.au", "in")
_CHOOSING = re.compile(r"\b(\w+er|\w+est|first|second|last|same|other|one)\b", re.IGNORECASE)


class Variations:
    """Changes values, schemas and typing. Names and strange functions come from `stock`.

    `asides` are remarks that no assistant covers.
    """

    def __init__(self, stock: Sequence[LabelledDialogue], asides: Sequence[str]) -> None:
        self._asides = asides
        self._services = [*{id(s): s for d in stock for s in d.schema.services.values()}.values()]
        self._names: dict[str, list[str]] = defaultdict(list)
        for dialogue in stock:
            for slot, text in _copied(dialogue):
                if _is_name(slot, text):
                    self._names[words(slot.name)].append(text)
        said = {word for names in self._names.values() for name in names for word in name.split()}
        self._words = sorted(word.lower() for word in said if word.isalpha() and len(word) > 3)

    def __call__(self, dialogue: LabelledDialogue, random: Random) -> LabelledDialogue:
        if random.random() < 0.6:
            dialogue = self._with_other_values(dialogue, random)
        dialogue = with_other_schema(dialogue, random)
        services = dict(dialogue.schema.services)
        if random.random() < 0.25:
            stranger = random.choice(self._services)
            services.setdefault(stranger.name, stranger)
        kept = {word for _, text in _copied(dialogue) for word in re.findall(r"\w+", text.lower())}
        messages = [
            self._retyped(message, kept, random) if message.role == "user" else message
            for message in dialogue.messages
        ]
        return LabelledDialogue(dialogue.id, Schema(services), messages)

    def _with_other_values(self, dialogue: LabelledDialogue, random: Random) -> LabelledDialogue:
        """Swap each value that the rest of the dialogue does not lean on."""
        said = "\n".join(message.content for message in dialogue.messages)
        copied = {text.lower(): (slot, text) for slot, text in _copied(dialogue)}
        members = " ".join(
            label(member)
            for service in dialogue.schema.services.values()
            for slot in service.slots.values()
            for member in slot.members
        )
        offered = {
            str(act.value)
            for before, after in zip(dialogue.messages, dialogue.messages[1:], strict=False)
            for act in before.acts or ()
            if act.act == "offer" and _CHOOSING.search(after.content)
        }
        swaps = {}
        for key, (slot, text) in copied.items():
            rest = " ".join([_finder([key]).sub(" ", said), members, *copied.keys() - {key}])
            parts = [key] if slot.kind == "email" else re.findall(r"\w+", text) or [key]
            is_free = key not in rest.lower() and not _finder(parts).search(rest)
            if is_free and text not in offered and random.random() < 0.8:
                swaps[key] = self._another(slot, text, random)
        if not swaps:
            return dialogue
        finder = _finder(swaps)

        def swapped(text: str) -> str:
            return finder.sub(lambda match: swaps.get(match[0].lower(), match[0]), text)

        def act_swapped(act: Act) -> Act:
            is_swapped = isinstance(act.value, str) and act.value.lower() in swaps and act.slot
            return act.model_copy(update={"value": swapped(act.value)}) if is_swapped else act

        return _rewritten(dialogue, dialogue.schema, act_swapped, swapped)

    def _another(self, slot: Slot, text: str, random: Random) -> str:
        if slot.kind == "email" and self._words:
            domain = f"{random.choice(self._words)}.{random.choice(_ENDINGS)}"
            return f"{text.partition('@')[0]}@{domain}" if "@" in text else text
        if _is_name(slot, text):
            return random.choice(self._names.get(words(slot.name)) or [text])
        if slot.kind in ("text", "integer", "number"):
            # 0 and 1 stay, because they shape a code or decide a plural.
            return re.sub("[2-9]", lambda _: random.choice("23456789"), text)
        return text

    def _retyped(self, message: Message, kept: set[str], random: Random) -> Message:
        text, acts = message.content, list(message.acts or ())
        if random.random() < 0.12:
            text = _with_typo(text, kept, random)
        if random.random() < 0.025 and self._asides:
            joint = " " if text[-1] in ".!?" else random.choice((". ", ", also ", ". btw ", " - "))
            text, acts = text + joint + random.choice(self._asides), [*acts, Act(act="undefined")]
        style = random.random()
        if style < 0.18:
            text = text.lower().rstrip(".!?")
        elif style < 0.26:
            text = text[:1].upper() + text[1:] + "." * text[-1].isalnum()
        return Message(role="user", content=text, acts=acts)


def with_other_schema(dialogue: LabelledDialogue, random: Random) -> LabelledDialogue:
    """The same dialogue, under the schema that another developer might have written."""
    said = " ".join(message.content for message in dialogue.messages).lower()
    style = random.choices(("as is", "cryptic", "bare"), (70, 12, 18))[0]
    slots: dict[tuple[str | None, str | None], Slot | None] = {}
    services = {}
    for name, service in dialogue.schema.services.items():
        new: dict[str, Slot] = {}
        for slot in service.slots.values():
            other = _other_slot(slot, style, said, random)
            if other.name in new or (other.name != slot.name and other.name in service.slots):
                other = slot
            # What the schema has no place for must not be forced into another slot.
            is_kept = random.random() > 0.02
            slots[name, slot.name] = other if is_kept else None
            new |= {slot.name: other} if is_kept else {}
        services[name] = _with_slots(
            service, new, is_bare=style == "bare" and random.random() < 0.3
        )

    def act_renamed(act: Act) -> Act | None:
        if act.slot is None:
            return act
        slot = slots.get((act.service, act.slot))
        if slot is None or (slot.members and act.value not in (None, *slot.members)):
            return None
        return act.model_copy(update={"slot": slot.name})

    return _rewritten(dialogue, Schema(services), act_renamed)


def _other_slot(slot: Slot, style: str, said: str, random: Random) -> Slot:
    name = words(slot.name)
    if style == "cryptic" and len(slot.description.split()) > 2 and random.random() < 0.6:
        short = re.sub(r"\B[aeiou]", "", name).replace(" ", "_")
        opaque = f"{random.choice(('p', 'arg', 'field_', 'val_'))}{random.randrange(1, 100)}"
        slot = replace(slot, name=short if random.random() < 0.7 else opaque)
    elif style == "bare" and all(re.search("[aeiouy]", w) for w in name.split()) and len(name) > 3:
        slot = replace(slot, description="")
    if not slot.choices and random.random() < 0.06:
        return replace(slot, kind="text", pattern=None)
    members = list(slot.members)
    if random.random() < 0.5:
        random.shuffle(members)
    # A user may name something that is not on the list, and must not be given the nearest member.
    named = [m for m in members if len(label(m)) > 3 and label(m).lower() in said]
    if named and len(members) > 2 and random.random() < 0.04:
        members.remove(named[0])
    return slot if slot.labels else replace(slot, members=tuple(members))


def _with_slots(service: Service, slots: dict[str, Slot], *, is_bare: bool) -> Service:
    """`slots` are by their old names."""

    def renamed(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(slots[name].name for name in names if name in slots)

    intents = {
        name: replace(
            intent,
            description="" if is_bare else intent.description,
            required=renamed(intent.required),
            optional=renamed(intent.optional),
        )
        for name, intent in service.intents.items()
    }
    return replace(service, slots={slot.name: slot for slot in slots.values()}, intents=intents)


def _rewritten(
    dialogue: LabelledDialogue,
    schema: Schema,
    act_of: Callable[[Act], Act | None],
    text_of: Callable[[str], str] = str,
) -> LabelledDialogue:
    messages = [
        Message(
            role=m.role, content=text_of(m.content), acts=[*filter(None, map(act_of, m.acts or ()))]
        )
        for m in dialogue.messages
    ]
    return LabelledDialogue(dialogue.id, schema, messages)


def _copied(dialogue: LabelledDialogue) -> Iterable[tuple[Slot, str]]:
    """The values that are words of the dialogue, with their slots."""
    for act in (act for message in dialogue.messages for act in message.acts or ()):
        slot = act.service and dialogue.schema.services[act.service].slots.get(act.slot or "")
        if slot and not slot.choices and str(act.value or "").strip():
            yield slot, str(act.value)


def _is_name(slot: Slot, text: str) -> bool:
    return slot.kind == "text" and not slot.pattern and text.istitle() and len(text.split()) < 5


def _finder(phrases: Iterable[str]) -> re.Pattern[str]:
    longest_first = map(re.escape, sorted(phrases, key=len, reverse=True))
    return re.compile(rf"(?<!\w)(?:{'|'.join(longest_first)})(?!\w)", re.IGNORECASE)


def _with_typo(text: str, kept: set[str], random: Random) -> str:
    """Drop, double or swap a letter in a word that is no part of a copied value."""
    found = re.finditer(r"\b[A-Za-z]{5,}\b", text)
    long = [m for m in found if not any(len(word) > 1 and word in m[0].lower() for word in kept)]
    if not long:
        return text
    word = random.choice(long)
    at = random.randrange(word.start() + 1, word.end() - 1)
    one, two = text[at], text[at + 1]
    return text[:at] + random.choice((two, one + one + two, two + one)) + text[at + 2 :]
