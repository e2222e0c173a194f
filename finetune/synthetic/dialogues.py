"""Play out conversations about a schema, with the turns that trip trackers up."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from kgdst_agent.dialogue.acts import Act, ActName, Role
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.files import read_data
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.finetune.synthetic.samples import Samples
from kgdst_agent.prompts.wording import clip, label, words
from kgdst_agent.schema import Intent, Schema, Service, Slot

MAX_QUESTIONS = 5
_TELLING = ("date", "time", "datetime", "email")

Piece = tuple[str, list[Act]]
"""Part of a message, and what it does."""


def make_dialogues(
    schema: Schema, samples: Samples, count: int, seed: str
) -> Iterator[LabelledDialogue]:
    """Dialogues that take each intent in turn, some of which go on to a second task."""
    random = Random(seed)
    tasks = [(s, intent) for s in schema.services.values() for intent in s.intents.values()]
    random.shuffle(tasks)
    for number in range(count):
        first, second = tasks[number % len(tasks)], random.choice(tasks)
        scene, sequel = _Scene(*first, samples, random), _Scene(*second, samples, random)
        luck = random.random() if second[0] is not first[0] else 1
        scene.begin("open", *(sequel.details() if luck < 0.15 else ()))
        messages = scene.play()
        if 0.15 <= luck < 0.85:
            messages = sequel.follow(messages)
        yield LabelledDialogue(f"{seed}-{number}", schema, messages)


@cache
def _phrases() -> dict[str, list[str]]:
    return dict(read_data(Path(__file__).with_name("phrases.yaml")))


class _Scene:
    """One task, from its opening to its end."""

    def __init__(self, service: Service, intent: Intent, samples: Samples, random: Random) -> None:
        self.service, self.intent, self.samples, self.random = service, intent, samples, random
        self.messages: list[Message] = []
        self.given: dict[str, list[Any]] = {}
        names = [n for n in intent.arguments if n in intent.required or random.random() < 0.6]
        slots = (service.slots[name] for name in names)
        self.wanted = [slot for slot in slots if samples.draw(service, slot, random) is not None]

    def details(self) -> list[Piece]:
        """Values for this task, to be given while another one starts."""
        return [self._volunteer() for _ in self.wanted[:2]]

    def begin(self, opening: str, *more: Piece) -> None:
        described = clip(self.intent.description.partition(". ")[0], 12)
        task = self.random.choice([words(self.intent.name), described or words(self.intent.name)])
        start = self._act("inform_intent", None, self.intent.name)
        told = [self._volunteer() for _ in self.wanted[: self.random.randint(0, 3)]]
        self._say(
            "user", (self._phrase(opening, task=task[0].lower() + task[1:]), [start]), *told, *more
        )

    def follow(self, earlier: list[Message]) -> list[Message]:
        """Come after another task. The user turns to this one, or the assistant just asks on."""
        is_led = self.wanted and self.wanted[0].kind != "boolean" and self.random.random() < 0.5
        if is_led:
            self.messages = earlier[:-1] if earlier[-1].role == "assistant" else earlier
            self._question()
        elif earlier[-1].role == "assistant":
            self.messages = earlier
            self.begin("resume")
        else:
            return earlier
        return self.play()

    def play(self) -> list[Message]:
        for _ in range(MAX_QUESTIONS):
            if not self.wanted:
                break
            if self.random.random() < 0.03:
                self._ask(self.wanted[:1])
                self._say("user", (self._phrase("cancel"), [self._act("cancel")]))
                return self.messages
            self._exchange()
        if self._is_complete():
            self._close()
        return self.messages

    def _exchange(self) -> None:
        slot, luck = self.wanted[0], self.random.random()
        if luck < 0.1 and slot.kind != "boolean" and not slot.is_list:
            return self._offer(self.wanted.pop(0))
        if luck > 0.75:
            return self._question()
        self._ask([slot])
        luck = self.random.random()
        aside: Piece = (self._phrase("undefined"), [Act(act="undefined")])
        if luck < 0.1:
            return self._say("user", aside if luck < 0.05 else (self._phrase("vague"), []))
        if luck < 0.22 and (change := self._change()):
            return self._say("user", change)
        self.wanted.remove(slot)
        if luck < 0.27 and slot.name not in self.intent.required:
            return self._say("user", (self._phrase("dontcare"), [self._act("dontcare", slot)]))
        extra = (
            [aside] if luck > 0.94 else [self._volunteer()] if luck > 0.8 and self.wanted else []
        )
        return self._say("user", self._give(slot, "answer"), *extra)

    def _question(self) -> None:
        """Ask for one slot or two, which the user gives in order or by name."""
        count = self.random.choice([1, 2, 2])
        asked, self.wanted = self.wanted[:count], self.wanted[count:]
        self._ask(asked)
        if self.random.random() < 0.65:
            self._say("user", *(self._give(slot, "answer") for slot in asked))
        else:
            self._say("user", *(self._give(slot, "named") for slot in asked[::-1]))

    def _ask(self, slots: Sequence[Slot]) -> None:
        names = " and ".join(map(self._name, slots))
        kind = "ask_boolean" if [slot.kind for slot in slots] == ["boolean"] else "ask"
        requests = [self._act("request", slot) for slot in slots]
        self._say("assistant", (self._phrase(kind, slot=names), requests))

    def _offer(self, slot: Slot) -> None:
        values = self._draw(slot)
        text = self._phrase("offer", slot=self._name(slot), value=_spoken(slot, values))
        self._say("assistant", (text, [self._act("offer", slot, value) for value in values]))
        self.given[slot.name] = values
        other = self._draw(slot)
        if other == values or self.random.random() < 0.6:
            self._say("user", (self._phrase("affirm"), [self._act("affirm")]))
        else:
            self._say("user", self._give(slot, "refuse", other))

    def _close(self) -> None:
        pairs = [(self.service.slots[name], values) for name, values in self.given.items()][-3:]
        if pairs and not self.intent.read_only and self.random.random() < 0.6:
            text = ", ".join(
                f"{words(slot.name)} {_spoken(slot, values)}" for slot, values in pairs
            )
            confirms = [self._act("confirm", slot, v) for slot, values in pairs for v in values]
            self._say("assistant", (self._phrase("confirm", value=text), confirms))
            if self.random.random() < 0.4 and (change := self._change()):
                return self._say("user", change)
            self._say("user", (self._phrase("affirm"), [self._act("affirm")]))
        return self._say("assistant", (self._phrase("done"), [self._act("notify_success")]))

    def _volunteer(self) -> Piece:
        slot = self.wanted.pop(self.random.randrange(len(self.wanted)))
        # A member or a type that no other slot has says by itself which slot it is for.
        kinds = [s.kind for s in self.service.slots.values()]
        others = {m for s in self.service.slots.values() if s is not slot for m in s.members}
        is_plain = slot.kind == "enum" and others.isdisjoint(slot.members)
        is_plain |= not slot.choices and kinds.count(slot.kind) == 1 and slot.kind in _TELLING
        return self._give(slot, "member" if is_plain and self.random.random() < 0.7 else "named")

    def _change(self) -> Piece | None:
        """Correct a value that was given, or add to a list or take from it."""
        if not self.given:
            return None
        slot = self.service.slots[self.random.choice(list(self.given))]
        old, new = self.given[slot.name], self._draw(slot)[:1]
        if slot.is_list and len(old) > 1 and self.random.random() < 0.5:
            gone = old.pop(self.random.randrange(len(old)))
            text = self._phrase("remove", value=_spoken(slot, [gone]))
            return text, [self._act("remove", slot, gone)]
        if not new or new[0] in old:
            return None
        return self._give(slot, "add" if slot.is_list else "correct", new)

    def _give(self, slot: Slot, kind: str, values: list[Any] | None = None) -> Piece:
        old, values = self.given.get(slot.name, []), values or self._draw(slot)
        if not values:
            return self._phrase("vague"), []
        self.given[slot.name] = old + values if slot.is_list else values
        if slot.kind == "boolean":
            kind = f"{'' if kind == 'answer' else 'named_'}{str(values[0]).lower()}"
        said = {"value": _spoken(slot, values), "old": _spoken(slot, old)}
        acts = [self._act("add" if slot.is_list else "inform", slot, value) for value in values]
        text = self._phrase(kind, slot=words(slot.name), **said)
        unwanted = [v for v in self._draw(slot)[:1] if v not in self.given[slot.name]]
        if slot.is_list and unwanted and self.random.random() < 0.25:
            text += self._phrase("unwanted", value=_spoken(slot, unwanted))
        return text, acts

    def _draw(self, slot: Slot) -> list[Any]:
        count = self.random.randint(1, 3) if slot.is_list else 1
        drawn = (self.samples.draw(self.service, slot, self.random) for _ in range(count))
        return [value for value in dict.fromkeys(drawn) if value is not None]

    def _is_complete(self) -> bool:
        return all(name in self.given for name in self.intent.required)

    def _name(self, slot: Slot) -> str:
        is_short = 0 < len(slot.description.split()) <= 6 and self.random.random() < 0.4
        return slot.description.rstrip(".?").lower() if is_short else words(slot.name)

    def _phrase(self, kind: str, **parts: str) -> str:
        return self.random.choice(_phrases()[kind]).format(**parts)

    def _act(self, name: ActName, slot: Slot | None = None, value: Any = None) -> Act:
        return Act(act=name, service=self.service.name, slot=slot and slot.name, value=value)

    def _say(self, role: Role, *pieces: Piece) -> None:
        text = self.random.choice([", ", ". ", ", and "]).join(text for text, _ in pieces)
        text = text[0].upper() + text[1:] if role == "assistant" else text
        acts = [act.model_copy(update={"role": role}) for _, acts in pieces for act in acts]
        self.messages.append(Message(role=role, content=text, acts=acts))


def _spoken(slot: Slot, values: Sequence[Any]) -> str:
    if not slot.choices:
        return " and ".join(values)
    return " and ".join(label(slot.names.get(value, value)).lower() for value in values)
