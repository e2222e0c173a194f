"""Track in a node of your own graph, and route on what is missing."""

from typing import Any, NotRequired

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from kgdst_agent import Tracker


def get_weather(city: str) -> str:
    """Look up the weather in a city."""
    return f"It is sunny in {city}."


class State(MessagesState):
    dialogue: NotRequired[dict[str, Any]]
    """The latest turn as plain JSON, which any checkpointer can store."""


tracker = Tracker([get_weather])


def track(state: State) -> dict[str, Any]:
    turn = tracker.track(state["messages"], previous=state.get("dialogue"))
    return {"dialogue": turn.model_dump(mode="json")}


def reply(state: State) -> dict[str, Any]:
    match state["dialogue"]["next_actions"]:
        case [{"action": "request", "slot": slot}, *_]:
            text = f"Which {slot}?"
        case [{"arguments": arguments}]:
            text = get_weather(**arguments)
        case _:
            text = "I can look up the weather."
    return {"messages": [("assistant", text)]}


builder = StateGraph(State).add_sequence([track, reply]).add_edge(START, "track")
graph = builder.compile(checkpointer=InMemorySaver())

if __name__ == "__main__":
    for text in ("I want to look up the weather.", "The city is Oslo."):
        result = graph.invoke({"messages": [text]}, {"configurable": {"thread_id": "ana"}})
        print(result["messages"][-1].text)
