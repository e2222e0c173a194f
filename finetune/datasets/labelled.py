"""The form that every data set is read into."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.exchange import Exchange
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.dialogue.reducer import reduce
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.schema import Schema


@dataclass(frozen=True)
class LabelledDialogue:
    """A conversation in which every message has its acts."""

    id: str
    schema: Schema
    messages: Sequence[Message]

    def exchanges(self) -> Iterator[tuple[Exchange, list[Act]]]:
        """Each user turn, in the state that the labels lead to, with the acts of both sides."""
        belief, heard = Belief(), list[Message]()
        for message in self.messages:
            heard.append(message)
            if message.role == "user":
                acts = [act for part in heard for act in part.acts or ()]
                assistant = " ".join(part.content for part in heard[:-1])
                yield Exchange(self.schema, belief, assistant, message.content), acts
                belief, heard = reduce(self.schema, belief, acts)[0], []


def is_held_out(name: str) -> bool:
    """Whether an assistant or a function is among the one in 16 that are never trained on."""
    return zlib.crc32(name.encode()) % 16 == 0
