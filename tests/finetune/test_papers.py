"""The papers' formats and metrics, without a model."""

from dataclasses import replace
from random import Random

import pytest

from kgdst_agent.dialogue.exchange import Exchange
from kgdst_agent.dialogue.state import Belief, SlotValue
from kgdst_agent.errors import ModelError
from kgdst_agent.finetune.datasets.multiwoz import MultiWoz
from kgdst_agent.finetune.datasets.sgd import SgdSplit
from kgdst_agent.finetune.evaluation.report import Tally
from kgdst_agent.finetune.papers import grounded, symbolic
from kgdst_agent.hub import fetch
from kgdst_agent.models.t5.folder import FLAN_T5_BASE
from kgdst_agent.models.t5.whole_state import changes
from kgdst_agent.prompts.grounded import GroundedOptions, value_elements
from kgdst_agent.prompts.states import fit
from kgdst_agent.prompts.symbolic import UNDEFINED, Action, SymbolicOptions
from kgdst_agent.prompts.tokens import END, Vocabulary


@pytest.fixture(scope="module")
def vocabulary():
    folder = fetch(FLAN_T5_BASE.name, FLAN_T5_BASE.revision, ["tokenizer.json"])
    return Vocabulary(folder / "tokenizer.json")


@pytest.fixture
def turns(multiwoz):
    return grounded.cases_of(MultiWoz(multiwoz).dialogues("dev"))


@pytest.fixture
def elements(multiwoz):
    return {element.text: element for element in value_elements(MultiWoz(multiwoz).ontology())}


@pytest.fixture
def frames(sgd):
    split = SgdSplit(sgd, "dev")
    return symbolic.cases_of(map(split.dialogue, split.records()))


def test_knowledge_goes_before_the_context_with_the_most_similar_last(turns, elements):
    best_first = [elements["hotel-area: north"], elements["hotel-area: south"]]
    prompt = turns[0].prompt(GroundedOptions(), best_first, Random(0))
    assert prompt.text == "hotel-area: south; hotel-area: north [user] a hotel up north"


def test_outputs_survive_the_tokenizer_and_damaged_ones_never_raise(turns, frames, vocabulary):
    random = Random(0)
    for _ in range(30):
        options = GroundedOptions(method=random.choice(["d3st", "value"]))
        turn, frame = random.choice(turns), random.choice(frames)
        for prompt, answer in [
            (turn.prompt(options, [], random), turn.state),
            (frame.prompt(SymbolicOptions(), random), frame.account),
        ]:
            ids = list(vocabulary.ids(prompt.write(answer)))
            assert prompt.read(vocabulary.decode(ids)) == answer
            assert prompt.read("") is None
            ids[random.randrange(len(ids))] = random.choice(ids)
            damaged = prompt.read(vocabulary.decode(ids))
            assert damaged is None or type(damaged) is type(answer)


def test_a_long_conversation_loses_its_oldest_words_and_a_long_schema_is_refused(vocabulary):
    ids = fit(vocabulary, "head", "old " * 50 + "new", 8)
    assert vocabulary.decode(list(ids)) == "head old old old old old new"
    with pytest.raises(ModelError, match="max_tokens"):
        fit(vocabulary, "head " * 64, "new", 64)


def test_the_grounding_metrics(turns, elements, vocabulary):
    class Constant:
        def generate(self, prompts, max_tokens):
            return [[*vocabulary.ids("hotel-area: north"), END] for _ in prompts]

    model = Constant()
    model.vocabulary = vocabulary
    retrieved = [[elements["hotel-area: north"], elements["hotel-area: south"]]] * 3
    figures = grounded.measure(model, GroundedOptions(), turns, retrieved)
    # The states hold 1, 2 and 1 values, and "north" is in the first two.
    assert {name: round(figure.value) for name, figure in figures.items()} == {
        "jga": 33,
        "retrieval precision": 33,
        "retrieval recall": 50,
    }


@pytest.mark.parametrize("recall", [0, 0.5, 1])
def test_controlled_recall(turns, elements, recall):
    options, random, turn = GroundedOptions(top_k=4), Random(0), turns[1]
    draws = [
        grounded.at_recall(options, turn, [*elements.values()], recall, random) for _ in range(200)
    ]
    assert {len(drawn) for drawn in draws} == {4}
    found = sum(len(grounded.facts_in(drawn) & turn.facts(options)) for drawn in draws)
    assert found / 400 == pytest.approx(recall, abs=0.07)


def test_the_right_example_overlaps_best_and_is_not_the_turn_itself(turns):
    examples = [turn.as_example for turn in turns]
    assert grounded.relevant(GroundedOptions(method="examples"), turns[1], examples) == [0]


def test_the_symbolic_prompt_and_its_ablations(frames):
    plain = frames[0].prompt(SymbolicOptions(randomise=False), Random(0))
    assert plain.text.startswith("[params] p0=the port [useracts] u0=user inform p0; ")
    assert "u4=user want to find ferry" in plain.text
    assert "s18=query find ferry api" in plain.text
    assert plain.text.endswith(
        "[dependencies] u4, u0 -> s18 [targetacts] s18 [conversation] [user] Ferries to Port Ellen"
    )
    output = "[states] p0=Port Ellen [history] u4, u0 [nextacts] s18, s21"
    assert plain.write(frames[0].account) == output
    assert "[dependencies]" not in frames[0].prompt(SymbolicOptions(tags=False), Random(0)).text
    assert len({frames[0].prompt(SymbolicOptions(), Random(n)).text for n in range(3)}) == 3


def test_other_services_acts_are_undefined_one_for_one_and_their_queries_are_gone(frames):
    _, cafe, left_ferry = frames
    user, system = Action("user", "inform", UNDEFINED), Action("assistant", "inform", UNDEFINED)
    assert cafe.account.history[:2] == [[user, user], [system]]
    assert (cafe.account.is_undefined, left_ferry.account.is_undefined) == (False, True)
    assert left_ferry.account.state == {("Ferry", "port"): "Port Ellen"}


def test_the_symbolic_metrics(frames):
    ferry, cafe, left_ferry = frames
    undefined = [*cafe.account.history[:2], [Action("user", "request", UNDEFINED)]]
    tally = Tally()
    symbolic.count(tally, ferry, replace(ferry.account, next=[]), "seen")
    symbolic.count(
        tally, cafe, replace(cafe.account, state={}, history=undefined, next=[]), "unseen"
    )
    symbolic.count(tally, left_ferry, left_ferry.account, "seen")
    # Two turns are flagged and one should be. A missed query costs SaF1; a missed goodbye does not.
    assert {name: round(figure.value) for name, figure in tally.figures().items()} == {
        **{"uaaf1": 67, "af1": 67, "jga": 50, "jga seen": 100, "jga unseen": 0},
        **{"saf1": 50, "saf1 seen": 0, "saf1 unseen": 100},
    }


def test_a_written_state_becomes_its_changes_and_invents_no_text(turns):
    schema, taxi = turns[0].schema, ("taxi", "destination")
    known = {
        "area": SlotValue(value="north", text="north"),
        "book day": SlotValue(value="friday", text="friday"),
    }
    exchange = Exchange(schema, Belief(state={"hotel": known}), "", "to the Old Mill")

    def acts(destination, known=()):
        state = {("hotel", "area"): "north", taxi: destination}
        return [(a.act, a.value) for a in changes(exchange, schema.services.values(), state, known)]

    assert acts("old mill") == [("clear", None), ("inform", "Old Mill")]
    assert acts("harbour") == [("clear", None)]
    assert acts("harbour", {(taxi, "harbour")}) == [("clear", None), ("inform", "harbour")]
