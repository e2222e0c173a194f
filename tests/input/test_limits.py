"""Input past a limit is refused quickly and in little memory. Long input below it is read whole."""

import itertools
import multiprocessing
import resource
from pathlib import Path

import pytest

from kgdst_agent import Agent, KgdstError, Tracker
from kgdst_agent.cli.track import _dialogues
from kgdst_agent.documents.folder import read_folder
from kgdst_agent.errors import InputError
from kgdst_agent.schema import load_schema
from tests.agent.worlds import Labelled, book_taxi, leave_review
from tests.scripted import Scripted

SECONDS, BYTES = 5, 400_000_000
STATUS = Path("/proc/self/statm")


def capped(work):
    """Run in a child with a cap on CPU time and on added memory. Give the words of its refusal."""
    if not STATUS.exists():
        pytest.skip("needs Linux")
    fork = multiprocessing.get_context("fork")
    said = fork.SimpleQueue()

    def child():
        held = int(STATUS.read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (held + BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS,) * 2)
        with pytest.raises(KgdstError) as refusal:
            work()
        said.put(str(refusal.value))

    process = fork.Process(target=child)
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == 0
    return said.get()


# The children use neither the threads nor the libraries that other tests have started.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def huge(path):
    """A file of 10 GB, which takes no room on the disk."""
    with path.open("wb") as file:
        file.truncate(10**10)
    return path


def tool(properties, name="f", **more):
    return {"name": name, "parameters": {"properties": properties, **more}}


def nested(depth):
    spec = {}
    for _ in range(depth):
        spec = {"properties": {"a": spec, "b": spec}}
    return spec


DOUBLING = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 20} for n in range(7)} | {"7": {}}


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (lambda: (tool({}, f"f{n}") for n in itertools.count()), "10,000 functions"),
        (lambda: [tool({str(n): {} for n in range(10**5)})], "500 fields"),
        (lambda: [tool({"a": nested(10_000)})], "over 8 deep"),
        (lambda: [tool({"a": {"$ref": "#/$defs/0"}}, **{"$defs": DOUBLING})], "too many other"),
        (lambda: [tool({"a": {"pattern": "((a{999}){999}){999}"}})], "repeats too many"),
    ],
)
def test_a_schema(schema, message):
    assert message in capped(lambda: load_schema(schema()))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.json", None, "limit of 20,000,000 bytes"),
        ("s.json", lambda: "[" * 10**7, "nested too deeply"),
        ("s.yaml", lambda: "[" * 10**7, "nest"),
        ("s.yaml", lambda: "- a\n" * 4_000_000, "over 1,000,000 parts"),
    ],
)
def test_a_schema_file(tmp_path, name, text, message):
    path = tmp_path / name
    path.write_text(text()) if text else huge(path)
    assert message in capped(lambda: load_schema(path))


def test_a_catalogue(tmp_path):
    for source, message in [(itertools.count(), "1,000,000"), (huge(tmp_path / "c.csv"), "limit")]:
        assert message in capped(lambda s=source: load_schema([book_taxi], {"destination": s}))


def test_a_message():
    tracker, text = Tracker([book_taxi], Scripted()), "a" * 10**8
    assert "limit is 20,000" in capped(lambda: tracker.track(text))
    assert "limit is 20,000" in capped(lambda: Agent(tracker, sessions=":memory:").respond(text))


def test_a_line_of_dialogue(tmp_path):
    with huge(tmp_path / "d.jsonl").open("rb") as file:
        assert "limit of 32 MB" in capped(lambda: next(_dialogues(file, "d", None)))


@pytest.mark.parametrize("suffix", [".md", ".html", ".csv", ".json", ".pdf"])
def test_a_document(tmp_path, suffix):
    def read():
        raise InputError(*read_folder(huge(tmp_path / f"d{suffix}"))[1])

    assert "the limit is 10" in capped(read)


def test_a_page_whose_tags_are_never_closed(tmp_path):
    (tmp_path / "a.html").write_text("<div>Dogs are welcome." * 2000)
    assert "Close its tags" in read_folder(tmp_path)[1][0]


def test_a_pattern_that_backtracks_cannot_hang_a_turn():
    schema = [tool({"code": {"pattern": "^(a|aa)+$"}}, required=["code"])]

    def turn():
        agent = Agent(Labelled(schema), sessions=":memory:")
        agent.respond("start f")
        raise InputError(agent.respond(f"in f; code={'a' * 70}b").text)

    assert "not in the expected format" in capped(turn)


def test_a_long_message_costs_in_proportion_and_none_of_it_is_dropped(shipped):
    tracker = Tracker([leave_review], shipped)
    sentences = [f"The soup on visit {n} was hot and came in a blue bowl." for n in range(100, 140)]
    short, long = (tracker.track(" ".join(sentences[:count])) for count in (4, 40))
    assert all(sentence in long.trace.prompt for sentence in sentences)
    assert long.usage.prompt_tokens <= 10 * short.usage.prompt_tokens
    # Attention costs the square of a prompt's length, so no one prompt may grow.
    assert max(map(len, long.trace.prompt.split("\n\n"))) < 1000
