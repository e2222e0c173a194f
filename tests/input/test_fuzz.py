"""Whatever a parser is given, it returns something sound or raises one of our own errors.

For a longer search, with fresh examples, set KGDST_FUZZ to the number for each test.
"""

import io
import json
import os
from contextlib import suppress
from datetime import datetime
from random import Random

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kgdst_agent import Act, Agent, InputError, KgdstError, SchemaError, Tracker, Turn
from kgdst_agent.agent.replies import Templates
from kgdst_agent.cli.track import _dialogues
from kgdst_agent.documents.folder import READERS
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.files import read_data
from kgdst_agent.finetune.datasets import corpus
from kgdst_agent.prompts.llm import Prompt
from kgdst_agent.prompts.llm_acts import parse
from kgdst_agent.prompts.states import read_pairs, write_pairs
from kgdst_agent.prompts.symbolic import SymbolicOptions, SymbolicPrompt
from kgdst_agent.repl.assistant import Assistant
from kgdst_agent.repl.chat import Chat
from kgdst_agent.repl.commands import obey
from kgdst_agent.repl.display import Display
from kgdst_agent.repl.script import Script, Step, read_script, write_script
from kgdst_agent.schema import load_schema
from kgdst_agent.schema.catalogue import read_catalogue
from kgdst_agent.values import Resolver, candidates
from tests.llm import hotel
from tests.scripted import Scripted

LONG_RUN = int(os.environ.get("KGDST_FUZZ", 0))
fuzz = settings(max_examples=LONG_RUN or 25, derandomize=not LONG_RUN, database=None, deadline=None)

NOW = datetime(2027, 3, 10, 14)
ODD = [
    *"\"',;\t\n\r\0 :-#&*!|>[]{}()%@`\\/=~?.<",
    *("\ufeff", "\ud800", "\x85", "\u2028", "\u202e", "ß", "İ", "٣", "²", "王", "👩‍💻", "e\u0301"),
    *("</s>", "{{", "}}", "!!int ", "!!set ", "&a ", "*a", "<<: ", "---\n", "1e999", "9" * 5000),
]
TEXT = st.lists(st.sampled_from(ODD) | st.text(max_size=3), max_size=3).map("".join)
SCALARS = st.sampled_from([None, True, 0, -1, 2.5, 10**400, float("nan"), float("inf")]) | TEXT
DATA = st.recursive(
    SCALARS, lambda part: st.lists(part, max_size=2) | st.dictionaries(TEXT, part, max_size=2)
)


@st.composite
def garbled(draw, *texts):
    """One of the texts, with up to three stretches replaced."""
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.sampled_from(range(len(text) + 1)))
        text = text[:start] + draw(TEXT) + text[start + draw(st.integers(0, 8)) :]
    return text


@st.composite
def altered(draw, data):
    """Plain data with one part replaced."""
    data = json.loads(json.dumps(data))

    def places(part):
        keys = (
            part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ()
        )
        return [place for key in keys for place in [(part, key), *places(part[key])]]

    found = places(data)
    parent, key = found[draw(st.sampled_from(range(len(found))))]
    parent[key] = draw(SCALARS | DATA)
    return data


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")

    def save(name, text):
        (folder / name).write_bytes(text.encode(errors="surrogatepass"))
        return folder / name

    return save


FIELDS = {
    "count": {"type": "integer", "minimum": 1, "multipleOf": 1},
    "price": {"type": "number", "exclusiveMaximum": 1e9, "multipleOf": 0.5},
    "code": {"type": "string", "pattern": r"^[A-Z]{2}-\d+$", "maxLength": 9},
    "day": {"type": "string", "format": "date", "tense": "future"},
    "at": {"type": "string", "format": "time"},
    "until": {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]},
    "mail": {"type": "string", "format": "email", "depends_on": ["code"]},
    "sizes": {"type": "array", "items": {"$ref": "#/$defs/size"}, "maxItems": 2},
    "to": {"type": "object", "properties": {"city": {"description": "A town"}}},
}
TOOL = {
    "name": "order",
    "parameters": {"properties": FIELDS, "required": ["to"], "$defs": {"size": {"enum": ["S", 2]}}},
}
PHRASES = (
    *("2 dozen", "$1,200.50", "an hour and a half", "ab twelve 34", "S", "me and my 3 kids"),
    *("the 3rd friday of may 2028", "in 2 weeks", "25/12/27", "quarter to 8 pm", "in 90 minutes"),
    *("31 dec 9999", "9999-12-31T23:59", "0001-01-01", "the day after", "an hour later", "the 3rd"),
    *("tomorrow at 9.30", "2027-03-11T10:00:00+01:00", "sam dot lee at example dot com"),
)
SAID = {"role": "assistant", "content": [{"type": "text", "text": "Two?"}], "id": "m1"}
DIALOGUE = {
    "id": 1,
    "now": "2027-03-10T14:00:00",
    "services": ["order"],
    "messages": [
        SAID | {"acts": [{"act": "offer", "service": "order", "slot": "count", "value": "2"}]},
        {"role": "user", "content": "yes"},
    ],
}


@pytest.fixture(scope="module")
def tracker():
    return Tracker([TOOL], Scripted({"yes": [Act(act="affirm", service="order")]}))


def read_in_every_slot(service, words, known):
    for slot in service.slots.values():
        candidates(slot, words, NOW)
        with suppress(InvalidValueError):
            resolver = Resolver(NOW, said=words)
            held = resolver.resolve(service, slot, Act(act="inform", value=words), known)
            resolver.check(service, slot, held.value, known)
            known[slot.name] = held


@fuzz
@given(st.lists(st.sampled_from(PHRASES) | garbled(*PHRASES), min_size=1, max_size=3))
def test_values_each_correcting_the_last(tracker, said):
    known = {}
    for words in said:
        read_in_every_slot(tracker.schema.services["order"], words, known)


@fuzz
@given(altered(TOOL), st.sampled_from(PHRASES))
def test_a_schema_that_loads_can_be_used(tool, words):
    with suppress(SchemaError):
        for service in load_schema([tool]).services.values():
            read_in_every_slot(service, words, {})


@fuzz
@given(garbled(yaml.safe_dump([TOOL])), garbled(json.dumps([TOOL])))
def test_schema_files(saved, as_yaml, as_json):
    for path in (saved("s.yaml", as_yaml), saved("s.json", as_json)):
        with suppress(SchemaError):
            assert load_schema(path).services


@fuzz
@given(st.sampled_from(["csv", "txt", "yaml"]), garbled('sku,item\n1,"Mug, 2"\n', "- Mug"), TEXT)
def test_catalogues(saved, suffix, text, words):
    with suppress(SchemaError, InputError, InvalidValueError):
        catalogue = read_catalogue(saved(f"c.{suffix}", text), "item")
        assert catalogue.snap(words) in catalogue


@fuzz
@given(altered(DIALOGUE).map(json.dumps) | garbled(json.dumps(DIALOGUE)))
@example("9" * 5000)
def test_dialogues(tracker, line):
    with suppress(InputError, SchemaError):
        source = io.BytesIO(line.encode(errors="surrogatepass"))
        for turns in tracker.track_batch(_dialogues(source, "file", tracker.schema)):
            assert all(json.dumps(turn.model_dump(mode="json")) for turn in turns)


@fuzz
@given(st.data())
def test_a_stored_turn(tracker, data):
    stored = tracker.track(DIALOGUE["messages"]).model_dump(mode="json")
    with suppress(KgdstError):
        turn = tracker.track(DIALOGUE["messages"] * 2, data.draw(altered(stored)))
        assert isinstance(turn, Turn)


ANSWER = hotel.answer(
    hotel.inform("guest", "Ana"), hotel.inform("extras", ["cot"]), hotel.inform("area", "north")
)


@fuzz
@given(altered(json.loads(ANSWER)).map(json.dumps) | garbled(ANSWER), garbled("Ana, with a cot"))
def test_an_llms_output(output, said):
    for act in parse(Prompt.of(hotel.exchange(said)), output) or ():
        assert act.value in (None, *hotel.SCHEMA.services["hotel"].slots["area"].members) or (
            act.value in said
        )


@fuzz
@given(garbled("hotel-area = north; hotel-stay = 2"))
def test_a_whole_state_as_the_papers_write_it(output):
    if pairs := read_pairs(output, "="):
        assert read_pairs(write_pairs(pairs, "="), "=") == pairs


@fuzz
@given(garbled("[states] p0=0a; p1=2 [history] u0, u1; s2 [nextacts] s1"))
def test_symbols_as_a_paper_writes_them(output):
    service, options = hotel.SCHEMA.services["hotel"], SymbolicOptions(randomise=False)
    if account := SymbolicPrompt(options, service, Turn(), "", Random(0)).read(output):
        assert {slot for _, slot in account.state} <= service.slots.keys()


@fuzz
@given(garbled("fn f :: Do it\n  a* enum x, y\n  b list date\n---\nU x now >> start f; a=x\n"))
def test_the_corpus(saved, text):
    with suppress(InputError):
        assert all(
            each.schema.services is not None for each in corpus.read_assistant(saved("c.txt", text))
        )


DOCUMENTS = {
    ".md": "---\na: b\n---\n# Inn\n## Pets\n1. [Dogs](http://a.example)\n\n|a|b|\n|-|-|\n|1|2|\n",
    ".html": "<title>Inn</title><dl><dt>Pets?<dd><ol><li>Yes</ol></dl><td>a",
    ".csv": 'hotel;question;answer\nInn;Pets?;"Yes; all"\n',
    ".json": '{"title": "Inn", "faq": [{"q": "Pets?", "a": "Yes"}, {"Wifi?": 1}]}',
}


@pytest.mark.parametrize("suffix", DOCUMENTS)
@fuzz
@given(data=st.data())
def test_documents(saved, suffix, data):
    with suppress(InputError):
        pieces = READERS[suffix](saved(f"d{suffix}", data.draw(garbled(DOCUMENTS[suffix]))))
        assert all(0 < len(piece.text) <= 700 for piece in pieces)


@fuzz
@given(garbled("turns:\n- user: yes\n  now: 2027-03-10T14:00\n  calls: [{name: f}]\nschema: a"))
def test_conversation_tests(saved, text):
    with suppress(InputError):
        assert read_script(saved("t.yaml", text)).turns


@fuzz
@given(TEXT.map(lambda text: text.encode(errors="replace").decode()))
@example("\x85")
def test_a_saved_conversation_keeps_its_words(saved, text):
    script, path = Script(turns=[Step(user=text, state={"f": {"a": text}})]), saved("new.yaml", "")
    path.unlink()
    write_script(script, path)
    assert read_script(path) == script


@fuzz
@given(garbled("ask.a: '{% if many %}{{ slot | title }}{% endif %}?'"))
@example("hello: '{{" + "9" * 5000 + "}}'")
def test_reply_templates(saved, text):
    with suppress(InputError):
        Templates(saved("r.yaml", text))
        assert isinstance(read_data(saved("r.yaml", text)), dict | None)


@fuzz
@given(st.lists(garbled("/save a", "/state", "/why", "/undo", "order", "yes", "2"), max_size=4))
@example(["/save a\0"])
def test_lines_typed_into_the_chat(tracker, tmp_path_factory, lines):
    chat, display = Chat(Assistant(), Agent(tracker, sessions=":memory:"), "ana"), Display()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("chat"))
        for line in ["order", *lines]:
            if line.startswith("/save"):  # Keep the file in this folder.
                line = "/save ./" + line[5:].replace("/", "")
            with suppress(InputError):
                if not obey(line, chat, display):
                    assert chat.say(line).text
