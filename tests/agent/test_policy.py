"""Results, side questions, the task stack, ways out and doubtful values."""

import datetime as dt
import enum

import pytest
from pydantic import BaseModel, model_validator

from kgdst_agent.agent import Agent, Phrases
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.errors import InputError, InvalidValueError
from kgdst_agent.schema import read_only
from tests.agent.worlds import NOW, Chat, Labelled, values

SEARCH = "hotels in Leeds", "start find_hotels; city=Leeds"
TABLE = "a table for 2 tomorrow at 7pm", "start book_table; guests=2; date=tomorrow; time=7pm"


def chat_with(*functions, **options):
    return Chat(Agent(Labelled(list(functions)), sessions=":memory:", **options))


def test_a_whole_conversation_with_the_real_model(trackers):
    chat = Chat(Agent(trackers("bank", True)))
    assert "What is the amount" in chat.say("I want to transfer money").text
    for text in ("40", "Ivan"):
        reply = chat.say(text)
        reply = chat.say("yes") if "Just to check" in reply.text else reply
    assert chat.say("yes").calls[0].arguments == {"amount": 40, "recipient": "Ivan"}


def test_results_are_offered_a_page_at_a_time(town):
    assert town.say(*SEARCH).text == (
        "Here is what I found:\n"
        "1. Grand Plaza (price: 210; phone: 555-0210)\n"
        "2. Blue Inn (price: 120; phone: 555-0120)\n"
        "3. Oak House (price: 150; phone: 555-0150)\n"
        "I have 1 more. Which one would you like?"
    )
    assert town.say("anything else?").text.startswith("How about Nook Hostel")
    assert "That is all" in town.say("no").text
    assert values(town.say("Oak House then"))["hotel"] == "Oak House"


@pytest.mark.parametrize(
    "text",
    ["the second one", "2", "Second.", "I'll take option 2", "blue inn", "can I have the 2nd one?"],
)
def test_an_offer_is_picked_without_the_model(town, text):
    town.say(*SEARCH)
    reply = town.say(text, "cancel")
    assert reply.text == "Blue Inn it is. Okay, book hotel. How many nights?"
    assert values(reply) == {"hotel": "Blue Inn"}


@pytest.mark.parametrize(
    "text", ["not the second one", "the fourth one", "yes", "Blue Inn or Oak House"]
)
def test_an_unclear_choice_picks_nothing(town, text):
    town.say(*SEARCH)
    reply = town.say(text)
    assert "book_hotel" not in reply.state and "Which would you like" in reply.text


def test_naming_a_result_for_another_task_does_not_choose_it(town):
    town.say(*SEARCH)
    reply = town.say("a taxi to the Blue Inn", "start book_taxi; destination=Blue Inn")
    assert [task.intent for task in reply.turn.tasks] == ["find_hotels", "book_taxi"]


def test_a_choice_can_come_with_other_values(town):
    town.say(*SEARCH)
    town.say("Blue Inn for 3 nights", "start book_hotel; nights=3")
    town.agent.undo(town.session)
    assert values(town.say("the second one for 3 nights")) == {"hotel": "Blue Inn", "nights": 3}


def test_cheaper_is_measured_from_the_result_under_discussion(town):
    town.say(*SEARCH)
    town.say("the third one")
    reply = town.say("anything cheaper?")
    assert (
        "1. Nook Hostel" in reply.text and "2. Blue Inn" in reply.text and "Oak" not in reply.text
    )
    assert values(town.say("the first one"))["hotel"] == "Nook Hostel"
    assert town.say("anything cheaper?").text.startswith("I have nothing cheaper. How about Nook")


def test_a_later_train_is_the_next_one_and_the_search_feeds_the_booking():
    @read_only
    def find_trains(date: dt.date):
        times = ["9:05 am", "10:30 am", "11:15 am", "6:00 pm", "12:40 pm"]
        return [{"id": f"T{n}", "departure": time} for n, time in enumerate(times)]

    def buy_ticket(train_id: str, date: dt.date, name: str): ...

    chat = chat_with(find_trains, buy_ticket)
    chat.say("start find_trains; date=tomorrow")
    assert "1. T4" in chat.say("anything later?").text
    assert values(chat.say("1")) == {"train_id": "T4", "date": "2027-03-11"}


def test_a_question_goes_to_the_result_and_then_to_the_documents(town):
    town.say(*SEARCH)
    assert town.say("what's the phone number of the third one?").text.startswith(
        "Oak House has phone: 555-0150."
    )
    reply = town.say("do they allow dogs?", "undefined")
    assert [source.source for source in reply.sources] == ["oak-house.md"]
    assert "except guide dogs" in reply.text and reply.text.endswith("Would you like Oak House?")
    assert "book_hotel" not in reply.state
    assert values(town.say("yes")) == {"hotel": "Oak House"}


def test_with_no_good_passage_it_says_so_and_goes_on(town):
    town.say("a table", "start book_table")
    reply = town.say("who won the world cup in 1966?", "undefined")
    assert reply.text == "Sorry, I don't have any information on that. How many guests?"
    assert not reply.sources


def test_an_empty_search_can_be_changed(town):
    assert (
        "nothing for city: Hull" in town.say("hotels in Hull", "start find_hotels; city=Hull").text
    )
    assert "Blue Inn" in town.say("York then", "city=York").text


def test_a_reference_from_one_call_feeds_another(town):
    town.say(*TABLE)
    assert "booking ref: T-17" in town.say("yes").text
    assert values(town.say("call it off", "start cancel_booking")) == {"booking_ref": "T-17"}


def test_a_figure_that_was_only_looked_up_feeds_nothing():
    @read_only
    def get_balance():
        return {"amount": 500}

    def transfer(amount: int): ...

    chat = chat_with(get_balance, transfer)
    assert "500" in chat.say("get balance").text
    assert values(chat.say("transfer")) == {}


def test_an_sgd_search_leads_to_the_booking_of_its_service():
    slots = [
        {"name": name, "description": name, "is_categorical": False, "possible_values": []}
        for name in ("city", "venue", "price")
    ]
    intents = [
        {"name": "Find", "is_transactional": False, "required_slots": ["city"]},
        {"name": "Book", "is_transactional": True, "required_slots": ["city", "venue"]},
    ]
    intents = [intent | {"description": "", "optional_slots": {}} for intent in intents]
    chat = chat_with(
        {"service_name": "Gigs", "description": "", "slots": slots, "intents": intents}
    )
    found = chat.agent.tracker.schema.services["Gigs"].intents["Find"]
    object.__setattr__(found, "function", lambda city: [{"venue": "Roxy", "city": city}])
    chat.say("find")
    assert "How about Roxy" in chat.say("city=Bath").text
    assert "book with city: Bath; venue: Roxy" in chat.say("sounds good").text
    assert chat.say("yes").calls[0].name == "Book"


def test_tasks_stack_and_unwind(town):
    town.say("a table for 2", "start book_table; guests=2")
    town.say("a taxi", "start book_taxi")
    town.say("a pizza", "start order_pizza")
    assert (
        town.say("cancel").text
        == 'Okay, I have dropped "order pizza". Shall we go on with "book taxi"?'
    )
    assert (
        town.say("no").text == 'Okay, I have dropped "book taxi". Shall we go on with "book table"?'
    )
    assert values(town.say("yes")) == {"guests": 2}
    reply = town.say("start again")
    assert values(reply) == {} and reply.text.endswith("How many guests?")


def test_changing_a_finished_task_warns_that_it_is_a_second_call(town):
    town.say(*TABLE)
    town.say("yes")
    assert "the earlier one still stands" in town.say("make it 3", "guests=3").text
    town.say("cancel")
    assert not town.say("yes").calls


def test_a_read_back_is_corrected_by_naming_its_labels():
    def order(size: int, note: str = "", gift_wrap: bool = False): ...

    chat = chat_with(order)
    chat.say("start order; size=4; note=fragile")
    assert chat.say("no").text == "What should I change?"
    assert chat.say("the size").text == "What is the size?"
    chat.say("size=5")
    chat.say("with gift wrap")
    assert values(chat.say("remove the note")) == {"size": 5, "gift_wrap": True}


def test_a_doubtful_value_is_checked_before_even_a_look_up(town):
    reply = town.say("weather in Leeds", "start get_weather; city~Leeds")
    assert not reply.calls and "city: Leeds. Is that right?" in reply.text
    assert town.say("no").text == "What is the city?"
    assert not town.say("I meant York", "city~York").calls
    assert town.say("yes").calls[0].arguments == {"city": "York"}


def test_an_answer_that_the_model_misses_is_still_heard(town):
    town.say("a table", "start book_table")
    assert values(town.say("4")) == {"guests": 4}
    assert "time: 7:30 pm. Is that right?" in town.say("we were thinking of 7:30pm").text


def test_free_text_that_the_model_keeps_cutting_short_is_offered_whole(bank):
    bank.say("open a ticket", "start open_ticket")
    bank.say("app froze, twice", "ticket_text~app froze")
    bank.say("no")
    bank.say("app froze, twice", "ticket_text=app froze")
    assert 'ticket text: "app froze, twice"' in bank.say("yes").text


@pytest.mark.parametrize(
    ("text", "misreading"),
    [
        ("is it busy?", "undefined; guests=7"),
        ("great stuff", "affirm; guests=7"),
        ("the date is off", "cancel"),
        ("I got the date mixed up", "start book_taxi"),
    ],
)
def test_a_misreading_does_not_damage_the_task(town, text, misreading):
    before = values(town.say(*TABLE))
    reply = town.say(text, misreading)
    assert reply.turn.active.intent == "book_table" and values(reply) == before


@pytest.mark.parametrize(
    ("text", "misreading", "changes"),
    [
        ("ham and onion", "add toppings=ham; add toppings=olives", {"toppings": ["ham"]}),
        ("just ham", "add toppings=ham; size=small", {"toppings": ["ham"]}),
        ("how long will it take?", "add toppings=ham", {}),
        ("something meaty", "add toppings=ham", {"toppings": ["ham"]}),
    ],
)
def test_an_option_needs_words_of_its_own_if_the_message_has_another_use(
    town, text, misreading, changes
):
    town.say("a large pizza", "start order_pizza; size=large")
    assert values(town.say(text, misreading)) == {"size": "large", **changes}


def test_a_value_goes_to_the_label_beside_it(bank):
    bank.say("a loan", "start apply_for_loan; monthly_income=900; monthly_expenses=300")
    reply = bank.say("the monthly income should be 950", "monthly_expenses=950")
    assert values(reply) == {"monthly_income": 950, "monthly_expenses": 300}


def test_a_correction_of_free_text_is_not_cut_back_to_what_it_corrects(bank):
    bank.say("ticket: app froze", "start open_ticket; ticket_text=app froze")
    reply = bank.say("no, the ticket text is the new app froze", "ticket_text=app froze")
    assert values(reply) == {"ticket_text": "the new app froze"}


def test_repeated_failure_offers_a_person(trackers):
    handed = []

    async def handoff(session, turn):
        handed.append((session, turn.active.intent))
        return "Dana will be with you shortly."

    chat = Chat(Agent(trackers("bank"), sessions=":memory:", handoff=handoff))
    chat.say("activate my card", "start activate_card")
    replies = [chat.say(code, f"code={code}") for code in ("1", "22", "333")]
    assert ["to a person?" in reply.text for reply in replies] == [False, False, True]
    assert chat.say("yes").text == "Dana will be with you shortly."
    assert "What is the code?" in chat.say("yes").text
    assert handed == [(chat.session, "activate_card")]


def test_the_offer_of_a_person_leaves_the_question_open(trackers):
    chat = Chat(Agent(trackers("bank"), sessions=":memory:", handoff=lambda *_: pytest.fail("no")))
    chat.say("activate my card", "start activate_card")
    for code in ("1", "22", "333"):
        chat.say(code, f"code={code}")
    assert values(chat.say("4444")) == {"code": "4444"}


def test_with_no_hook_it_does_not_pretend_to_hand_off(bank):
    assert "can't reach a person" in bank.say("I want to speak to a human").text


def test_values_that_do_not_fit_together_are_never_read_back():
    class Stay(BaseModel):
        first: int
        last: int = 5

        @model_validator(mode="after")
        def in_order(self):
            if self.last < self.first:
                raise ValueError("The last night comes before the first")
            return self

    chat = chat_with(Stay)
    assert "The last night comes before the first" in chat.say("start Stay; first=9").text
    assert not chat.say("yes").calls


def test_nested_objects_and_named_members_are_asked_for_in_words():
    class Address(BaseModel):
        street: str
        city: str

    class Speed(enum.IntEnum):
        SLOW, FAST = 1, 2

    def ship(speed: Speed, to: Address | None = None):
        return f"{speed.name} to {to.street}"

    chat = chat_with(ship)
    assert chat.say("start ship; to.city=Bath").text.endswith("Which speed: slow or fast?")
    assert "street" in chat.say("fast").text
    chat.say("to.street=Mill Lane")
    assert chat.say("yes").calls[0].result == "FAST to Mill Lane"


def test_the_app_can_set_values_but_not_bad_ones(town):
    reply = town.agent.edit("book_table", {"guests": 2, "date": NOW.date()}, town.session)
    assert values(reply) == {"guests": 2, "date": "2027-03-10"}
    with pytest.raises(InvalidValueError, match="guests"):
        town.agent.edit("book_table", {"guests": 99}, town.session)
    with pytest.raises(InputError, match="Did you mean 'guests'"):
        town.agent.edit("book_table", {"guest": 2}, town.session)


def test_the_model_is_given_the_plain_question_and_its_acts(town):
    town.say("a haircut in Leeds", "start book_haircut; city=Leeds")
    town.say("is parking free?", "undefined")
    town.say("Snips")
    exchange = town.agent.tracker.model.exchanges[-1]
    assert exchange.assistant == "What is the salon?"
    assert [(act.act, act.slot) for act in exchange.assistant_acts] == [("request", "salon")]


def test_intent_detection_can_be_replaced(trackers):
    def hungry(text, schema):
        return Act(act="inform_intent", service="order_pizza") if "hungry" in text else None

    chat = Chat(Agent(trackers("town"), sessions=":memory:", intents=hungry))
    assert chat.say("so hungry", "undefined").text.endswith("Which size: small or large?")


def test_the_default_detector_starts_a_task_that_is_named(town):
    assert town.say("time to order some pizza", "undefined").turn.active.intent == "order_pizza"


def test_the_words_for_yes_can_be_replaced():
    def pay(amount: int): ...

    chat = chat_with(pay, phrases=Phrases(yes="oui|daccord"))
    chat.say("start pay; amount=5")
    assert chat.say("D'accord!").calls
