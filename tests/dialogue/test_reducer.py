import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgdst_agent.dialogue.acts import Act, ActName
from kgdst_agent.dialogue.reducer import MENTIONS_KEPT, as_said, missing, reduce
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Intent, Schema, Service, Slot


def service(name, slots, *intents):
    return Service(name, "", {s.name: s for s in slots}, {i.name: i for i in intents})


SCHEMA = Schema(
    {
        "hire": service(
            "hire",
            [
                Slot("city"),
                Slot("branch", depends_on=("city",)),
                Slot("days", "integer"),
                Slot("extras", is_list=True),
            ],
            Intent("hire", "", ("city", "days"), ("branch", "extras")),
        ),
        "inns": service(
            "inns",
            [Slot("town"), Slot("inn"), Slot("stars"), Slot("phone")],
            Intent("find", "", ("town",), ("stars",), read_only=True),
            Intent("book", "", ("town", "inn")),
        ),
    }
)


def user(act, slot=None, value=None, service="hire"):
    return Act(act=act, service=service, slot=slot, value=value)


def assistant(act, slot=None, value=None, service="hire"):
    return Act(act=act, service=service, slot=slot, value=value, role="assistant")


def refuse_bad(service, slot, act, known):
    if act.value == "bad":
        raise InvalidValueError("no good")
    return as_said(service, slot, act, known)


def after(*turns):
    belief = Belief()
    for acts in turns:
        belief, _ = reduce(SCHEMA, belief, acts, refuse_bad)
    return belief


def values(belief, service="hire"):
    return {name: held.value for name, held in belief.state.get(service, {}).items()}


FULL = [user("inform", "city", "Oslo"), user("inform", "days", 2)]
READ_BACK = [assistant("confirm", "city", "Oslo"), assistant("confirm", "days", 2)]


def test_an_inform_starts_its_task():
    belief = after([user("inform", "city", "Oslo")])
    assert [(t.intent, t.status) for t in belief.tasks] == [("hire", "collecting")]


@pytest.mark.parametrize(
    ("reply", "status", "days"),
    [
        ([user("affirm")], "ready", 2),
        ([user("negate")], "confirming", 2),
        ([user("affirm"), user("inform", "days", 3)], "confirming", 3),
        ([user("affirm"), user("inform", "days", "bad")], "confirming", 2),
        ([user("affirm"), user("negate")], "confirming", 2),
    ],
)
def test_only_a_plain_yes_makes_a_task_ready(reply, status, days):
    belief = after(FULL, READ_BACK + reply)
    assert (belief.active.status, values(belief)["days"]) == (status, days)


def test_a_yes_to_another_question_is_no_approval():
    belief = after(FULL, [assistant("request", "extras"), user("affirm")])
    assert belief.active.status == "confirming"


def test_a_change_withdraws_the_approval():
    belief = after(FULL, [*READ_BACK, user("affirm")], [user("inform", "days", 5)])
    assert belief.active.status == "confirming"


def test_a_refused_value_is_reported_and_spoils_nothing():
    acts = [user("inform", "days", "bad"), user("inform", "city", "Bergen")]
    belief, problems = reduce(SCHEMA, after(FULL), acts, refuse_bad)
    assert values(belief) == {"city": "Bergen", "days": 2}
    assert [(p.slot, p.reason) for p in problems] == [("days", "no good")]


def test_an_offer_counts_only_once_it_is_taken():
    offer = assistant("offer", "branch", "Airport")
    assert "branch" not in values(after(FULL, [offer]))
    assert "branch" not in values(after(FULL, [offer, user("negate")]))
    assert values(after(FULL, [offer, user("affirm")]))["branch"] == "Airport"


def test_a_yes_does_not_pick_among_several_offers():
    offers = [assistant("offer", "branch", "Airport"), assistant("offer", "branch", "Docks")]
    assert "branch" not in values(after(FULL, [*offers, user("affirm")]))


def test_select_takes_an_earlier_result_but_not_its_attributes():
    offers = [assistant("offer", "inn", "Blue", "inns"), assistant("offer", "stars", "4", "inns")]
    belief = after(
        [user("inform", "town", "Ely", "inns")],
        [*offers, user("request", "phone", service="inns")],
        [assistant("inform", "phone", "555", "inns"), user("select", service="inns")],
    )
    assert values(belief, "inns") == {"town": "Ely", "inn": "Blue"}


def test_lists_are_edited_item_by_item():
    belief = after(
        [user("add", "extras", "map"), user("add", "extras", "seat")],
        [user("add", "extras", "Map"), user("add", "extras", "rack")],
        [user("remove", "extras", "seat")],
    )
    assert values(belief) == {"extras": ["map", "rack"]}
    assert values(after([user("add", "extras", "map")], [user("remove", "extras", "map")])) == {}


def test_a_dependent_value_goes_stale():
    belief = after([*FULL, user("inform", "branch", "Docks")], [user("inform", "city", "Bergen")])
    assert values(belief) == {"city": "Bergen", "days": 2}


def test_no_preference_does_not_fill_a_required_slot():
    belief = after([user("inform", "city", "Oslo"), user("dontcare", "days")])
    assert belief.state["hire"]["days"].dontcare
    assert belief.active.status == "collecting"


def test_cancelling_drops_the_values_and_uncovers_the_task_before():
    belief = after(FULL, [user("inform", "town", "Ely", "inns")], [user("cancel", service="inns")])
    assert set(belief.state) == {"hire"}
    assert [(t.service, t.status) for t in belief.tasks] == [
        ("inns", "cancelled"),
        ("hire", "confirming"),
    ]


def test_a_finished_task_keeps_its_values_and_a_second_run_starts_empty():
    done = [FULL, [assistant("notify_success"), user("thank_you")]]
    assert (after(*done).active.status, values(after(*done))["days"]) == ("done", 2)
    assert values(after(*done, [user("inform_intent")])) == {}


ACTS = st.builds(
    Act,
    act=st.sampled_from(ActName.__args__),
    service=st.sampled_from(["hire", "inns", "other", None]),
    slot=st.sampled_from(["city", "branch", "days", "extras", "town", "inn", "phone", "?", None]),
    value=st.sampled_from(["a", "b", "bad", "book", 0, False, None, ["a", "b"], []]),
    role=st.sampled_from(["user", "user", "assistant"]),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(ACTS, max_size=6), max_size=8))
def test_any_acts_leave_a_sound_state(turns):
    belief = Belief()
    for acts in turns:
        before = belief.model_dump_json()
        previous, (belief, _) = belief, reduce(SCHEMA, belief, acts, refuse_bad)
        assert previous.model_dump_json() == before
        assert Belief.model_validate_json(belief.model_dump_json()) == belief
        assert len(belief.mentions) <= MENTIONS_KEPT
        assert len({(t.service, t.intent) for t in belief.tasks}) == len(belief.tasks)
        for name, known in belief.state.items():
            assert known and all(map(SCHEMA.services[name].takes, known))
            assert all(held.dontcare == (held.value is None) for held in known.values())
            assert all(held.value not in ("bad", []) for held in known.values())
        for task in belief.tasks:
            intent = SCHEMA.services[task.service].intents[task.intent]
            if task.status in ("ready", "confirming"):
                assert not missing(intent, belief.state.get(task.service, {}))
        if not any(act.role == "user" for act in acts):
            assert belief.state == previous.state
