"""Each metric against a case that is worked out here, and the command around them."""

import json
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest

from kgdst_agent.cli import eval as command
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.finetune.evaluation.gold import is_same, sgd_credit
from kgdst_agent.finetune.evaluation.report import Tally
from kgdst_agent.finetune.evaluation.run import evaluate
from kgdst_agent.finetune.evaluation.sets import SETS, Selection
from kgdst_agent.schema import Slot
from tests.scripted import Scripted


def inform(service, slot, value, confidence=1.0):
    return Act(act="inform", service=service, slot=slot, value=value, confidence=confidence)


def score(name, data, script, **protocol):
    model = script if isinstance(script, Scripted) else Scripted(script)
    return evaluate(SETS[name].read(Selection([data])), SETS[name], model, **protocol)


def values(report):
    return {name: pytest.approx(figure.value) for name, figure in report.figures.items()}


def test_sgd_gives_free_text_its_best_fuzzy_match_and_members_all_or_nothing():
    def found(text):
        return SlotValue(value=text, text=text)

    text, member = Slot("a"), Slot("b", "enum", members=("cheap", "cheaper"))
    assert sgd_credit(text, ["LA", "Los Angeles"], found("angeles, los")) == 1
    assert sgd_credit(text, ["abcd"], found("abcx")) == 0.75
    assert sgd_credit(member, ["cheap"], found("cheaper")) == 0
    assert sgd_credit(member, ["dontcare"], SlotValue(value=None, text="any", dontcare=True)) == 1


def test_sgd_is_the_mean_over_frames_by_seen_and_unseen(sgd, tmp_path):
    data = shutil.copytree(sgd, tmp_path / "sgd")
    schema = data / "train" / "schema.json"
    schema.write_text(json.dumps(json.loads(schema.read_text())[:1]))
    script = {
        "Ferries to Port Ellen": [inform("Ferry", "port", "Ellen")],
        "Now a cheap cafe": [inform("Cafe", "price", "cheap")],
    }
    report = score("sgd", tmp_path, script)
    # "ellen" shares 5 characters with "ellen port": 2 * 5 / 15. The second frame leaves Ferry out.
    assert values(report)["jga seen"] == 200 / 3
    assert values(report)["jga unseen"] == 100
    assert values(report)["jga"] == 250 / 3
    assert [(error.slot, error.kind) for error in report.errors] == [("port", "wrong span")]


def test_sgd_x_is_the_mean_over_variants(sgd):
    script = {"Now a cheap cafe": [inform("Cafexx", "pricexx", "cheap")]}
    found = values(score("sgd-x", sgd, script))
    assert (found["jga v1"], found["jga v2"], found["jga"]) == (0, 50, 10)


def test_the_tracker_never_sees_the_users_labels_and_sees_the_rest_only_when_told(sgd):
    plain, told = Scripted(), Scripted()
    assert values(score("sgd", sgd, plain))["jga"] == 0
    assert values(score("sgd", sgd, told, acts=True, services=True))["jga"] == 0
    assert (plain.exchanges[1].assistant_acts, plain.exchanges[1].services) == (None, None)
    assert [act.act for act in told.exchanges[1].assistant_acts] == ["inform_count"]
    assert list(told.exchanges[1].services) == ["Ferry", "Cafe"]


def test_multiwoz_counts_dontcare_as_a_value_and_accepts_either_alternative(multiwoz):
    script = {
        "a hotel up north": [inform("hotel", "area", "north")],
        "cab to the old mill": [inform("taxi", "destination", "the mill")],
    }
    report = score("multiwoz", multiwoz, script)
    assert values(report)["jga"] == 200 / 3
    assert {turn: figure.value for turn, figure in report.by_turn.items()} == {0: 100, 1: 0}
    script["any"] = [Act(act="dontcare", service="hotel", slot="book day")]
    assert values(score("multiwoz", multiwoz, script))["jga"] == 100


def test_an_assistants_figures_errors_and_calibration(kennel):
    script = {
        "three nights, with a bath": [
            inform("book_kennel", "nights", "three", 0.95),
            inform("book_kennel", "extras", "bath", 0.85),
        ],
        "from tomorrow, no bath. cats too?": [Act(act="undefined")],
        "board my beagle": [inform("book_kennel", "breed", "beagle", 0.95), Act(act="undefined")],
    }
    report = score("assistants", kennel, script)
    # The second turn keeps the bath and misses the date: 4 right of 5 found and of 5 expected.
    assert values(report) == {
        **{"jga": 200 / 3, "jga plain": 200 / 3, "out-of-scope f1": 200 / 3},
        **{"precision": 80, "recall": 80, "slot f1": 80},
    }
    assert {(e.slot, e.kind, e.assistant) for e in report.errors} == {
        ("arrival", "missed", "From when?"),
        ("extras", "extra", "From when?"),
    }
    # Each of the three values was right when it was set.
    assert report.calibration_error == pytest.approx((0.05 + 0.05 + 0.15) / 3)


def test_the_interval_resamples_dialogues_and_not_turns():
    tally = Tally()
    for _ in range(100):
        tally.add("all right", "jga", 1)
        tally.add("all wrong", "jga", 0)
    figure = tally.figures()["jga"]
    assert (figure.value, figure.low, figure.high, figure.count) == (50, 0, 100, 200)


def test_a_smaller_sample_is_part_of_a_larger_one():
    chosen = Selection([], limit=20, seed=1)
    assert replace(chosen, limit=5).sample(range(99)) == chosen.sample(range(99))[:5]
    assert replace(chosen, seed=2).sample(range(99)) != chosen.sample(range(99))


def test_values_compare_as_the_outside_scorer_compares_them(shared):
    theirs, random = runpy.run_path(str(shared / "score.py"))["same"], Random(0)
    plain = ["The Inn.", "inn", " my  inn", "an", "Inns", "1", 1, 1.0, True, False, 0, None]
    lists = [random.sample(plain, random.randint(0, 2)) for _ in range(40)]
    for expected in [*plain, *lists, *({"any_of": options} for options in lists)]:
        for found in [*plain, *lists]:
            assert is_same(expected, found) == theirs(expected, found), (expected, found)


def test_multidogo_asks_for_what_a_short_answer_gives(tmp_path):
    rows = ["conversationId\tutterance\tslot-labels\tintent", "c\thi\tO\topeninggreeting"]
    for domain, row in [
        ("airline", "c\tana ruiz to oslo\tname name O arrival_city\tcontentonly"),
        ("insurance", "d\t12 or 34\tssn O ssn\tcontentonly"),
    ]:
        (tmp_path / domain).mkdir()
        (tmp_path / domain / "dev.tsv").write_text("\n".join([*rows, row]))
    model = Scripted({"ana ruiz to oslo": [inform("airline_request", "name", "ana ruiz")]})
    assert values(score("multidogo", tmp_path, model))["slot f1"] == 200 / 3
    assert model.exchanges[-1].assistant == "May I have your name and your destination?"


def test_functions_are_scored_only_if_held_out(tmp_path):
    parameters = {"type": "object", "properties": {"n": {"type": "integer"}}}
    rows = [
        {"source": "callnavi", "system": "", "user": "give me 3", "args": {"n": 3.0}}
        | {"function": {"name": f"f{number}", "parameters": parameters}}
        for number in range(32)
    ]
    (tmp_path / "flat.jsonl").write_text("\n".join(map(json.dumps, rows)))
    script = {"give me 3": [inform(f"f{number}", "n", "3") for number in range(32)]}
    report = score("functions", tmp_path, script)
    assert 0 < report.dialogues < 8
    assert values(report)["jga"] == 100


def test_the_command_prints_tables_or_json_and_plots(shipped, kgdst, kennel, tmp_path):
    assert set(command.SETS) == set(SETS)
    status, table = kgdst("eval", "assistants", "--data", kennel, "--limit", 1)
    assert (status, table.count("95% interval")) == (0, 1)
    pytest.importorskip("matplotlib")
    _, text = kgdst("eval", "assistants", "--data", kennel, "--json", "--plots", tmp_path / "plots")
    assert json.loads(text)["figures"]["jga"]["count"] == 3
    assert (tmp_path / "plots" / "accuracy_by_turn.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sgd", "Say where the sgd data is"),
        ("sgd --data {kennel}", "holds dev/schema.json"),
        ("assistants --data {kennel}/catalogues", "is not an assistant's folder"),
        ("assistants --data {kennel} --acts", "does not label the assistant's acts"),
        ("corpus --recall 50", "Add --paper"),
    ],
)
def test_a_mistaken_command_is_explained(kgdst, kennel, arguments, message):
    status, error = kgdst("eval", *arguments.format(kennel=kennel).split())
    assert status == 1
    assert message in error


def test_evaluation_and_the_papers_readers_need_no_torch():
    modules = "kgdst_agent.finetune.evaluation.run, kgdst_agent.finetune.papers.figures"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
