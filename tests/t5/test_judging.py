"""How answers add up to acts, with the answers given and not decoded."""

import pytest

from kgdst_agent import Act, Task
from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.dialogue.state import Belief, SlotValue
from kgdst_agent.models.t5.judging import judge, worth_reading
from kgdst_agent.models.t5.proposals import described
from kgdst_agent.models.t5.spans import one_slot_a_span
from kgdst_agent.models.t5.vetting import Account, Finding, Thresholds
from kgdst_agent.prompts.answers import Answer
from kgdst_agent.prompts.tokens import END
from kgdst_agent.schema import Intent, Schema, Service, Slot


def function(name, *slots):
    intent = Intent(name, "", tuple(slot.name for slot in slots))
    return Service(name, "", {slot.name: slot for slot in slots}, {name: intent})


SIZES = [Slot(name, "enum", members=("small", "large", "2")) for name in ("box", "label")]
POST = function(
    "post", Slot("to"), Slot("sender"), Slot("email", "email"), Slot("at", "time"), *SIZES
)
TRACK = function("track", Slot("code", pattern=r"^\d{5}$"))
KNOWLEDGE = [Grounding(s, list(s.slots.values()), score=0.4) for s in (POST, TRACK)]
POSTING = Belief(tasks=[Task(service="post", intent="post")])


@pytest.fixture
def read(shipped):
    """Judge a turn whose sheets hold these acts, each written with its own confidence."""

    def account(exchange, grounding, acts):
        sheet, answers = shipped.format.render(exchange, grounding), []
        for question in sheet.questions:
            answer = Answer(question, shipped.format.vocabulary.separator)
            for act in acts:
                for place, token in enumerate(shipped.format.spell(question, [act])):
                    answer.write(token, 1.0 if place else act.confidence)
                    answer.chances[act.act] = act.confidence
            answer.write(END)
            answers.append(answer)
        return Account(grounding, sheet, answers)

    def run(user, *sheets, assistant="Yes?", belief=POSTING):
        schema = Schema({"post": POST, "track": TRACK})
        exchange = Exchange(schema, belief, assistant, user, knowledge=KNOWLEDGE)
        accounts = [account(exchange, *pair) for pair in zip(KNOWLEDGE, sheets, strict=False)]
        acts, _ = judge(exchange, accounts, Thresholds())
        unread = [g.service.name for g in worth_reading(exchange, accounts, Thresholds())]
        return [(a.act, a.slot, a.value) for a in acts if a.role == "user"], unread

    return run


def inform(slot, value, confidence=0.9):
    return Act(act="inform", slot=slot, value=value, confidence=confidence)


def test_one_span_fills_the_likelier_slot(read):
    assert read("Ana", [inform("to", "Ana", 0.7), inform("sender", "Ana")]) == (
        [("inform", "sender", "Ana")],
        [],
    )


def test_a_type_that_fits_beats_a_likelier_slot(read):
    acts, _ = read(
        "a@example.com", [inform("to", "a@example.com"), inform("email", "a@example.com", 0.6)]
    )
    assert acts == [("inform", "email", "a@example.com")]


def test_a_refused_proposal_is_not_taken(read):
    acts, _ = read("no", [Act(act="negate"), inform("to", "Ana")], assistant="To Ana?")
    assert acts == [("negate", None, None)]


def test_an_ordinal_picks_among_the_offers(read):
    offers = [Act(act="offer", slot="at", value=at, role="assistant") for at in ("9:00", "11:30")]
    acts, _ = read("the first one", [*offers, inform("at", "11:30")], assistant="9:00 or 11:30?")
    assert acts == [("inform", "at", "9:00")]


def test_an_unexplained_turn_goes_to_another_service_or_is_out_of_scope(read):
    other = Act(act="undefined", confidence=0.9)
    assert read("where is 12345", [other])[1] == ["track"]
    acts, _ = read("where is 12345", [other], [inform("code", "12345")])
    assert acts == [("inform", "code", "12345")]
    acts, _ = read("do you sell stamps", [other], [inform("code", "stamps")])
    assert acts == [("undefined", None, None)]


def test_only_two_dates_share_their_words():
    def found(slot, kind, confidence, fit=0):
        return Finding(inform(slot, "friday", confidence), (0, 6), fit, kind)

    def kept(*findings):
        return [
            f.act.slot for f in one_slot_a_span(findings, "friday", Thresholds(shared_span=0.7))
        ]

    assert kept(found("first", "date", 0.9), found("last", "date", 0.8)) == ["first", "last"]
    assert kept(found("first", "date", 0.9), found("last", "date", 0.6)) == ["first"]
    assert kept(found("from", "text", 1.0), found("to", "text", 1.0)) == ["from"]
    # A value out of bounds is reported as that, and does not slip into free text.
    assert kept(found("amount", "number", 0.99, fit=-1), found("payee", "text", 0.9)) == ["amount"]


def test_answering_a_question_about_another_function_turns_to_it(read):
    asked = Act(act="request", slot="code", role="assistant", confidence=0.9)
    elsewhere = Act(act="undefined", confidence=0.9)
    answer = [asked, inform("code", "12345"), elsewhere]
    assert read("12345", [elsewhere], answer)[0] == [("inform", "code", "12345")]
    assert read("12345", [elsewhere], answer[1:])[0] == [("undefined", None, None)]


def assistant_does(act, slot=None, value=None):
    return Act(act=act, slot=slot, value=value, role="assistant")


@pytest.mark.parametrize(
    ("user", "answers", "slots"),
    [
        ("large", [inform("box", "large", 0.95), inform("label", "large", 0.7)], ["box"]),
        (
            "both large",
            [inform("box", "large", 0.99), inform("label", "large", 0.95)],
            ["box", "label"],
        ),
        ("large, large", [inform("box", "large"), inform("label", "large", 0.7)], ["box", "label"]),
        ("at 2 pm", [inform("at", "2 pm", 0.7), inform("box", "2")], ["at"]),
        ("Large Hall", [inform("to", "Large Hall"), inform("box", "large")], ["to", "box"]),
    ],
)
def test_a_named_member_competes_for_its_words(read, user, answers, slots):
    assert [slot for _, slot, _ in read(user, answers)[0]] == slots


def test_a_short_answer_to_two_questions_is_split_between_them(read):
    asked = [assistant_does("request", slot) for slot in ("to", "sender")]
    answers = [inform("to", "Ana Bo"), inform("sender", "Bo", 0.8)]
    assert read("Ana Bo", [*asked, *answers])[0] == [
        ("inform", "to", "Ana"),
        ("inform", "sender", "Bo"),
    ]
    assert read("Ana Bo", answers)[0] == [("inform", "to", "Ana Bo")]
    answers = [inform("to", "the bank"), inform("sender", "bank", 0.8)]
    assert read("the bank", [*asked, *answers])[0] == [("inform", "to", "the bank")]


def test_going_on_with_other_details_takes_an_offer(read):
    offer, details = assistant_does("offer", "at", "9:00"), inform("to", "Ana")

    def times(*answers, **options):
        acts, _ = read("send it to Ana", answers, assistant="9:00 or 11:30?", **options)
        return [value for _, slot, value in acts if slot == "at"]

    assert times(offer, details) == ["9:00"]
    assert times(offer) == []
    assert times(offer, details, Act(act="negate")) == []
    assert times(offer, assistant_does("offer", "at", "11:30"), details) == []
    for slot in ("to", "at"):  # A correction is no acceptance, and the user's own time stands.
        known = {"post": {slot: SlotValue(value="8:00", text="8:00")}}
        assert times(offer, details, belief=POSTING.model_copy(update={"state": known})) == []


def test_a_search_result_is_offered_by_its_name_alone():
    slots = {slot.name: slot for slot in (Slot("name"), Slot("opens"), *SIZES)}
    search = Intent("find", "", optional=tuple(slots), read_only=True)
    service = Service("find", "", slots, {"find": search})
    values = {"name": "Box Barn", "opens": "9:00", "box": "large"}
    offers = [assistant_does("offer", *pair) for pair in values.items()]

    def offered(acts, status="ready"):
        belief = Belief(tasks=[Task(service="find", intent="find", status=status)])
        exchange = Exchange(Schema({"find": service}), belief, "", "")
        return [a.slot for a in acts if described(a, acts, exchange, service).act == "offer"]

    assert offered(offers) == ["name"]
    assert offered(offers[2:]) == ["box"]
    assert offered([*offers, assistant_does("notify_failure")]) == list(values)
    assert offered(offers, "collecting") == list(values)


def test_a_first_message_can_give_values_to_two_services(read):
    def slots(post, track):
        acts, _ = read("post it to Ana, and find 12345", post, track, belief=Belief())
        return {slot for _, slot, _ in acts}

    post, more = [Act(act="inform_intent", value="post"), inform("to", "Ana")], Act(act="undefined")
    assert slots([*post, more], [inform("code", "12345")]) == {None, "to", "code"}
    assert slots([*post, more], [inform("code", "12345", 0.55)]) == {None, "to"}
    assert slots(post, [inform("code", "12345")]) == {None, "to"}
