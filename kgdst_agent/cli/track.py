"""Print the state after each user turn of some dialogues.

Reads a dialogue a line, as JSON, and prints a line of JSON for each user turn.
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, BinaryIO

from kgdst_agent.cli.options import add_model, add_retrieval, add_schema
from kgdst_agent.errors import InputError

if TYPE_CHECKING:
    from kgdst_agent.dialogue.messages import Dialogue
    from kgdst_agent.schema import Schema

BATCH = 16
MAX_LINE = 32 * 2**20


def configure(parser: ArgumentParser) -> None:
    add_schema(parser, required=True)
    add_model(parser)
    add_retrieval(parser)
    parser.add_argument("dialogues", metavar="DIALOGUES.jsonl", help="- is standard input")


def run(arguments: Namespace) -> int:
    from tqdm import tqdm

    from kgdst_agent import Tracker

    with _open(arguments.dialogues) as source:
        tracker = Tracker(
            arguments.schema, arguments.model, arguments.docs, retrieval=arguments.retrieval
        )
        name = "standard input" if arguments.dialogues == "-" else arguments.dialogues
        dialogues = _dialogues(source, name, tracker.schema)
        # The writer of a pipe may be waiting for the answer to its last line.
        size = BATCH if source.seekable() else 1
        with tqdm(unit=" turns", disable=sys.stdout.isatty() or None) as bar:
            for batch in _batches(dialogues, size):
                for dialogue, turns in zip(batch, tracker.track_batch(batch), strict=True):
                    for turn in turns:
                        print(json.dumps({"id": dialogue.id, **turn.model_dump(mode="json")}))
                    sys.stdout.flush()
                    bar.update(len(turns))
    return 0


def _open(name: str) -> AbstractContextManager[BinaryIO]:
    try:
        return nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb")  # noqa: PTH123
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error


def _dialogues(source: BinaryIO, name: str, schema: "Schema") -> Iterator["Dialogue"]:
    from kgdst_agent.dialogue.conversation import Conversation
    from kgdst_agent.dialogue.messages import Dialogue

    for number, line in enumerate(iter(lambda: source.readline(MAX_LINE), b""), 1):
        try:
            if len(line) == MAX_LINE:
                raise InputError(
                    f"It is over the limit of {MAX_LINE >> 20} MB. Split the dialogue."
                )
            if text := line.decode("utf-8-sig").strip():
                dialogue = Dialogue.of(json.loads(text))
                Conversation(schema, dialogue.messages, None, dialogue.now, dialogue.services)
                dialogue.id = number if dialogue.id is None else dialogue.id
                yield dialogue
        except UnicodeDecodeError as error:
            raise InputError(f"{name}, line {number}: It is not UTF-8. Save it as such.") from error
        except (ValueError, RecursionError) as error:
            cause = str(error).replace("line 1 ", "")
            raise InputError(
                f"{name}, line {number}: It is not JSON ({cause}). Write one dialogue a line."
            ) from error
        except InputError as error:
            raise InputError(f"{name}, line {number}: {error}") from error


def _batches(dialogues: Iterable["Dialogue"], size: int) -> Iterator[list["Dialogue"]]:
    """Group the dialogues. Those before a bad line are still given out, and then its error."""
    batch: list[Dialogue] = []
    try:
        for dialogue in dialogues:
            batch.append(dialogue)
            if len(batch) == size:
                yield batch
                batch = []
    except InputError:
        yield batch
        raise
    yield batch
