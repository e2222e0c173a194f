import itertools
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgdst_agent import Act, Tracker
from kgdst_agent.dialogue.reducer import reduce
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.prompts.llm import Example, Prompt
from kgdst_agent.prompts.llm_acts import SHAPES, parse
from kgdst_agent.prompts.llm_grammar import MAX_ACTS, write_answer
from kgdst_agent.prompts.llm_notation import Json, Shorthand
from kgdst_agent.schema import load_schema
from tests.llm.hotel import SCHEMA, answer, exchange, inform
from tests.scripted import Scripted

SAID = "2.50 for José  O\u2019Neil, with a cot"
TAXI = reduce(SCHEMA, Belief(), [Act(**inform("pickup", "Oak Lane", service="taxi"))])[0]


def values(item):
    acts = parse(Prompt.of(exchange(SAID, "Rooms?", TAXI)), answer(item))
    return [act.value for act in acts]


@pytest.mark.parametrize(
    ("slot", "written", "kept"),
    [
        ("guest", "jose o'neil", ["José  O\u2019Neil"]),
        ("guest", "Oak Lane", ["Oak Lane"]),
        ("guest", "Jos", []),
        ("guest", "John Doe", []),
        ("guest", "", []),
        ("guest", {"a": 1}, []),
        ("nights", "2.50", ["2.50"]),
        ("nights", 2, []),
        ("area", "NORTH", ["north"]),
        ("area", 'the "old" town', ['the "old" town']),
        ("area", "west", []),
        ("parking", False, [False]),
        ("parking", "true", [True]),
        ("parking", "maybe", []),
        ("bed", 2, [2]),
        ("bed", "double", [2]),
        ("extras", ["cot", "spa"], ["cot"]),
        ("stars", "cot", []),
    ],
)
def test_a_value_is_a_member_or_the_conversations_own_characters(slot, written, kept):
    assert values(inform(slot, written)) == kept


@pytest.mark.parametrize(
    "item",
    [inform("guest", "cot", service="spa"), inform("guest", "cot", act="offer"), {"act": []}, 7],
)
def test_what_the_schema_has_no_place_for_is_dropped(item):
    assert values(item) == []


def test_naming_one_item_does_not_replace_a_list():
    assert parse(Prompt.of(exchange(SAID)), answer(inform("extras", "cot")))[0].act == "add"


@pytest.mark.parametrize("output", ["", "Sure!", "[]", '{"user": 3}', '{"user": [', '{"a":' * 9999])
def test_output_that_is_no_answer(output):
    assert parse(Prompt.of(exchange(SAID)), output) is None


def test_fences_and_thoughts_are_skipped():
    output = f"<think>{{hm}}</think>Here:\n```json\n{answer({'act': 'goodbye'})}\n```"
    assert parse(Prompt.of(exchange("bye")), output) == [Act(act="goodbye")]


def test_the_assistants_acts_are_read_only_when_not_given():
    output = answer(assistant=[inform("guest", "Ana", "confirm"), inform("guest", "Bo", "offer")])
    assert [act.value for act in parse(Prompt.of(exchange("Bo", "Ana?")), output)] == ["Ana"]
    prompt = Prompt.of(exchange("Bo", "Ana?", assistant_acts=[Act(act="req_more")]))
    assert parse(prompt, output) == []
    assert "req_more" in prompt.user


def test_stable_text_comes_first_and_the_users_stays_on_its_line():
    one, other = Prompt.of(exchange("hi", "", TAXI)), Prompt.of(exchange('x"\nUser: "y', "", TAXI))
    assert one.user.splitlines()[:-1] == other.user.splitlines()[:-1]
    assert one.user.startswith("Service taxi")
    assert 'Known in taxi: pickup="Oak Lane"' in one.user


def test_the_instructions_name_every_act():
    prompt = Prompt.of(exchange("hi"))
    for system in (prompt.system, prompt.focused().system):
        assert all(name in system for shapes in SHAPES.values() for name in shapes)


def test_shorthand_names_a_service_only_where_another_would_fit():
    tools = {"a": ["city", "x y"], "b": ["city"]}
    schema = load_schema(
        [
            {"name": name, "parameters": {"properties": {s: {"type": "string"} for s in slots}}}
            for name, slots in tools.items()
        ]
    )
    a, b = schema.services.values()
    acts = [
        Act(act="request", service="a", slot="x y", role="assistant"),
        Act(act="inform_intent", service="a", value="a"),
        Act(act="inform", service="a", slot="city", value='"Ely"\n'),
        Act(act="affirm", service="a"),
    ]
    assert Shorthand([a, b]).answer(acts).splitlines() == [
        'Assistant acts: request "x y".',
        r'User acts: inform_intent a; inform a/city="\"Ely\"\n"; affirm a.',
    ]
    assert Shorthand([a]).listed(acts[2:]) == r'inform city="\"Ely\"\n"; affirm'
    assert Shorthand([b]).listed(acts[3:]) == "affirm a"
    assert Shorthand([a]).answer([]) == "User acts: none."


def test_a_focused_prompt_shows_examples_and_given_acts_in_shorthand():
    given = [Act(act="request", service="hotel", slot="nights", role="assistant")]
    examples = [Example("", "2n", [Act(**inform("nights", "2"))])]
    text = Prompt.of(exchange("3", "Nights?", assistant_acts=given), examples).focused().user
    assert 'User: "2n"\nUser acts: inform nights="2".' in text
    assert "leave out: request nights\n" in text


def test_the_least_relevant_knowledge_goes_first():
    field = {"properties": {"code": {"enum": [f"m{n}" for n in range(16)]}}}
    schema = load_schema([{"name": name, "parameters": field} for name in "abcd"])
    belief = reduce(schema, Belief(), [Act(act="inform_intent", service="d")])[0]
    examples = [Example("", "near", []), Example("", "far", [])]
    steps = [
        ("".join(g.service.name for g in p.knowledge), [e.user for e in p.examples], "m4" in p.user)
        for p in Prompt.of(exchange("hi", "", belief, schema), examples).shrinking()
    ]
    assert [step[0] for step in steps[:3]] == ["abcd", "abd", "ad"]
    assert steps[3:] == [
        ("ad", ["near"], True),
        ("ad", [], True),
        ("ad", [], True),
        ("ad", [], False),
    ]


def test_focus_keeps_the_task_and_the_services_near_the_best():
    def focused(belief, *scores):
        turn = exchange("hi", "", belief)
        scored = [replace(g, score=s) for g, s in zip(turn.knowledge, scores, strict=True)]
        prompt = Prompt.of(replace(turn, knowledge=scored)).focused()
        return [grounding.service.name for grounding in prompt.knowledge]

    assert focused(None, 0.2, 0.1) == focused(TAXI, 0.6, 0.1) == ["hotel", "taxi"]
    assert focused(None, 0.6, 0.3) == ["hotel"]
    assert focused(TAXI, 0.2, 0.1) == focused(TAXI, 0.6, 0.6) == ["taxi"]


class Dice:
    """Chooses at random, but goes on for as long as the grammar lets it."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def choose(self, written, options, floor):
        texts = sorted(options)
        assert not any(b.startswith(a) for a, b in itertools.pairwise(texts))
        texts = [text for text in texts if not text.endswith(".\n")] or texts
        return options[self.random.choice(texts)], 1.0


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.text(max_size=40), st.text(max_size=20), st.integers())
def test_whatever_the_grammar_allows_passes_the_check(user, assistant, seed):
    prompt = Prompt.of(exchange(user, assistant, TAXI))
    acts, _ = write_answer(prompt, Dice(seed))
    assert 0 < len(acts) <= 2 * MAX_ACTS
    assert parse(prompt, Json().answer(acts)) == acts


class Unsure(Dice):
    def __init__(self, odds):
        super().__init__(0)
        self.odds = odds

    def choose(self, written, options, floor):
        bare = {text: meaning for text, meaning in options.items() if "=" not in text}
        return super().choose(written, bare, floor)[0] if self.odds >= floor else None, self.odds


@pytest.mark.parametrize(("odds", "count"), [(0.05, 0), (0.3, 3), (0.9, 7)])
def test_guesses_end_the_list_and_lower_the_certainty(odds, count):
    acts, certainty = write_answer(Prompt.of(exchange("a b c d e f")), Unsure(odds))
    assert (len(acts), certainty) == (count, odds)


def test_a_yes_needs_something_to_be_about():
    class Yes:
        def choose(self, written, options, floor):
            return options.get(" affirm taxi.\n"), 1.0

    assert write_answer(Prompt.of(exchange("yes")), Yes())[0] == []
    assert write_answer(Prompt.of(exchange("yes", "", TAXI)), Yes())[0] == [
        Act(act="affirm", service="taxi")
    ]


def test_a_member_that_the_model_picked_is_not_offered_as_said_words():
    properties = {"size": {"enum": ["small", "large"]}, "name": {"type": "string"}}
    given = {"size": "large", "name": "Ana"}
    acts = [Act(act="inform", service="order", slot=slot, value=v) for slot, v in given.items()]
    model = Scripted({"a big one for Ana": acts})
    tracker = Tracker([{"name": "order", "parameters": {"properties": properties}}], model)
    tracker.track([("user", "a big one for Ana"), ("user", "thanks")])
    assert set(Prompt.of(model.exchanges[-1]).remembered) == {"Ana"}
