"""Find the part of a conversation that a previous turn has not covered."""

from collections.abc import Sequence

from kgdst_agent.cache import digest
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.dialogue.turn import Cursor


def cursor_after(messages: Sequence[Message], count: int) -> Cursor:
    """Mark the place after the first `count` messages."""
    return Cursor(count=count, digest=_fingerprint(messages[count - 1]))


def first_unread(messages: Sequence[Message], cursor: Cursor) -> int:
    """The index of the first message after the cursor.

    The messages may be the whole conversation, one that was trimmed or summarised since, or only
    the new ones. So the count is trusted only if the message that was read last is still there.
    """
    if not cursor.count:
        return 0
    for count in range(min(cursor.count, len(messages)), 0, -1):
        message = messages[count - 1]
        # Without an id, the newest message in a shorter list is a new one in the same words.
        is_repeat = count == len(messages) and count < cursor.count and message.id is None
        if not is_repeat and _fingerprint(message) == cursor.digest:
            return count
    return 0


def _fingerprint(message: Message) -> str:
    return digest(message.role, message.id or "", message.content)
