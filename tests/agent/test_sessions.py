"""Sessions: what is kept, what is undone, and what a bad store or a bad name does."""

import json
import sqlite3
from contextlib import closing

import pytest

from kgdst_agent.agent import Agent
from kgdst_agent.errors import InputError, StorageError
from tests.agent.worlds import NOW, Chat, Labelled, book_table, book_taxi, values

TAXI = "start book_taxi; pickup_place=Soho; destination=Kew"


def open_chat(store=None, functions=(book_taxi, book_table)):
    return Chat(Agent(Labelled(list(functions)), sessions=store))


def test_sessions_are_listed_exported_and_deleted(store):
    chat, other = open_chat(store), open_chat(store)
    chat.say("start book_taxi; pickup_place=Łódź\x00');DROP TABLE kgdst_turns;--")
    assert values(other.say("book a taxi")) == {}
    sessions = chat.agent.sessions
    assert [(s.name, s.turns) for s in sessions.list()[:2]] == [
        (other.session, 1),
        (chat.session, 1),
    ]
    exported = json.loads(json.dumps(sessions.export(chat.session)))
    assert exported["format"] == 1 and len(exported["history"]) == 1
    assert (
        exported["state"]["book_taxi"]["pickup_place"]["value"]
        == "Łódź\x00');DROP TABLE kgdst_turns;--"
    )
    assert sessions.delete(chat.session) and not sessions.delete(chat.session)
    assert chat.agent.history(chat.session) == [] and len(chat.agent.history(other.session)) == 1
    with pytest.raises(InputError, match="Unknown session"):
        sessions.export(chat.session)


def test_undo_goes_back_as_far_as_the_last_call(store):
    chat = open_chat(store)
    assert chat.agent.undo(chat.session).text == "There is nothing to undo."
    chat.say(TAXI)
    chat.say("destination=Bow")
    reply = chat.agent.undo(chat.session)
    assert values(reply)["destination"] == "Kew" and "destination: Kew. Shall I" in reply.text
    assert chat.say("yes").calls[0].arguments["destination"] == "Kew"
    chat.say("book a table")
    assert chat.agent.undo(chat.session).turn.active.status == "done"
    assert "never takes back a call" in chat.agent.undo(chat.session).text
    assert [entry.user for entry in chat.agent.history(chat.session)] == [TAXI, "yes"]
    assert not chat.say("yes").calls


def test_values_keep_their_types_in_the_store():
    chat = open_chat()
    chat.say("start book_table; date=today")
    assert chat.say("hello").state["book_table"]["date"].value == NOW.date()


def test_the_default_store_is_private_and_deleting_erases_it(monkeypatch, tmp_path):
    monkeypatch.setenv("KGDST_DATA", str(tmp_path / "data"))
    chat, file = open_chat(), tmp_path / "data" / "sessions.db"
    chat.say(TAXI)
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert b"Soho" in file.read_bytes()
    chat.agent.reset(chat.session)
    assert b"Soho" not in file.read_bytes() and list(file.parent.iterdir()) == [file]


def test_a_session_outlives_a_change_of_schema():
    chat = open_chat()
    chat.say("start book_table; guests=2")
    chat.say(TAXI)
    chat.agent = open_chat(functions=[book_table]).agent
    reply = chat.say("yes")
    assert not reply.calls and list(reply.state) == ["book_table"]


def test_a_value_that_the_schema_no_longer_allows_is_asked_for_again():
    def book_taxi(pickup_place: str, destination: int): ...

    chat = open_chat()
    chat.say(TAXI)
    chat.agent = open_chat(functions=[book_taxi]).agent
    reply = chat.say("yes")
    assert not reply.calls and values(reply) == {"pickup_place": "Soho"}


def test_the_state_does_not_grow_with_the_turns():
    chat, sizes = open_chat(":memory:"), []
    for number in range(10, 70):
        chat.say(f"start book_taxi; pickup_place=Pier {number}; destination=Kew")
        chat.say("yes")
        sizes.append(len(chat.agent.sessions.load(chat.session).model_dump_json()))
    assert sizes[-1] < sizes[5] + 20


@pytest.mark.parametrize("name", ["", None, 7, "a" * 201, "a\x00", "\ud800"])
def test_a_bad_session_name_is_refused(name):
    with pytest.raises(InputError, match="cannot name a session"):
        open_chat(":memory:").agent.respond("hello", name)


@pytest.mark.parametrize(
    ("text", "message"), [(None, "must be a string"), ("a" * 10**7, "limit")], ids=["none", "long"]
)
def test_a_bad_message_is_refused_and_not_saved(text, message):
    chat = open_chat(":memory:")
    with pytest.raises(InputError, match=message):
        chat.say(text)
    assert chat.agent.sessions.list() == []


@pytest.mark.parametrize("damage", [lambda data: b"notes" * 999, lambda data: data[:5000]])
def test_a_damaged_file_is_reported_and_left_as_it_is(tmp_path, damage):
    file = tmp_path / "sessions.db"
    open_chat(file).say(TAXI)
    file.write_bytes(damaged := damage(file.read_bytes()))
    with pytest.raises(StorageError, match=r"sessions\.db.*left as it is"):
        open_chat(file).say("hello")
    assert file.read_bytes() == damaged


@pytest.mark.parametrize(
    ("change", "message"),
    [("conversation = '{\"turn\": 3'", "is damaged"), ("format = 2", "Upgrade kgdst-agent")],
)
def test_an_unreadable_session_is_reported_and_spares_the_others(tmp_path, change, message):
    file = tmp_path / "sessions.db"
    chat = open_chat(file)
    chat.say(TAXI)
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(f"UPDATE kgdst_sessions SET {change}")
    content = file.read_bytes()
    with pytest.raises(StorageError, match=message):
        chat.say("yes")
    assert file.read_bytes() == content
    assert "Soho" in open_chat(file).say(TAXI).text
    assert chat.agent.sessions.delete(chat.session)


def test_a_store_that_cannot_be_opened_is_named_without_its_password(tmp_path):
    pytest.importorskip("psycopg")
    for place in (
        f"postgresql://ana:secret@/db?host={tmp_path}",
        "mysql://ana:secret@/db",
        tmp_path,
    ):
        with pytest.raises(StorageError) as caught:
            open_chat(place)
        assert "secret" not in str(caught.value)
