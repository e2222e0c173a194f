"""What the readers of the papers' formats share: free generation, and states turned into acts."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Protocol

import regex

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.exchange import Exchange
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.dialogue.reducer import same
from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.prompts.states import DONTCARE, Key, State
from kgdst_agent.prompts.tokens import END, Vocabulary
from kgdst_agent.schema import Service, Slot

BATCH = 8


class Generator(Protocol):
    """A T5 that writes: on ONNX Runtime in a tracker, or on torch during training."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    def generate(self, prompts: Sequence[Sequence[int]], max_tokens: int) -> list[list[int]]: ...


def write(
    model: Generator, prompts: Sequence[Sequence[int]], limit: int
) -> list[tuple[str, Usage]]:
    """Each prompt's output. One that is cut off at `limit` is empty, which no format can parse."""
    order = sorted(range(len(prompts)), key=lambda number: len(prompts[number]))
    written = {}
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        for number, ids in zip(
            batch, model.generate([prompts[n] for n in batch], limit), strict=True
        ):
            text = model.vocabulary.decode(ids) if ids[-1] == END else ""
            usage = Usage(prompt_tokens=len(prompts[number]), completion_tokens=len(ids))
            written[number] = text, usage
    return [written[number] for number in range(len(prompts))]


def messages_of(exchange: Exchange) -> list[Message]:
    said = [Message(role="assistant", content=exchange.assistant)] if exchange.assistant else []
    return [*exchange.history, *said, Message(role="user", content=exchange.user)]


def changes(
    exchange: Exchange,
    services: Iterable[Service],
    state: State,
    known: Container[tuple[Key, str]] = (),
    *,
    restate: bool = False,
) -> Iterator[Act]:
    """The acts that take some services from the exchange's belief to `state`.

    Free text must be words of the conversation, an entry of the slot's catalogue or one of the
    `known` values. With `restate`, a value that has not changed is informed again.
    """
    heard = "\n".join(message.content for message in messages_of(exchange))
    for service in services:
        before = exchange.belief.state.get(service.name, {})
        for name in filter(service.takes, service.slots):
            key, old = (service.name, name), before.get(name)
            text = state.get(key)
            if text is None:
                yield from [Act(act="clear", service=service.name, slot=name)] if old else []
            elif old and _is_kept(old, text) and not restate:
                continue
            elif text == DONTCARE:
                yield Act(act="dontcare", service=service.name, slot=name)
            elif (
                value := _value(service.slots[name], text, heard, (key, text) in known)
            ) is not None:
                yield Act(act="inform", service=service.name, slot=name, value=value)


def _is_kept(old: SlotValue, text: str) -> bool:
    return text == DONTCARE if old.dontcare else same(old.text, text) or same(str(old.value), text)


def _value(slot: Slot, text: str, heard: str, is_known: bool) -> object:
    listed = (entry for entry in slot.choices or slot.catalogue if same(str(entry), text))
    if (entry := next(listed, None)) is not None or slot.choices:
        return entry
    spaced = r"\s+".join(map(regex.escape, text.split()))
    said = regex.findall(rf"(?i)(?<!\w){spaced}(?!\w)", heard)
    return said[-1] if said else text if is_known else None
