"""One conversation through each interface: the median of its last 10 turns, against Python's.

LangChain's rows include the host agent and its checkpointer, with a model that answers at once.
The agent asks its own questions, so it reads other exchanges than the rest.
"""

import json
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.speed import shop
from benchmarks.speed.public import functions
from benchmarks.timing import KGDST, Row, in_turns, run_python
from kgdst_agent import Agent, Tracker

LAST = 10
Messages = list[tuple[str, str]]


class Host(GenericFakeChatModel):
    """An agent's model that follows a script."""

    def bind_tools(self, tools: Any, **options: Any) -> Self:
        return self


def rows(options: Namespace) -> Iterator[Row]:
    for count, turns in ((1, LAST + 1), (options.functions, max(options.turns // 5, LAST + 1))):
        tools = [convert_to_openai_tool(shop.order_product), *functions(options.data, count - 1)]
        tracker, messages = Tracker(tools), shop.conversation(turns)
        size = f"{count:,} function{'s' * (count > 1)}, {turns} turns"
        with TemporaryDirectory() as folder:
            agent = Agent(tracker, sessions=Path(folder, "sessions.db"))
            runs = {
                "Python": _in_python(tracker, messages),
                "the tool": _in_langchain(tracker, messages, as_tool=True),
                "the middleware": _in_langchain(tracker, messages, as_tool=False),
                "the agent": (agent.respond(text) for _, text in messages[::2]),
            }
            times = [median(taken[-LAST:]) for taken in in_turns(*runs.values())]
            for name, taken in zip(runs, times, strict=True):
                yield Row(f"{size}: {name}", taken, base=times[0])
            whole, start = (_in_command(Path(folder), tools, said) for said in (messages, []))
        note = f"the mean, after {start:,.0f} ms to start"
        yield Row(f"{size}: kgdst track", (whole - start) / turns, "ms", times[0], note)


def _in_python(tracker: Tracker, messages: Messages) -> Iterator[Any]:
    turn = None
    for last in range(0, len(messages), 2):
        yield (turn := tracker.track(messages[: last + 1], turn))


def _in_langchain(tracker: Tracker, messages: Messages, *, as_tool: bool) -> Iterator[Any]:
    def script() -> Iterator[AIMessage]:
        for number, (_, text) in enumerate([*messages[1::2], ("assistant", "Noted.")]):
            if as_tool:
                call = {"name": "dialogue_state", "args": {}, "id": str(number)}
                yield AIMessage("", tool_calls=[call])
            yield AIMessage(text)

    host = create_agent(
        Host(messages=script()),
        [tracker.as_tool() if as_tool else shop.order_product],
        middleware=[] if as_tool else [tracker.as_middleware()],
        checkpointer=InMemorySaver(),
    )
    thread = {"configurable": {"thread_id": "1"}}
    return (host.invoke({"messages": [message]}, thread) for message in messages[::2])


def _in_command(folder: Path, tools: list[Any], messages: Messages) -> float:
    schema, dialogues = folder / "tools.json", folder / "dialogues.jsonl"
    schema.write_text(json.dumps(tools))
    dialogues.write_text(json.dumps({"messages": messages}))
    return run_python(*KGDST, "track", "--schema", schema, dialogues)[0]
