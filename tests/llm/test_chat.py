import json

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic import SecretStr

from kgdst_agent import Act, InputError, ModelError, Tracker
from kgdst_agent.dialogue.exchange import Reading
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.models.chat import ChatModel
from kgdst_agent.models.escalation import Escalation
from tests.llm.hotel import SCHEMA, answer, exchange, inform
from tests.scripted import Scripted


def chat(*replies):
    return GenericFakeChatModel(messages=iter(replies))


def test_any_chat_model_tracks():
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    blocks = [{"type": "text", "text": f"```json\n{answer(inform('nights', 3))}\n```"}]
    turn = Tracker(SCHEMA, chat(AIMessage(blocks, usage_metadata=usage))).track("3 hotel nights")
    assert turn.state["hotel"]["nights"].value == 3
    assert turn.usage == Usage(prompt_tokens=7, completion_tokens=3)
    assert ChatModel(chat(" Hello. ")).write("Be kind.", "hi") == "Hello."


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"response_metadata": {"stop_reason": "max_tokens"}}, "cut off"),
        ({"response_metadata": {"finish_reason": "SAFETY"}}, "refused"),
        ({"additional_kwargs": {"refusal": "No."}}, "refused the turn: No"),
    ],
)
def test_refusals_and_truncation(fields, message):
    with pytest.raises(ModelError, match=message):
        ChatModel(chat(AIMessage("", **fields))).read([exchange("hi")])


class Broken(GenericFakeChatModel):
    api_key: SecretStr = SecretStr("hunter2")

    def _generate(self, *args, **options):
        raise ConnectionError("hunter2 and sk-abc*** were refused")


def test_a_providers_error_holds_no_key():
    with pytest.raises(ModelError, match=r"ConnectionError: \*\*\* and \*\*\* were refused"):
        ChatModel(Broken(messages=iter([]))).write("", "hi")


class Fixed(Scripted):
    def read(self, exchanges):
        return [self.script[exchange.user] for exchange in exchanges]


def test_only_unsure_turns_are_escalated():
    first = {
        "sure": Reading([Act(act="affirm", confidence=0.9)]),
        "act": Reading([Act(act="affirm", confidence=0.4)]),
        "silence": Reading([], certainty=0.4),
        "garbled": Reading([], unreadable=True),
    }
    second = Scripted({text: [Act(act="negate")] for text in first})
    readings = Escalation(Fixed(first), second).read([*map(exchange, first)])
    assert [turn.user for turn in second.exchanges] == ["act", "silence", "garbled"]
    assert [reading.acts[0].act for reading in readings] == ["affirm", *["negate"] * 3]


@pytest.mark.parametrize("second", [Broken(messages=iter([])), chat("Hello!")])
def test_the_first_reading_outlasts_a_failing_second(second, caplog):
    unsure = Scripted({"3": [Act(**inform("nights", "3"), confidence=0.4)]})
    turn = Tracker(SCHEMA, unsure, escalate_to=second).track("3")
    assert (turn.state["hotel"]["nights"].value, turn.unreadable) == (3, False)
    assert ("keeps its first reading" in caplog.text) == isinstance(second, Broken)


TEXTS = ["somewhere to leave the car", "sing a song", "I love jazz", "good night", "my cat is ill"]
LABELLED = [
    {"messages": [{"role": "user", "content": text, "acts": [inform("parking", True)]}]}
    for text in TEXTS
]


def test_the_most_similar_labelled_turns_are_shown_nearest_last(tmp_path):
    file = tmp_path / "turns.jsonl"
    file.write_text("\r\n".join(map(json.dumps, LABELLED)), encoding="utf-8-sig")
    model = ChatModel(chat(answer(), answer()))
    prompt = Tracker(SCHEMA, model, examples=file).track("a space for my vehicle").trace.prompt
    assert prompt.count("Example:") == 3
    assert TEXTS[0] in prompt.rpartition("Example:")[2]
    assert "Example:" not in Tracker(SCHEMA, model).track("hi").trace.prompt


def test_examples_reach_the_model_that_is_escalated_to():
    unsure = Fixed({"hi": Reading([], certainty=0)})
    tracker = Tracker(SCHEMA, unsure, escalate_to=chat(answer()), examples=LABELLED)
    assert "Example:" in tracker.track("hi").trace.prompt


@pytest.mark.parametrize(
    ("examples", "message"),
    [([["not a message"]], "Example 1"), ([[("user", "hi")]], "no labelled turn"), (3, "a path")],
)
def test_bad_examples(examples, message):
    with pytest.raises(InputError, match=message):
        Tracker(SCHEMA, chat(), examples=examples)


def test_examples_need_a_language_model():
    with pytest.raises(ModelError, match="kgdst train"):
        Tracker(SCHEMA, Scripted(), examples=LABELLED)
