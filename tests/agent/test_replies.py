"""Templates, and what an LLM may and may not reword."""

import pytest

from kgdst_agent.agent import Agent, Answer
from kgdst_agent.errors import InputError, ModelError
from kgdst_agent.tracker import Tracker
from tests.agent.worlds import PAGES, Chat, Labelled, book_taxi, leave_review, to_acts
from tests.scripted import Scripted

TAXI = "start book_taxi; pickup_place=Soho; destination=Kew"


def taxi(**options):
    return Chat(Agent(Labelled([book_taxi, leave_review]), sessions=":memory:", **options))


def test_templates_are_overridden_by_name_or_by_slot(tmp_path):
    file = tmp_path / "replies.yaml"
    file.write_text('started: ""\nask: "{{ slot }}, please?"\nask.destination: Where to?\n')
    chat = taxi(templates=file)
    assert chat.say("book a taxi").text == "pickup place, please?"
    assert chat.say("pickup_place=Soho").text == "Where to?"


@pytest.mark.parametrize(
    ("templates", "message"),
    [
        ({"confrim": "x"}, "Did you mean 'confirm'"),
        ({"ask": "{{ slto }}"}, "Did you mean 'slot'"),
        ({"ask": "{% if"}, "not valid Jinja"),
        ({"ask": 3}, "must be text"),
        ({"confirm": "Shall I?"}, "must show"),
        (["ask"], "must be a mapping"),
    ],
)
def test_a_bad_template_is_refused_at_once(templates, message):
    with pytest.raises(InputError, match=message):
        taxi(templates=templates)


def test_a_template_cannot_run_code_or_hide_an_outcome_by_failing():
    chat = taxi(templates={"done": "{{ task.__class__.__mro__ }}"})
    chat.say(TAXI)
    assert chat.say("yes").text == "Done: book taxi (pickup place: Soho; destination: Kew)."


def test_a_users_words_stay_text_and_cannot_pose_as_another_argument():
    reply = taxi().say("start leave_review; review={{ 7 * 7 }};tip: 90")
    assert 'with review: "{{ 7 * 7 }};tip: 90". Shall' in reply.text


def test_both_reply_modules_can_be_replaced():
    chat = taxi(replies=lambda move: f"<{move.name}>", answers=lambda question, *_: Answer("Yes."))
    assert chat.say("book a taxi").text == "<started> <ask>"
    assert chat.say("undefined").text == "Yes. <ask>"


class Writer(Scripted):
    def write(self, system, user):
        if isinstance(self.text, Exception):
            raise self.text
        return self.text


@pytest.fixture(scope="module")
def tracker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    (folder / "parking.md").write_text(PAGES["town"]["parking.md"])
    return Tracker([book_taxi], Writer(), folder)


def ask_for_destination(tracker, text):
    tracker.model.text = text
    chat = Chat(Agent(tracker, sessions=":memory:"))
    return chat, chat.say("a taxi from Soho", "start book_taxi; pickup_place=Soho")


def test_only_the_first_model_of_an_escalation_phrases():
    writer, plain = Writer(), Scripted()
    writer.text = "And your destination?"
    for models, question in [((writer, plain), writer.text), ((plain, writer), "the destination?")]:
        models[0].script["a taxi"] = to_acts("start book_taxi; pickup_place=Soho")
        agent = Agent(Tracker([book_taxi], models[0], escalate_to=models[1]), sessions=":memory:")
        assert agent.respond("a taxi").text.endswith(question)


def test_an_llm_phrases_questions_but_not_read_backs_or_outcomes(tracker):
    chat, reply = ask_for_destination(tracker, "And what's your destination today?")
    assert reply.text.endswith("And what's your destination today?")
    assert chat.say("Kew", "destination=Kew").text == (
        "Please confirm: book taxi with pickup place: Soho; destination: Kew. Shall I go ahead?"
    )
    assert chat.say("yes").text == "Done: book taxi (pickup place: Soho; destination: Kew)."


@pytest.mark.parametrize(
    "text",
    [
        "Your taxi is on its way! Which destination?",
        "Now that it is booked, which destination?",
        "Which destination, for 20 pounds?",
        "What is your card number?",
        "",
        ModelError("down"),
    ],
)
def test_a_phrasing_that_strays_gives_way_to_the_template(tracker, text):
    assert ask_for_destination(tracker, text)[1].text.endswith(". What is the destination?")


@pytest.mark.parametrize(
    ("text", "is_used"),
    [("Yes, it is free.", True), ("It costs 5 a day.", False), ("Yes, see prices.pdf", False)],
)
def test_an_llms_answer_never_replaces_the_quotation_or_its_source(tracker, text, is_used):
    tracker.model.text = text
    reply = Chat(Agent(tracker, sessions=":memory:")).say("Is parking free?", "undefined")
    quoted = '"Parking is free for customers at every salon."\n(Source: parking.md, Parking)'
    assert reply.text == (f"{text}\n{quoted}" if is_used else quoted)
