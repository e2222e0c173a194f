"""A call that changes something needs a yes to exactly its arguments, and is told truthfully."""

import asyncio
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from kgdst_agent.agent import Agent, Decision, Policy
from kgdst_agent.errors import KgdstError
from kgdst_agent.schema import read_only
from tests.agent.worlds import Chat, Labelled, values

TRANSFER = "start transfer_money; amount=20; recipient=Ivan"


def paying(body, **options):
    """A chat at the read-back of a payment whose function runs `body`."""

    def pay(amount: int):
        return body(amount)

    chat = Chat(Agent(Labelled([pay]), sessions=":memory:", **options))
    chat.say("start pay; amount=5")
    return chat


@pytest.mark.parametrize(
    "text",
    [
        "yes",
        "Yes, please!",
        "yep go ahead",
        "That's right, thanks",
        "OK. Send it.",
        "looks good",
        "👍",
    ],
)
def test_a_plain_yes_makes_the_call(bank, text):
    bank.say("pay Ivan 20", TRANSFER)
    assert [call.arguments for call in bank.say(text).calls] == [
        {"amount": 20, "recipient": "Ivan"}
    ]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "yes but 30",
            "yes, to Olga",
            "yes, 30",
            "yes?",
            "yes I think",
            "maybe",
            "yes no",
            "nein",
        ),
        *("ok wait", "not ok", "don't do it", "is that right", "I'm good", "good bye", "yes 🤔"),
        *("yes, tomorrow", "sure, if it is free", "thanks", "yes, cancel it", "", "try again"),
    ],
)
def test_nothing_else_does_even_if_the_model_is_sure_of_a_yes(bank, text):
    bank.say("pay Ivan 20", TRANSFER)
    reply = bank.say(text, "affirm")
    assert not reply.calls
    assert reply.turn.active.status in ("confirming", "cancelled")


def test_a_yes_that_changes_a_value_gets_a_new_read_back(bank):
    bank.say("pay Ivan 20", TRANSFER)
    reply = bank.say("yes, make it 30", "affirm; amount=30")
    assert not reply.calls and "amount: 30" in reply.text
    assert bank.say("yes").calls[0].arguments["amount"] == 30


def test_a_yes_may_repeat_the_name_of_the_task(town):
    town.say("cancel T-9", "start cancel_booking; booking_ref=T-9")
    assert town.say("yes, cancel it").calls[0].name == "cancel_booking"


def test_a_yes_to_another_question_approves_nothing(bank):
    bank.say("pay Ivan 20", TRANSFER)
    bank.say("my card is gone", "start report_lost_card; card=debit")
    assert [call.name for call in bank.say("yes").calls] == ["report_lost_card"]
    reply = bank.say("yes")
    assert not reply.calls and "amount: 20" in reply.text


def test_whatever_the_model_reads_only_a_yes_to_the_read_back_makes_a_call():
    made = []

    def pay(amount: int, note: str = ""):
        made.append(amount)

    def refund(amount: int):
        made.append(amount)

    labels = [
        *("start pay", "start refund", "amount=1", "amount=2", "amount~3", "amount=x", "note=hi"),
        *("affirm", "negate", "select", "cancel", "clear amount", "dontcare amount", "undefined"),
    ]
    phrases = ["yes", "yes", "no", "never mind", "try again", "start over", "the amount", "human"]
    chat, rng = Chat(Agent(Labelled([pay, refund]), sessions=":memory:")), random.Random(0)
    last, count = "", 0
    for _ in range(600):
        text = rng.choice(phrases) if rng.random() < 0.4 else "; ".join(rng.sample(labels, 2))
        reply = chat.agent.undo(chat.session) if rng.random() < 0.05 else chat.say(text)
        if made:
            assert text == "yes" and "Shall I go ahead" in last and f"amount: {made.pop()}" in last
            assert not made
            count += 1
        # A refused undo leaves the last question standing.
        last = last if "can't undo" in reply.text else reply.text
    assert count >= 5


def test_no_policy_can_call_without_a_yes():
    class Hasty(Policy):
        def decide(self, situation):
            return Decision([], "Why wait?", call=situation.active)

    with pytest.raises(KgdstError, match="not allowed"):
        paying(lambda amount: pytest.fail("called"), policy=Hasty())


def test_the_function_gets_typed_arguments_and_its_intent_is_already_recorded():
    def body(amount):
        (recorded,) = chat.agent.history(chat.session)[-1].calls
        return [type(amount).__name__, recorded.status, recorded.arguments]

    chat = paying(body)
    assert chat.say("yes").calls[0].result == ["int", "unknown", {"amount": 5}]
    assert chat.agent.history(chat.session)[-1].calls[0].status == "done"


def test_a_failure_hides_its_internals_and_can_be_retried():
    errors = [ConnectionError("password=hunter2")]

    def body(amount):
        if errors:
            raise errors.pop()

    chat = paying(body)
    reply = chat.say("yes")
    assert reply.calls[0].status == "failed" and "hunter2" in reply.calls[0].error
    assert reply.text == 'Sorry, "pay" failed. Shall I try again with amount: 5?'
    assert reply.turn.active.status == "confirming"
    assert chat.say("try again").calls[0].status == "done"


@pytest.mark.parametrize("result", [False, {"ok": False}, {"status": "error"}, {"error": "Closed"}])
def test_a_returned_failure_is_no_success(result):
    reply = paying(lambda amount: result).say("yes")
    assert reply.calls[0].status == "failed" and "Done" not in reply.text


@pytest.mark.parametrize("result", [b"\xff", float("nan"), object(), "\ud800", {1: {2}}, [], 0])
def test_an_odd_result_is_still_a_success(result):
    chat = paying(lambda amount: result)
    reply = chat.say("yes")
    assert reply.calls[0].status == "done" and reply.model_dump_json()
    assert chat.agent.history(chat.session)[-1].text == reply.text


def test_a_timeout_is_repeated_only_when_the_user_insists():
    release, runs = threading.Event(), []
    chat = paying(lambda amount: runs.append(amount) or release.wait(), timeout=0.2)
    reply = chat.say("yes")
    release.set()
    assert reply.calls[0].status == "timed_out" and "don't know whether" in reply.text
    assert not chat.say("yes").calls and not chat.say("yes").calls
    assert "will be a second one" in chat.say("try again").text and runs == [5]
    chat.say("yes")
    assert runs == [5, 5]


def test_a_call_whose_connection_drops_is_not_repeated_by_a_second_yes():
    with socket.create_server(("127.0.0.1", 0)) as bank, ThreadPoolExecutor() as pool:

        def take_the_money_and_hang_up():
            with bank.accept()[0] as connection:
                return connection.recv(9999)

        def body(amount):
            httpx.post(f"http://127.0.0.1:{bank.getsockname()[1]}/{amount}", trust_env=False)

        chat, request = paying(body), pool.submit(take_the_money_and_hang_up)
        reply = chat.say("yes")
        assert b"POST /5" in request.result()
    assert reply.calls[0].status == "unknown" and "may or may not" in reply.text
    assert not chat.say("yes").calls and not chat.say("yes").calls
    assert "will be a second one" in chat.say("try again").text


@pytest.mark.parametrize(
    ("error", "cause", "status"),
    [
        (RuntimeError(), TimeoutError(), "timed_out"),
        (RuntimeError(), ConnectionResetError(), "unknown"),
        (RuntimeError(), ConnectionRefusedError(), "failed"),
        (ValueError("Nothing was paid"), TimeoutError(), "failed"),
    ],
)
def test_a_wrapped_error_is_judged_by_its_cause(error, cause, status):
    def body(amount):
        raise error from cause

    assert paying(body).say("yes").calls[0].status == status


def test_an_interrupt_during_a_call_leaves_its_outcome_unknown():
    def body(amount):
        raise KeyboardInterrupt

    chat = paying(body, timeout=None)
    with pytest.raises(KeyboardInterrupt):
        chat.say("yes")
    reply = chat.say("yes")
    assert not reply.calls and reply.text.count("outcome is unknown") == 1
    assert "outcome is unknown" in chat.say("cancel").text


def test_a_failed_look_up_is_not_run_again_unasked():
    @read_only
    def look(word: str):
        raise OSError

    chat = Chat(Agent(Labelled([look]), sessions=":memory:"))
    assert chat.say("start look; word=a").calls[0].status == "failed"
    assert not chat.say("hello").calls
    assert chat.say("yes").calls


def test_async_functions_share_one_loop_when_called_from_sync_code():
    @read_only
    async def look(word: str):
        return id(asyncio.get_running_loop())

    chat = Chat(Agent(Labelled([look]), sessions=":memory:"))
    first, second = (chat.say(f"start look; word={word}").calls[0] for word in "ab")
    assert first.status == "done" and first.result == second.result


async def test_async_turns_run_side_by_side_on_the_callers_loop():
    barrier = asyncio.Barrier(5)

    @read_only
    async def look(word: str):
        await barrier.wait()
        return word

    agent = Agent(Labelled([look]), sessions=":memory:")
    replies = await asyncio.gather(*(agent.arespond(f"start look; word={w}", w) for w in "abcde"))
    assert [reply.calls[0].result for reply in replies] == list("abcde")


async def test_an_async_function_is_cancelled_at_its_timeout():
    cancelled = asyncio.Event()

    @read_only
    async def look(word: str):
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()

    agent = Agent(Labelled([look]), sessions=":memory:", timeout=0.1)
    assert (await agent.arespond("start look; word=a")).calls[0].status == "timed_out"
    await asyncio.wait_for(cancelled.wait(), 10)


def test_a_message_delivered_twice_gets_its_first_reply():
    runs = []
    chat = paying(runs.append)
    first, again = chat.say("yes", id="m2"), chat.say("yes", id="m2")
    assert runs == [5] and again.text == first.text
    assert len(chat.agent.history(chat.session)) == 2


def test_a_yes_is_void_if_another_writer_changes_the_read_back_first():
    class Overtaken(Policy):
        def decide(self, situation):
            if situation.text == "yes" and len(chat.agent.history(chat.session)) == 1:
                chat.say("amount=9")
            return super().decide(situation)

    chat = paying(lambda amount: pytest.fail("called"), policy=Overtaken())
    reply = chat.say("yes")
    assert not reply.calls and "amount: 9" in reply.text


def test_a_turn_that_arrives_during_a_call_is_kept_and_so_is_the_outcome():
    chat = paying(lambda amount: chat.say("yes").text)
    (call,) = chat.say("yes").calls
    assert call.status == "done" and "outcome is unknown" in call.result
    assert [len(entry.calls) for entry in chat.agent.history(chat.session)] == [0, 1, 0]
    assert "can't undo" in chat.agent.undo(chat.session).text
    assert "already done" in chat.say("yes").text


def test_a_slow_call_does_not_erase_the_doubt_about_a_later_one():
    def body(amount):
        if amount == 9:
            raise type("ReadTimeout", (Exception,), {})
        chat.say("amount=9")
        chat.say("yes")

    chat = paying(body)
    assert chat.say("yes").text == "Done: pay (amount: 5)."
    assert all("outcome is unknown" in chat.say("yes").text for _ in range(2))


def test_a_session_deleted_during_a_call_stays_deleted():
    chat = paying(lambda amount: chat.agent.reset(chat.session))
    assert chat.say("yes").calls[0].status == "done"
    assert chat.agent.sessions.list() == []


def test_the_calls_of_a_schema_file_are_shown_and_count_as_done(shared):
    chat = Chat(Agent(Labelled(shared / "assistants/pizza/tools.json"), sessions=":memory:"))
    chat.say("start order_pizza; size=large; quantity=2")
    reply = chat.say("yes")
    assert reply.text == "Done: order pizza (size: large; quantity: 2)."
    assert reply.calls[0].arguments == values(reply) == {"size": "large", "quantity": 2}
    assert reply.turn.active.status == "done"
