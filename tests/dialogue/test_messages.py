import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from kgdst_agent import InputError
from kgdst_agent.dialogue.messages import to_messages
from kgdst_agent.dialogue.unread import cursor_after, first_unread


def test_langchain_and_openai_messages_read_alike():
    call = {"name": "f", "args": {}, "id": "1"}
    langchain = [
        SystemMessage("be kind"),
        HumanMessage([{"type": "text", "text": "hi"}, {"type": "image", "url": "x"}]),
        AIMessage("", tool_calls=[call]),
        ToolMessage("42", tool_call_id="1"),
        AIMessage("hello"),
    ]
    openai = [
        {"role": "developer", "content": "be kind"},
        {"role": "user", "content": "hi"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "42"},
        {"role": "assistant", "content": "hello"},
    ]
    for messages in (langchain, openai, [("human", "hi"), ("ai", "hello")]):
        found = [(message.role, message.content) for message in to_messages(messages)]
        assert found == [("user", "hi"), ("assistant", "hello")]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ({"role": "user", "content": "hi"}, "must be a list"),
        ([{"content": "hi"}], "Message 1 has no role"),
        ([{"role": "usr", "content": "hi"}], "Did you mean 'user'"),
        ([{"role": "user", "text": "hi"}], 'no "content"'),
        ([{"role": "user", "content": 4}], "must be text"),
        ([{"role": "assistant", "content": "x", "acts": [{"act": "sing"}]}], "acts.0.act"),
    ],
)
def test_a_bad_message_is_named(messages, cause):
    with pytest.raises(InputError, match=cause):
        to_messages(messages)


def talk(*texts):
    """Lower-case texts are the user's."""
    return to_messages([("user" if text.islower() else "assistant", text) for text in texts])


@pytest.mark.parametrize(
    ("later", "unread"),
    [
        (["hi", "A?", "one", "B?", "yes"], []),
        (["hi", "A?", "one", "B?", "yes", "C?", "yes"], ["C?", "yes"]),
        (["B?", "yes", "C?", "two"], ["C?", "two"]),
        (["C?", "two"], ["C?", "two"]),
        (["C?", "yes"], ["C?", "yes"]),
        (["C?", "yes", "D?", "two"], ["C?", "yes", "D?", "two"]),
        (["B?", "yes", "C?", "yes", "D?", "two"], ["C?", "yes", "D?", "two"]),
    ],
)
def test_the_unread_messages_are_found_in_a_whole_trimmed_or_new_list(later, unread):
    cursor = cursor_after(talk("hi", "A?", "one", "B?", "yes"), 5)
    assert later[first_unread(talk(*later), cursor) :] == unread
