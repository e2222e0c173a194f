"""Each conversation in repairs.yaml, read by a scripted model and by the real one."""

import re
from pathlib import Path

import pytest
import yaml

from kgdst_agent.agent import Agent
from tests.agent.worlds import NOW, WORLDS, Chat, values

REPAIRS = yaml.safe_load(Path(__file__).with_name("repairs.yaml").read_text())
MODELS = [
    pytest.param(False, id="scripted"),
    pytest.param(True, id="real", marks=pytest.mark.real_repair),
]


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("kind", REPAIRS)
@pytest.mark.parametrize("is_real", MODELS)
def test_repair(trackers, tmp_path, is_real, kind, world):
    chat, reply = Chat(None), None
    for step in REPAIRS[kind][world]:
        # A new agent for each turn, as after a restart.
        chat.agent = Agent(trackers(world, is_real), sessions=tmp_path / "sessions.db")
        if "edit" in step:
            reply = chat.agent.edit(reply.turn.active.service, step["edit"], chat.session, NOW)
        else:
            reply = chat.say(step["say"], step.get("as", ""), step.get("now", NOW))
        where = f"{step.get('say')!r} got {reply.text!r}"
        asked = [a.slot for a in chat.agent.sessions.load(chat.session).acts if a.act == "request"]
        if "status" in step:
            assert [call.status for call in reply.calls] == [step["status"]], where
            assert ("Done" in reply.text) == (step["status"] == "done"), where
        else:
            assert [call.arguments for call in reply.calls] == step.get("calls", []), where
        assert step.get("has", "") in reply.text, where
        if "asks" in step:
            assert asked == [step["asks"]], where
        if "task" in step:
            assert reply.turn.active.intent == step["task"], where
        if "values" in step:
            assert values(reply) == step["values"], where


def test_every_known_kind_of_failure_has_a_conversation(shared):
    kinds = re.findall(r"^\| (.+?) \|", (shared / "repair.md").read_text(), re.MULTILINE)[2:]
    assert kinds == list(REPAIRS)
