"""One tracker, on the shipped model, serves threads and asyncio tasks at once."""

import asyncio
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kgdst_agent import Tracker
from kgdst_agent.schema.patterns import matches
from tests.agent.worlds import NOW, book_table, get_weather
from tests.scripted import Scripted

MESSAGES = [
    *(f"book a table for {guests} tomorrow" for guests in range(2, 6)),
    *(f"what's the weather in {city}?" for city in ("Leeds", "Oslo", "Lima", "Accra")),
]


async def test_threads_and_tasks_get_what_each_would_get_alone(shipped):
    tracker, loop = Tracker([book_table, get_weather], shipped), asyncio.get_running_loop()
    with ThreadPoolExecutor(4) as pool:
        together = await asyncio.gather(
            *(loop.run_in_executor(pool, tracker.track, text, None, NOW) for text in MESSAGES[:4]),
            *(tracker.atrack(text, now=NOW) for text in MESSAGES[4:]),
        )
    alone = [tracker.track(text, now=NOW) for text in MESSAGES]
    assert [turn.state for turn in together] == [turn.state for turn in alone]
    assert len({str(turn.state) for turn in alone}) == len(MESSAGES)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_tracker_that_was_made_before_a_fork_works_after_it(shipped):
    tracker = Tracker([book_table, get_weather], shipped)
    before = tracker.track(MESSAGES[-1]).state

    def work():
        assert tracker.track(MESSAGES[-1]).state == before

    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join(60)
    worker.kill()
    assert worker.exitcode == 0
    assert tracker.track(MESSAGES[-1]).state == before


async def test_the_event_loop_goes_on_while_a_turn_is_read():
    loop = asyncio.get_running_loop()

    class Waiting(Scripted):
        def read(self, exchanges):
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(timeout=30)
            return super().read(exchanges)

    assert (await Tracker([book_table], Waiting()).atrack("hello")).turn == 0


def test_a_pattern_does_not_run_out_of_time_because_other_threads_are_busy(monkeypatch):
    monkeypatch.setattr("kgdst_agent.schema.patterns.TIMEOUT_SECONDS", 0.005)
    done = threading.Event()

    def spin():
        while not done.is_set():
            sum(range(1000))

    with ThreadPoolExecutor(4) as pool:
        for _ in range(4):
            pool.submit(spin)
        try:
            assert all(matches(r"^[A-Z]{2}-\d{4}$", "AB-1234") for _ in range(30_000))
        finally:
            done.set()
