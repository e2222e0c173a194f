import json
import logging
import traceback
from threading import Event

import httpx2
import pytest
import tiktoken

from kgdst_agent import HostedModel, ModelError, Tracker
from kgdst_agent.models import llm_tokens
from tests.llm.hotel import SCHEMA, answer, exchange, inform

KEY = "hunter2-very-secret"
NORTH = answer(inform("area", "north"), inform("nights", "three"), inform("guest", "John Doe"))


def completion(content=NORTH, finish="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    usage = {"prompt_tokens": 500, "completion_tokens": 40}
    return httpx2.Response(200, json={"choices": [choice], "usage": usage})


def failure(status, message="", code=None):
    return httpx2.Response(status, json={"error": {"message": message, "code": code}})


def mocked(reply, base_url="http://127.0.0.1/v1", **options):
    requests = []

    def serve(request):
        requests.append(request)
        if isinstance(reply, Exception):
            raise reply
        return reply

    client = httpx2.Client(transport=httpx2.MockTransport(serve))
    return HostedModel("m", base_url, http_client=client, **{"api_key": KEY} | options), requests


def test_a_turn_is_typed_checked_and_counted(caplog):
    caplog.set_level(logging.DEBUG)
    model, requests = mocked(completion())
    turn = Tracker(SCHEMA, model).track("a hotel up north for three nights")
    assert {slot: v.value for slot, v in turn.state["hotel"].items()} == {
        "area": "north",
        "nights": 3,
    }
    assert (turn.usage.prompt_tokens, turn.usage.completion_tokens) == (500, 40)
    body = json.loads(requests[0].content)
    assert set(body) == {"model", "messages", "response_format", "max_completion_tokens"}
    assert body["response_format"]["json_schema"]["strict"] is True
    assert KEY not in caplog.text + turn.model_dump_json() + str(turn.trace) + repr(model)


def test_other_servers_dialects():
    model, requests = mocked(completion(" Hi. "), dialect="json_object", max_tokens=9, seed=1)
    model.read([exchange("hi")])
    assert model.write("Be kind.", "hi") == "Hi."
    read, written = (json.loads(request.content) for request in requests)
    assert set(read["response_format"]) == {"type", "schema"}
    assert set(written) == {"model", "messages", "max_tokens", "seed"}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (completion(None, refusal="I cannot help."), "refused the turn: I cannot help"),
        (completion(None, "content_filter"), "content filter"),
        (completion('{"user": [', "length"), "cut off"),
        (failure(429, code="insufficient_quota"), "no quota left"),
        (failure(429), "limiting the rate"),
        (failure(401, f"Wrong key {KEY[:9]}"), "rejected the key"),
        (failure(404, f"No model m for {KEY}\x1b[2J"), "404: No model m for"),
        (httpx2.Response(502, text="Bad gateway"), "502: Bad gateway. Try again"),
        (httpx2.Response(200, text=f"<html>{KEY}</html>"), "not a chat completion"),
        (httpx2.Response(200, json={"choices": []}), "not a chat completion"),
        (httpx2.ReadTimeout(KEY), "did not answer in 30 s"),
        (httpx2.ConnectError(f"no route, {KEY}"), "cannot be reached: no route"),
    ],
)
def test_faults_are_clear_and_hold_no_key(reply, message):
    model, requests = mocked(reply)
    with pytest.raises(ModelError, match=message) as caught:
        model.read([exchange("hi")])
    assert KEY[:9] not in "".join(traceback.format_exception(caught.value))
    assert str(caught.value).isprintable()
    assert len(requests) == 1


@pytest.mark.parametrize("content", [None, "Hello!", '{"acts": []}'])
def test_unreadable_output_leaves_the_state(content):
    before = Tracker(SCHEMA, mocked(completion())[0]).track("a hotel up north for three nights")
    after = Tracker(SCHEMA, mocked(completion(content))[0]).track("south", before)
    assert after.unreadable
    assert after.state == before.state != {}


def test_the_environments_key_goes_only_to_the_environments_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    for base_url, port, key in [(None, 1, KEY), ("http://127.0.0.1:2/v1", 2, "none")]:
        model, requests = mocked(completion(), base_url, api_key=None)
        model.write("", "hi")
        assert (requests[0].url.port, requests[0].headers["authorization"]) == (
            port,
            f"Bearer {key}",
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a key"),
        ({"name": ""}, "no name"),
        ({"api_key": "a\nb"}, "line break"),
        ({"base_url": "localhost:8080"}, "scheme"),
        ({"dialect": "json"}, "Unknown dialect"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ModelError, match=message):
        HostedModel(**{"name": "m"} | options)


def test_tiktoken_fits_the_prompt(monkeypatch):
    ranks = {bytes([byte]): byte for byte in range(256)}
    special = {"<|endoftext|>": 256}
    bytewise = tiktoken.Encoding(
        "bytes", pat_str=r"[\s\S]", mergeable_ranks=ranks, special_tokens=special
    )
    monkeypatch.setattr(tiktoken, "get_encoding", lambda name: bytewise)
    turn = exchange("<|endoftext|>")
    whole = mocked(completion())[0].read([turn])[0].prompt
    fitted = mocked(completion(), budget=len(whole) - 5)[0].read([turn])[0].prompt
    assert ("Service taxi" in whole, "Service taxi" in fitted) == (True, False)
    model, requests = mocked(completion(), budget=100)
    with pytest.raises(ModelError, match="larger `budget`"):
        model.read([turn])
    assert requests == []


def test_a_download_that_hangs_is_waited_for_once(monkeypatch):
    over, tries = Event(), []

    def hang(name):
        tries.append(over.wait(60))
        raise OSError("offline")

    monkeypatch.setattr(tiktoken, "get_encoding", hang)
    monkeypatch.setattr(llm_tokens, "PATIENCE", 0.05)
    assert [llm_tokens.fits("abc" * 100, budget) for budget in (99, 100)] == [False, True]
    assert tries == []
    over.set()


def test_a_real_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server)
    tracker = Tracker(SCHEMA, "openai:smollm")
    assert "Paris" in tracker.model.write("Be brief.", "What is the capital of France?")
    model = HostedModel("smollm", server, timeout=120)
    turn = Tracker(SCHEMA, model).track("a hotel in the north for three nights")
    assert not turn.unreadable
    assert set(json.loads(turn.trace.output)) == {"assistant", "user"}
    assert turn.usage.prompt_tokens > turn.usage.completion_tokens > 0


def test_a_real_servers_faults(server):
    with pytest.raises(ModelError, match="cut off"):
        HostedModel("smollm", server, max_completion_tokens=2).write("", "Tell me a long story.")
    with pytest.raises(ModelError, match=r"answered 400: .*context"):
        HostedModel("smollm", server).write("", "word " * 3000)
