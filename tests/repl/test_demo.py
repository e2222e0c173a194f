"""The demo and a schema file, with the shipped model."""

import json
from datetime import date, datetime

import pytest

from kgdst_agent import demo
from kgdst_agent.demo.hotels import Hotels
from kgdst_agent.finetune.datasets.assistant import read_conversations, read_schema


def test_the_functions(tmp_path):
    hotels = Hotels(tmp_path / "demo.db")
    assert [row["name"] for row in hotels.find_hotels("Saltby", 100)] == ["Driftwood Inn"]
    assert "£220" in hotels.book_room("Blue Heron", date(2030, 5, 3), 2, 2)
    (booking,) = Hotels(tmp_path / "demo.db").list_bookings()
    assert "Blue Heron" in hotels.cancel_booking(booking["booking_number"])
    with pytest.raises(ValueError, match="no booking number 1"):
        hotels.cancel_booking(1)


def test_a_stay_cannot_begin_before_the_users_today(shipped):
    agent, now = demo.make_agent(), datetime(2020, 5, 3, 23)
    with pytest.raises(ValueError, match="has passed"):
        agent.edit("book_room", {"check_in": "yesterday"}, now=now)
    reply = agent.edit("book_room", {"check_in": "today"}, now=now)
    assert reply.state["book_room"]["check_in"].value == now.date()


def test_what_the_welcome_suggests_books_a_room(kgdst, shipped):
    suggested = [line.strip() for line in demo.WELCOME.splitlines()[1:]]
    status, out, _ = kgdst("chat", "--json", lines=[*suggested, "yes"])
    found, _, dogs, *_, booked = map(json.loads, out.splitlines())
    assert status == 0
    assert found["calls"] == [{"name": "find_hotels", "arguments": {"town": "Saltby"}}]
    assert dogs["sources"][0]["source"] == "hotels/blue-heron.md"
    (call,) = booked["calls"]
    assert date.fromisoformat(call["arguments"].pop("check_in")).weekday() == 4
    assert call["arguments"] == {"hotel": "Blue Heron", "nights": 2, "guests": 2}
    assert "£220" in booked["reply"]


def test_a_schema_files_calls_count_as_done(kgdst, shipped, tmp_path):
    size = {"type": "string", "enum": ["small", "large"], "description": "The size of the pizza"}
    parameters = {"type": "object", "properties": {"size": size}, "required": ["size"]}
    function = {"name": "order_pizza", "description": "Order a pizza", "parameters": parameters}
    schema, saved = tmp_path / "tools.json", tmp_path / "tests" / "pizza.yaml"
    schema.write_text(json.dumps([{"type": "function", "function": function}]))
    lines = ["I want to order a large pizza", "yes", f"/save {saved}"]
    assert '→ order_pizza(size="large")\n' in kgdst("chat", "--schema", schema, lines=lines)[1]
    assert "schema: ../tools.json" in saved.read_text()
    assert kgdst("test", saved)[0] == 0

    # The same file is a labelled conversation, for `kgdst train` and `kgdst eval`.
    saved.parent.rename(tmp_path / "conversations")
    (conversation,) = read_conversations(tmp_path, read_schema(tmp_path))
    assert [message.role for message in conversation.messages] == ["user", "assistant", "user"]
    assert conversation.messages[0].expect.state
