"""Retrieval among many functions, with the real encoder and Chroma."""

from kgdst_agent import Act, Tracker, Turn
from kgdst_agent.knowledge.retriever import HITS
from tests.scripted import Scripted


def test_a_task_that_is_crowded_out_of_the_hits_is_not_left_far_behind():
    tools = [{"name": f"weather_{n}", "description": "Forecast rain."} for n in range(HITS + 5)]
    model = Scripted()
    tracker = Tracker([*tools, {"name": "pay_tax", "description": "Pay a tax bill."}], model)
    paying = tracker.apply(Turn(), [Act(act="inform_intent", service="pay_tax", value="pay_tax")])
    tracker.track("will it rain?", paying)
    best, *_, active = model.exchanges[0].knowledge
    assert active.service.name == "pay_tax"
    assert best.score - 0.2 < active.score < best.score
