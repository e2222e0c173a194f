import json

import pytest
from langchain.agents import create_agent
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests
from langgraph.checkpoint.memory import InMemorySaver

from kgdst_agent import Act, InputError, Tracker
from tests.scripted import Scripted

THREAD = {"configurable": {"thread_id": "t"}}
ASK = ("dialogue_state", {})


def book(venue: str, people: int):
    """Reserve a table."""


def tracker():
    script = {
        "for four": [Act(act="inform", service="book", slot="people", value="four")],
        "at Nero": [Act(act="inform", service="book", slot="venue", value="Nero")],
    }
    return Tracker([book], Scripted(script))


class Standard:
    @property
    def tool_constructor(self):
        return tracker().as_tool()

    @property
    def tool_invoke_params_example(self):
        return {"messages": [{"role": "user", "content": "for four"}]}


class TestUnit(Standard, ToolsUnitTests):
    pass


class TestIntegration(Standard, ToolsIntegrationTests):
    pass


def results(state):
    return [message for message in state["messages"] if message.type == "tool"]


def test_called_directly():
    assert json.loads(tracker().as_tool().invoke({"messages": "for four"})) == {
        "task": {"name": "book", "status": "collecting"},
        "known": {"book": {"people": 4}},
        "missing": [{"name": "venue"}],
    }


def test_called_directly_without_messages():
    with pytest.raises(InputError, match="Outside an agent"):
        tracker().as_tool().invoke({})


@pytest.mark.parametrize("with_middleware", [False, True])
async def test_reads_each_turn_of_its_agent_once(host, with_middleware):
    model, inner = host(ASK, "Where?", [ASK, ASK][: 1 + with_middleware], "Sure?"), tracker()
    middleware = [inner.as_middleware()] if with_middleware else []
    agent = create_agent(
        model, [inner.as_tool()], middleware=middleware, checkpointer=InMemorySaver()
    )
    agent.invoke({"messages": ["for four"]}, THREAD)
    state = await agent.ainvoke({"messages": ["at Nero"]}, THREAD)
    assert json.loads(results(state)[-1].text)["known"] == {"book": {"people": 4, "venue": "Nero"}}
    read = [(exchange.assistant, exchange.user) for exchange in inner.model.exchanges]
    assert read == [("", "for four"), ("Where?", "at Nero")]
    assert model.offered[0]["function"]["parameters"]["properties"] == {}


def test_the_model_cannot_retell_the_conversation(host):
    model = host(("dialogue_state", {"messages": "at Nero"}), "Where?")
    state = create_agent(model, [tracker().as_tool()]).invoke({"messages": ["for four"]})
    assert json.loads(results(state)[0].text)["known"] == {"book": {"people": 4}}


def test_a_fault_does_not_end_the_run(host):
    agent = create_agent(host(ASK, "Sorry."), [tracker().as_tool()])
    (result,) = results(agent.invoke({"messages": ["x" * 30_000]}))
    assert result.status == "error"
    assert "the limit is" in result.text
