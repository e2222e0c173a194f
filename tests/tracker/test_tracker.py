"""The main path, on the shipped model and real Chroma."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from kgdst_agent import Act, InputError, Tracker, Turn, read_only
from kgdst_agent.models.t5.reader import QuestionReader
from tests.scripted import Scripted

NOW = datetime(2027, 3, 10, 14)


class BookTable(BaseModel):
    """Reserve a restaurant table."""

    guests: int = Field(description="Number of people", ge=1, le=12)
    day: date
    at: time = Field(description="Time of the reservation")
    name: str = Field(description="Name for the booking")
    seating: Literal["indoor", "terrace"] | None = None


@read_only
def get_weather(city: str) -> str:
    """Look up the weather forecast for a city."""
    return "sunny"


def talk(*texts):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]


@pytest.mark.parametrize("retrieval", ["sentence", "joint", "none"])
def test_each_kind_of_retrieval_finds_the_function(retrieval):
    tracker = Tracker([BookTable, get_weather], retrieval=retrieval)
    turn = tracker.track(talk("What's the weather in Oslo?"))
    assert turn.state.keys() == {"get_weather"}
    assert turn.state["get_weather"]["city"].value == "Oslo"


def test_a_retrieval_that_cannot_be_had_is_refused():
    with pytest.raises(InputError, match="sentence"):
        Tracker([get_weather], retrieval="sentense")
    with pytest.raises(InputError, match="needs the shipped T5"):
        Tracker([get_weather], Scripted(), retrieval="joint")


BOOKING = talk(
    "I'd like to book a table for four people tomorrow",
    "What time would you like?",
    "7:30 pm",
    "What name should I put it under?",
    "Łucja Muñoz",
)


@pytest.fixture(scope="module")
def tracker(shipped):
    return Tracker([BookTable, get_weather])


def test_a_conversation_ends_as_the_users_own_model(tracker):
    turn = tracker.track(BOOKING, now=NOW)
    expected = BookTable(guests=4, day=date(2027, 3, 11), at=time(19, 30), name="Łucja Muñoz")
    assert turn.as_model(BookTable) == expected
    assert turn.state["BookTable"]["day"].text == "tomorrow"
    assert [(a.action, a.arguments) for a in turn.next_actions] == [
        ("confirm", expected.model_dump(exclude_none=True))
    ]


def test_an_unfinished_task_asks_for_what_is_missing(tracker):
    turn = tracker.track(BOOKING[:1], now=NOW)
    assert [(a.action, a.slot) for a in turn.next_actions] == [
        ("request", "at"),
        ("request", "name"),
    ]
    with pytest.raises(InputError, match="at: Field required"):
        turn.as_model(BookTable)


def test_an_out_of_range_value_is_reported_and_leaves_the_old_one(tracker):
    turn = tracker.track(talk(BOOKING[0]["content"], "What time?", "make it 40 people"), now=NOW)
    assert turn.state["BookTable"]["guests"].value == 4
    assert [problem.slot for problem in turn.problems] == ["guests"]


def test_a_switch_keeps_the_first_task(tracker):
    turn = tracker.track(talk(BOOKING[0]["content"], "What time?", "what's the weather in Leeds?"))
    assert [(t.service, t.status) for t in turn.tasks] == [
        ("BookTable", "collecting"),
        ("get_weather", "ready"),
    ]
    assert turn.values("get_weather") == {"city": "Leeds"}


def test_a_question_that_no_function_covers_is_out_of_scope(tracker):
    turn = tracker.track(talk(BOOKING[0]["content"], "What time?", "is there a dress code?"))
    assert turn.out_of_scope
    assert not tracker.track(talk("hello")).out_of_scope


def test_an_offer_is_taken_from_text_or_from_given_acts(tracker):
    messages = talk(BOOKING[0]["content"], "I have a table at 8 pm. Would that work?", "yes please")
    assert tracker.track(messages).state["BookTable"]["at"].value == time(20)
    messages[1]["acts"] = [{"act": "offer", "service": "BookTable", "slot": "at", "value": "20:15"}]
    assert tracker.track(messages).state["BookTable"]["at"].value == time(20, 15)


def test_every_way_in_gives_the_same_state(tracker):
    whole = tracker.track(BOOKING, now=NOW)
    stored = Turn.model_validate_json(tracker.track(BOOKING[:3], now=NOW).model_dump_json())
    batch = tracker.track_batch([{"messages": m, "now": NOW} for m in (BOOKING[:1], BOOKING)])
    with ThreadPoolExecutor(2) as pool:
        threads = list(pool.map(lambda _: tracker.track(BOOKING, now=NOW), range(2)))
    for turn in (
        tracker.track(BOOKING, stored, NOW),
        tracker.track(BOOKING[3:], stored, NOW),
        asyncio.run(tracker.atrack(BOOKING, now=NOW)),
        batch[1][-1],
        *threads,
    ):
        assert (turn.turn, turn.values("BookTable")) == (2, whole.values("BookTable"))


def test_a_long_message_is_read_to_its_end(tracker):
    chatter = "It has been a long week and we are all looking forward to a rest. " * 14
    turn = tracker.track(talk(*(m["content"] for m in BOOKING[:2]), chatter + "Let's say 7:30 pm."))
    assert turn.state["BookTable"]["at"].value == time(19, 30)


def test_retrieval_finds_a_value_among_many(shipped):
    colours = ["crimson", "teal", "amber", "ivory", "slate", "olive"]
    things = ["kettle", "toaster", "blender", "lamp", "rug", "stool", "vase", "clock"]
    products = [f"{colour} {thing}".title() for colour in colours for thing in things]

    def order_product(product: str, quantity: int):
        """Order a product from the shop."""

    tracker = Tracker([order_product, get_weather], catalogues={"product": products})
    turn = tracker.track("I want to order a teal toaster")
    assert turn.state["order_product"]["product"].value == "Teal Toaster"


def test_given_previous_only_the_newer_messages_are_read():
    model = Scripted()
    tracker = Tracker([BookTable], model)
    first = tracker.track(BOOKING[:3])
    assert tracker.track(BOOKING[:4], first) == first
    tracker.track(BOOKING, first)
    assert [exchange.user for exchange in model.exchanges] == [m["content"] for m in BOOKING[::2]]


def test_services_limit_what_is_retrieved():
    model = Scripted()
    Tracker([BookTable, get_weather], model).track("a table please", services=["get_weather"])
    assert [found.service.name for found in model.exchanges[0].knowledge] == ["get_weather"]


def test_the_application_can_edit_the_state():
    tracker = Tracker([BookTable], Scripted())
    edit = Act(act="inform", service="BookTable", slot="day", value="next fri")
    turn = tracker.apply(tracker.track("hello"), [edit], NOW)
    assert (turn.turn, turn.values("BookTable")["day"].strftime("%a")) == (0, "Fri")


def test_a_day_waits_for_its_time():
    def remind(when: datetime):
        """Set a reminder."""

    said = {
        t: [Act(act="inform", service="remind", slot="when", value=t)] for t in ("friday", "3pm")
    }
    turn = Tracker([remind], Scripted(said)).track(talk("friday", "What time?", "3pm"), now=NOW)
    assert turn.values("remind") == {"when": datetime(2027, 3, 12, 15)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"messages": "x" * 20_001}, "limit is 20,000"),
        ({"messages": "hi", "now": "soon"}, "`now` must be"),
        ({"messages": "hi", "services": ["BookTabel"]}, "Did you mean 'BookTable'"),
        (
            {"messages": "hi", "previous": {"tasks": [{"service": "x", "intent": "x"}]}},
            "another schema",
        ),
    ],
)
def test_bad_input_is_explained(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Tracker([BookTable], Scripted()).track(**arguments)


def test_the_card_calibrates_a_confidence_and_changes_no_value(shipped):
    def city(calibration):
        limits = shipped.thresholds.model_copy(update={"calibration": calibration})
        tracker = Tracker([get_weather], QuestionReader(shipped.runtime, limits))
        return tracker.track(talk("weather in Oslo?")).state["get_weather"]["city"]

    raw, flat = city((1.0, 0.0)), city((0.0, 0.0))
    assert (flat.value, flat.confidence) == (raw.value, 0.5)
    assert raw.confidence > 0.9


def test_given_acts_put_no_value_in_the_users_mouth():
    read_back = {"guests": "4", "at": "7pm", "name": "Ivan"}
    acts = [
        {"act": "confirm", "service": "BookTable", "slot": slot, "value": value}
        for slot, value in read_back.items()
    ]
    messages = talk("a table for 4 at 7pm, name Ivan", "4 people at 7pm for Ivan?", "make it 6")
    messages[1]["acts"] = acts
    turn = Tracker([BookTable]).track(messages, now=NOW)
    informs = [act for act in turn.acts if act.role == "user" and act.act == "inform"]
    assert [(act.slot, act.value) for act in informs] == [("guests", "6")]
