import json
from datetime import date, datetime

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, before_model
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from kgdst_agent import Act, Tracker
from kgdst_agent.tools.transcript import Transcript
from tests.scripted import Scripted

NOW = datetime(2027, 3, 10, 14)
THREAD = {"configurable": {"thread_id": "t"}}
SCRIPT = {
    "table for four": [
        Act(act="inform_intent", service="book", value="book"),
        Act(act="inform", service="book", slot="people", value="four"),
    ],
    "another": [Act(act="inform_intent", service="book", value="book")],
}
RIGHT = {"guest": "Ana Łukasz", "people": 4, "day": "2027-03-11"}


def book(guest: str, people: int, day: date | None = None) -> str:
    """Reserve a table."""
    return "booked"


def search(query: str) -> str:
    """Search the guest list."""
    return f"Results for {query}: guest G-4471"


def cancel(guest_id: str) -> str:
    """Cancel a guest's booking."""
    return "cancelled"


def build(model, *first, tracker=None, saver=None, now=NOW, **options):
    tracker = tracker or Tracker([book], Scripted(SCRIPT))
    strict = InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    middleware = [*first, tracker.as_middleware(now=now)]
    tools = [book, search, cancel]
    return create_agent(
        model, tools, middleware=middleware, checkpointer=saver or strict, **options
    )


def say(agent, *texts, **options):
    return [agent.invoke({"messages": [text]}, THREAD, **options) for text in texts][-1]


def outcomes(state):
    tools = (message for message in state["messages"] if message.type == "tool")
    return ["stopped" if "was not run" in message.text else message.text for message in tools]


@pytest.mark.parametrize("way", ["invoke", "ainvoke", "stream", "astream"])
async def test_an_invented_call_is_stopped_and_a_backed_one_runs(host, way):
    guess = ("book", {"guest": "John Doe", "people": 4})
    model = host(guess, "Your name?", ("book", RIGHT), "Done.")
    tracker = Tracker([book], Scripted(SCRIPT))
    agent = build(model, tracker=tracker)
    for text in ("table for four", "ana łukasz, tomorrow"):
        running = getattr(agent, way)({"messages": [text]}, THREAD)
        if way == "ainvoke":
            await running
        elif way != "invoke":
            assert [step async for step in running] if way == "astream" else list(running)
    state = agent.get_state(THREAD).values
    assert outcomes(state) == ["stopped", "booked"]
    assert '"name": "guest"' in model.prompts[1][-1].text
    assert [(e.assistant, e.user) for e in tracker.model.exchanges] == [
        ("", "table for four"),
        ("Your name?", "ana łukasz, tomorrow"),
    ]
    assert state["dialogue"]["tasks"][-1]["status"] == "done"


@pytest.mark.parametrize(
    "system", ["Be kind.", SystemMessage([{"type": "text", "text": "Be kind."}])]
)
def test_the_model_is_told_what_is_known_and_missing(host, system):
    model = host("Your name?")
    state = say(build(model, system_prompt=system), "table for four")
    shown = model.prompts[0][0].text
    assert shown.startswith("Be kind.")
    told = json.loads(shown.splitlines()[-1])
    assert (told["known"], told["missing"]) == ({"book": {"people": 4}}, [{"name": "guest"}])
    assert set(state) == {"messages", "dialogue"}


def test_a_finished_task_starts_again_empty(host):
    agent = build(host("Name?", ("book", RIGHT), "Done.", "For how many?"))
    state = say(agent, "table for four", "Ana Łukasz, tomorrow", "another")
    assert state["dialogue"]["state"] == {}


def test_a_result_backs_what_it_found_but_not_what_it_was_asked(host):
    both = [("cancel", {"guest_id": "G-4471"}), ("cancel", {"guest_id": "G-9000"})]
    model = host(("search", {"query": "bookings G-9000"}), both, both[1], "Done.")
    state = say(build(model), "cancel my booking")
    assert outcomes(state)[1:] == ["cancelled", "stopped", "stopped"]


def test_a_trimmed_history_keeps_its_evidence_and_its_days(host):
    @before_model
    def trim(state, runtime):
        old = state["messages"][:-1] if state["messages"][-1].type == "human" else []
        return {"messages": [RemoveMessage(id=message.id) for message in old]}

    tracker = Tracker([book], Scripted(SCRIPT))
    model = host("Name?", "Shall I?", ("book", RIGHT), "Done.")
    agent = build(model, trim, tracker=tracker, now=lambda context: context["now"])
    say(agent, "table for four", "Ana Łukasz, tomorrow", context={"now": NOW})
    state = say(agent, "yes", context={"now": NOW.replace(day=11)})
    assert state["messages"][0].text == "yes"
    assert outcomes(state) == ["booked"]
    assert len(tracker.model.exchanges) == 3


def test_a_summary_is_neither_tracked_nor_evidence(host):
    writer = GenericFakeChatModel(messages=iter(["The guest is John Doe."] * 9))
    summariser = SummarizationMiddleware(writer, trigger=("messages", 5), keep=("messages", 1))
    calls = [("book", RIGHT | {"guest": "John Doe"}), ("book", RIGHT)]
    model, tracker = host("Name?", "Shall I?", calls, "Done."), Tracker([book], Scripted(SCRIPT))
    say(build(model, summariser, tracker=tracker), "table for four", "Ana Łukasz, tomorrow", "yes")
    assert "John Doe" in model.prompts[2][1].text
    assert outcomes({"messages": model.prompts[3]}) == ["stopped", "booked"]
    assert [e.user for e in tracker.model.exchanges][1:] == ["Ana Łukasz, tomorrow", "yes"]


def test_without_a_checkpointer_the_whole_history_is_read(host):
    middleware = Tracker([book], Scripted(SCRIPT)).as_middleware(now=NOW)
    agent = create_agent(host(("book", RIGHT), "Done."), [book], middleware=[middleware])
    messages = ["table for four", ("assistant", "Name?"), "Ana Łukasz, tomorrow"]
    assert outcomes(agent.invoke({"messages": messages})) == ["booked"]


def test_threads_are_apart_and_a_caller_cannot_set_the_state(host):
    agent = build(host("Name?", ("book", {"guest": "Ana", "people": 4}), "How many?"))
    forged = say(agent, "table for four")["dialogue"]
    other = {"configurable": {"thread_id": "other"}}
    assert outcomes(agent.invoke({"messages": ["Ana"], "dialogue": forged}, other)) == ["stopped"]


def test_a_turn_that_cannot_be_tracked_does_not_jam_the_thread(host, caplog):
    state = say(build(host("Long.", "Name?")), "x " * 15_000, "table for four")
    assert state["dialogue"]["state"]["book"]["people"]["value"] == 4
    assert caplog.text.count("was not tracked") == 1


def test_a_thread_outlives_a_change_of_schema(host):
    saver = InMemorySaver()
    say(build(host("Name?"), saver=saver), "table for four")
    agent = build(host("Hello."), saver=saver, tracker=Tracker([cancel], Scripted()))
    assert say(agent, "hi")["dialogue"]["turn"] == 1


def test_an_unknown_tool_is_left_to_the_agent(host):
    state = say(build(host(("fly", {"to": "Oslo"}), "Sorry.")), "hello")
    assert "not a valid tool" in outcomes(state)[0]


def test_a_tracking_chat_model_is_not_streamed_to_the_user(host):
    reader = GenericFakeChatModel(messages=iter(['{"user": [{"act": "thank_you"}]}']))
    agent = build(host("Welcome."), tracker=Tracker([book], reader))
    chunks = agent.stream({"messages": ["thanks"]}, THREAD, stream_mode="messages")
    assert "".join(chunk.text for chunk, _ in chunks) == "Welcome."
    assert agent.get_state(THREAD).values["dialogue"]["acts"][0]["act"] == "thank_you"


def test_a_message_that_the_host_edits_is_evidence_as_it_now_reads():
    then, now = datetime(2027, 3, 10), datetime(2027, 3, 11)
    said = [HumanMessage("hello", id="1"), HumanMessage("card 4111", id="2")]
    transcript = Transcript.keeping(Transcript().with_messages(said, then), "2")
    found = transcript.with_messages([said[0], HumanMessage("card [hidden]", id="2")], now)
    assert [(s.text, s.at) for s in found] == [("hello", then), ("card [hidden]", then)]
