"""`kgdst chat --json`: a user turn a line in, and a line of JSON out."""

import json
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO, TextIO

from kgdst_agent.agent import Reply
from kgdst_agent.errors import InputError, KgdstError
from kgdst_agent.repl.chat import Chat

LONGEST_LINE = 2**20
"""In bytes. It is far above the limit on a message, and only keeps memory bounded."""


def serve(chat: Chat, source: BinaryIO, output: TextIO) -> int:
    """Answer every line, even one that fails, so that a caller never waits in vain."""
    status = 0
    for number, line in enumerate(lines(source), 1):
        try:
            result = _result(chat.say(decoded(line)))
        except KgdstError as error:
            print(f"kgdst: line {number}: {error}", file=sys.stderr)
            result = _result(Reply(id="", user="", text="", turn=chat.turn)) | {"error": str(error)}
            status = 1
        print(json.dumps(result), file=output, flush=True)
    return status


def lines(source: BinaryIO) -> Iterator[bytes]:
    """Each line as soon as it is complete. Of an overlong one, only the start is kept."""
    while line := source.readline(LONGEST_LINE):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = source.readline(LONGEST_LINE)
        yield line


def decoded(line: bytes) -> str:
    if len(line) == LONGEST_LINE:
        raise InputError(f"The line is over {LONGEST_LINE:,} bytes. Send a shorter message.")
    try:
        return line.decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise InputError("The line is not UTF-8. Send it as such.") from error


def _result(reply: Reply) -> dict[str, Any]:
    return {
        "reply": reply.text,
        "state": reply.turn.model_dump(mode="json", include={"state"})["state"],
        "sources": [passage.model_dump() for passage in reply.sources],
        "calls": [{"name": call.name, "arguments": call.arguments} for call in reply.calls],
    }
