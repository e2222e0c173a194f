"""The tracker as a tool that an agent's model may call."""

from typing import TYPE_CHECKING, Annotated, Any

from langchain.tools import ToolRuntime
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, ToolException

from kgdst_agent.dialogue.turn import Turn
from kgdst_agent.errors import InputError, KgdstError
from kgdst_agent.tools.briefing import brief
from kgdst_agent.tools.transcript import STATE_KEY, Clock, is_summary, read_clock, tracked_in

if TYPE_CHECKING:
    from kgdst_agent.tracker import Tracker

DESCRIPTION = (
    "Find out what the user wants: their task, the typed values that they have given, "
    "and the ones still missing. Call it before another tool that needs those values."
)


def make_tool(
    tracker: "Tracker",
    *,
    name: str = "dialogue_state",
    description: str = DESCRIPTION,
    now: Clock = None,
) -> BaseTool:
    """A tool that reads its agent's conversation, or when called directly, `{"messages": ...}`.

    The model is shown no argument, so it cannot retell the conversation.
    """

    def dialogue_state(
        messages: Annotated[Any, InjectedToolArg] = None,
        # LangChain can neither build a schema for `| None` here nor call it without a default.
        runtime: ToolRuntime[Any, Any] = None,  # type: ignore[assignment]
    ) -> tuple[str, dict[str, Any]]:
        if runtime is not None:
            turn = _in_agent(tracker, runtime, now)
        elif messages is not None:
            turn = tracker.track(messages, now=read_clock(now, None))
        else:
            raise InputError(f'Outside an agent, call {name} with {{"messages": [...]}}.')
        return brief(tracker.schema, turn), {STATE_KEY: turn.model_dump(mode="json")}

    return StructuredTool.from_function(
        dialogue_state,
        name=name,
        description=description,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )


def _in_agent(tracker: "Tracker", runtime: ToolRuntime[Any, Any], now: Clock) -> Turn:
    if tracked := runtime.state.get(STATE_KEY):
        return Turn.model_validate(tracked)  # The middleware has read this turn already.
    messages = [message for message in runtime.state["messages"] if not is_summary(message)]
    previous = next(filter(None, map(tracked_in, reversed(messages))), None)
    try:
        return tracker.track(messages, previous, read_clock(now, runtime.context))
    except KgdstError as error:  # Any other kind of exception would end the host's run.
        raise ToolException(str(error)) from error
