"""Find the part of a conversation that a previous turn has not covered."""

from collections.abc import Sequence

from kgdst_agent.cache import digest
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.dialogue.turn import Cursor


def cursor_after(messages: Sequence[Message], count: int) -> Cursor:
    """Mark the place after the first `count` messages."""
    last = messages[count - 1]
    lead_in = _fingerprint(messages[count - 2]) if count > 1 else ""
    return Cursor(count=count, id=last.id, digest=_fingerprint(last), lead_in=lead_in)


def first_unread(messages: Sequence[Message], cursor: Cursor) -> int:
    """The index of the first message after the cursor.

    The messages may be the whole conversation, one that was trimmed or summarised since, or only
    the new ones. So the place is found by the message that was read last: by its id, or else by its
    words and those before it, since people repeat themselves.
    """
    counts = range(min(cursor.count, len(messages)), 0, -1)
    for count in counts if cursor.id else ():
        if messages[count - 1].id == cursor.id:
            return count
    for count in counts:
        here = cursor_after(messages, count)
        starts_there = count == 1 and len(messages) > 1
        if here.digest == cursor.digest and (here.lead_in == cursor.lead_in or starts_there):
            return count
    return 0


def _fingerprint(message: Message) -> str:
    return digest(message.role, message.content)
