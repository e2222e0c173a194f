"""The same turns, early and late in a conversation, and with small and large schemas. Medians."""

from argparse import Namespace
from collections.abc import Iterator
from statistics import mean, median

from benchmarks.speed import shop
from benchmarks.speed.public import functions, sgd_dialogues, text_of
from benchmarks.timing import Row, in_turns
from kgdst_agent import Tracker, Turn
from kgdst_agent.schema import Schema, load_schema

FEW, EARLY, REPEATS = 10, 5, 16


def rows(options: Namespace) -> Iterator[Row]:
    def among(own: Schema, count: int) -> Tracker:
        others = functions(options.data, max(count - len(own.services), 1))
        tracker = Tracker(Schema({**load_schema(others).services, **own.services}))
        tracker.track("hello")
        return tracker

    plain = load_schema([shop.order_product])
    listed = load_schema([shop.order_product], {"item": shop.products(options.values)})
    few, many = f"{FEW} functions", f"{options.functions:,} functions"
    trackers = {
        few: among(plain, FEW),
        many: among(plain, options.functions),
        f"{few}, {options.values:,} values": among(listed, FEW),
    }
    yield from _early_and_late(trackers[few], options.turns)
    yield from _compared("shop", trackers, [shop.conversation(REPEATS)])

    sgd = sgd_dialogues(options.data, options.dialogues)
    own = Schema({name: d.schema.services[name] for d in sgd for name in d.services})
    trackers = {few: among(own, FEW), many: among(own, options.functions)}
    yield from _compared("SGD dev", trackers, list(map(text_of, sgd)))


def _early_and_late(tracker: Tracker, late: int) -> Iterator[Row]:
    """Each call is given the whole conversation so far, and the turn before."""
    turns = [None, *tracker.track_turns(shop.conversation(max(late, EARLY)))]

    def again(number: int) -> Iterator[Turn]:
        messages = shop.conversation(number)
        return (tracker.track(messages, turns[number - 1]) for _ in range(REPEATS))

    first, last = map(median, in_turns(again(EARLY), again(late)))
    yield Row(f"shop, turn {EARLY}", first)
    yield Row(f"shop, turn {late}", last, base=first, note="goal: 1.2x")


def _compared(
    name: str, trackers: dict[str, Tracker], dialogues: list[list[tuple[str, str]]]
) -> Iterator[Row]:
    """The tokens tell a cost that comes from reading more services from one of retrieval."""
    tokens: dict[str, list[int]] = {case: [] for case in trackers}

    def tracked(case: str) -> Iterator[None]:
        for messages in dialogues:
            for turn in trackers[case].track_turns(messages):
                yield tokens[case].append(turn.usage.prompt_tokens)

    times = in_turns(*map(tracked, trackers))
    for case, taken in zip(trackers, times, strict=True):
        note = f"mean {mean(taken):.0f} ms, {mean(tokens[case]):.0f} tokens"
        if taken is times[0]:
            yield Row(f"{name}, {case}", median(taken), note=note)
        else:
            yield Row(
                f"{name}, {case}", median(taken), "ms", median(times[0]), f"goal: 1.5x; {note}"
            )
