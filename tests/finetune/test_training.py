"""The recipes, end to end, on a tiny T5 that starts from random weights."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from kgdst_agent.cli import checks
from kgdst_agent.finetune import loop
from kgdst_agent.finetune.datasets import corpus
from kgdst_agent.finetune.datasets.multiwoz import MultiWoz
from kgdst_agent.finetune.evaluation.report import Figure
from kgdst_agent.finetune.recipes import PRESETS, assistant
from kgdst_agent.finetune.recipes.kgdst import GroundedObjective
from kgdst_agent.finetune.writing import Writer
from kgdst_agent.models import load_model
from kgdst_agent.tracker import Tracker

EXACT = "int8=false bfloat16=false warmup=0 frozen_layers=0"
QUICK = f"{EXACT} share=1 batch_size=3 micro_batch=1 top_k=3 max_output=4"
OVERFIT = (
    f"{EXACT} share=1 batch_size=3 micro_batch=3 rank=0 learning_rate=0.007 absolute_rate=true"
)


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def command(tiny, multiwoz, tmp_path):
    def make(steps, options=QUICK, recipe="kgdst", data=multiwoz, out="out"):
        base = [] if recipe == "assistant" else [f"base={tiny}"]
        paths = ["--data", str(data), "--out", str(tmp_path / out), "--max-steps", str(steps)]
        return ["train", "--recipe", recipe, *paths, "--set", *base, *options.split()]

    return make


def log(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


def figures(printed):
    return {name: figure["value"] for name, figure in json.loads(printed[1])["figures"].items()}


def assert_same_weights(one, other, name="adapter.safetensors", tolerance=0.0):
    weights = load_file(one / name), load_file(other / name)
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)


def test_kgdst_overfits_and_retrieves_through_chroma_in_the_tracker(
    kgdst, command, multiwoz, kennel, tmp_path
):
    assert kgdst(*command(90, f"{OVERFIT} top_k=2 save_every=10 retrieval_weight=1"))[0] == 0
    scoring = ["eval", "multiwoz", "--data", multiwoz, "--model", tmp_path / "out", "--json"]
    assert figures(kgdst(*scoring, "--plots", tmp_path))["jga"] == 100
    assert (tmp_path / "loss.png").exists()
    paper = figures(kgdst(*scoring, "--paper"))
    assert (paper["jga"], paper["retrieval recall"]) == (100, 100)
    assert figures(kgdst(*scoring, "--paper", "--recall", 0))["retrieval recall"] == 0

    elsewhere = Tracker(kennel / "tools.json", tmp_path / "out").track("three nights")
    assert elsewhere.trace.prompt.startswith("book_kennel-")
    assert elsewhere.state == {}


def test_ifst_overfits_and_an_undefined_action_leads_to_the_next_service(
    kgdst, command, sgd, tmp_path
):
    options = f"{OVERFIT} randomise=false variants=false save_every=999"
    assert kgdst(*command(105, options, "ifst", sgd))[0] == 0
    scoring = ["eval", "sgd", "--data", sgd, "--model", tmp_path / "out", "--json"]
    assert set(figures(kgdst(*scoring, "--paper")).values()) == {100}
    messages = [
        ("user", "Ferries to Port Ellen"),
        ("assistant", "There are two."),
        ("user", "Now a cheap cafe"),
    ]
    turn = Tracker(sgd / "dev" / "schema.json", tmp_path / "out").track(messages)
    assert [task.intent for task in turn.tasks] == ["FindFerry", "FindCafe"]
    assert (turn.state["Ferry"]["port"].value, turn.state["Cafe"]["price"].value) == (
        "Port Ellen",
        "cheap",
    )
    assert not turn.out_of_scope


@pytest.mark.parametrize("separate", [False, True])
def test_the_retrieval_loss_reaches_the_shared_encoder_unless_it_has_layers_of_its_own(
    tiny, multiwoz, separate
):
    options = {"base": str(tiny), "share": 1, "retrieval_steps": 1, "separate_layers": separate}
    recipe = PRESETS["kgdst"]["cpu"].changed(options | {"frozen_layers": 0})
    objective = recipe.prepare(multiwoz).objective
    learner = loop.Learner(tiny, recipe.settings, objective)
    objective.loss(learner.t5, objective.batches(1)[0]).backward()
    weights = [*learner.t5.named_parameters(), *objective.named_parameters()]
    reached = {name.split(".")[0] for name, p in weights if p.grad is not None and p.grad.any()}
    assert reached == ({"layers"} if separate else {"encoder"})


def test_the_runtime_retrieves_with_the_vectors_that_were_trained(tiny, multiwoz, tmp_path):
    recipe = PRESETS["kgdst"]["cpu"].changed(
        {"base": str(tiny), "share": 1, "separate_layers": True}
    )
    job = recipe.prepare(multiwoz)
    learner = loop.Learner(tiny, recipe.settings, job.objective)
    learner.save(tmp_path)
    job.card.write(tmp_path)
    (tmp_path / "knowledge.json").write_text(job.files["knowledge.json"])
    texts = ["hotel-area: north", "[user] a cab to the old mill"]
    with torch.no_grad():
        trained = job.objective.vectors(Writer(learner.t5, job.objective.vocabulary), texts)
    served = torch.tensor(load_model(tmp_path).encoder.embed(texts))
    assert ((served - trained).norm() / trained.norm()) < 0.05


@pytest.mark.parametrize(
    "option",
    [
        "method=seq2seq",
        "method=d3st",
        "method=type shuffle=true",
        "method=examples",
        "recall=0.5 ontology=false negatives=2 int8=true",
    ],
)
def test_each_baseline_and_ablation_trains_and_loads(kgdst, command, multiwoz, tmp_path, option):
    assert kgdst(*command(1, f"{QUICK} {option}"))[0] == 0
    turn = Tracker(MultiWoz(multiwoz).schema, tmp_path / "out").track("a hotel up north")
    assert turn.trace.prompt.endswith("[user] a hotel up north")
    assert (turn.unreadable, turn.state) == (True, {})


def test_a_resumed_run_matches_an_unbroken_one(kgdst, command, tmp_path, monkeypatch):
    options = f"{QUICK} save_every=2 dropout=0.1 separate_layers=true"
    kgdst(*command(6, options, out="whole"))
    batches = GroundedObjective.batches

    def killed_at_four(self, step):
        if step == 4:
            raise KeyboardInterrupt
        return batches(self, step)

    with monkeypatch.context() as patch:
        patch.setattr(GroundedObjective, "batches", killed_at_four)
        assert kgdst(*command(6, options))[0] == 130
    status, error = kgdst(*command(6, f"{options} seed=1"))
    assert (status, "unfinished run with seed 0" in error) == (1, True)
    first_step = log(tmp_path / "out")[0]
    assert kgdst(*command(6, options))[0] == 0
    whole, resumed = tmp_path / "whole", tmp_path / "out"
    assert log(resumed)[0] == first_step
    assert [(r["step"], r["loss"]) for r in log(resumed)] == [
        (r["step"], r["loss"]) for r in log(whole)
    ]
    assert_same_weights(whole, resumed)
    assert_same_weights(whole, resumed, "head.safetensors")


def test_two_processes_with_uneven_batches_train_as_one_does(kgdst, command, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        "2",
    ]
    launch += ["--main_process_port", port, "--no_python", sys.executable, "-c"]
    launch += ["import sys; from kgdst_agent.cli import main; sys.exit(main())"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    ran = subprocess.run(
        [*launch, *command(3, out="two")],
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert ran.stdout.count("Saved the model") == 1, ran.stderr
    kgdst(*command(3))
    one, two = tmp_path / "out", tmp_path / "two"
    assert [r["loss"] for r in log(two)] == pytest.approx([r["loss"] for r in log(one)], rel=1e-4)
    assert_same_weights(one, two, tolerance=1e-3)


def test_nothing_is_overwritten_unasked(kgdst, command, multiwoz, tmp_path):
    kgdst(*command(1))
    adapter = tmp_path / "out" / "adapter.safetensors"
    before = adapter.read_bytes()
    assert "holds a finished model" in kgdst(*command(2))[1]

    broken = shutil.copytree(multiwoz, tmp_path / "broken")
    (broken / "train_dials.json").write_text('[{"dialogue_idx": "a"}]')
    error = kgdst(*command(2, data=broken), "--overwrite")[1]
    assert "train_dials.json, dialogue 1: 'dialogue' is missing" in error
    assert "did not write it" in kgdst(*command(1, out="broken"), "--overwrite")[1]
    assert adapter.read_bytes() == before

    assert kgdst(*command(2), "--overwrite")[0] == 0
    assert adapter.read_bytes() != before


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("topk=3", "Did you mean 'top_k'"),
        ("batch_size=0", "greater than 0"),
        ("decay=2", "decay"),
        ("base=/no/such", "has no config.json"),
    ],
)
def test_a_bad_option_is_named_before_anything_is_written(
    kgdst, command, tmp_path, option, message
):
    assert message in kgdst(*command(1, option))[1]
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_is_explained(kgdst, command, monkeypatch):
    monkeypatch.setattr(checks, "find_spec", lambda name: name != "peft")
    assert "needs peft. Install the train extra" in kgdst(*command(1))[1]


def test_the_shipped_recipe_learns_and_tuning_continues_from_it(
    kgdst, command, sgd, kennel, tmp_path, monkeypatch
):
    data = shutil.copytree(sgd, tmp_path / "data" / "sgd").parent
    file = data / "sgd" / "train" / "dialogues_001.json"
    file.write_text(json.dumps(json.loads(file.read_text()) * 20))
    (data / "functions").mkdir()
    function = json.loads((kennel / "tools.json").read_text())[0]["function"]
    row = {"source": "callnavi", "system": "", "user": "2 nights", "args": {"nights": 2}}
    (data / "functions" / "flat.jsonl").write_text(json.dumps(row | {"function": function}))
    (data / "ferry.txt").write_text(
        "fn sail\n  port* string\n---\nU sail to Oban >> start sail; port=Oban"
    )
    monkeypatch.setattr(corpus, "FOLDER", data)
    monkeypatch.setattr(assistant, "MADE_UP_DIALOGUES", 4)

    options = f"{EXACT} frozen_layers=0 learning_rate=0.03 multidogo=0 snips=0"
    assert kgdst(*command(50, options, "shipped", data, "first"))[0] == 0
    losses = [record["loss"] for record in log(tmp_path / "first")]
    assert sum(losses[-10:]) < sum(losses[:10]) / 3

    options = f"{EXACT} start={tmp_path / 'first'} learning_rate=1e-9 dev_dialogues=1"
    for source, about in ((kennel, "your saved"), (kennel / "tools.json", "made-up")):
        status, printed = kgdst(*command(1, options, "assistant", source), "--overwrite")
        assert status == 0
        assert f"turns of {about} conversations" in printed
        assert "Tuning made no difference" in printed
        assert_same_weights(tmp_path / "first", tmp_path / "out", tolerance=1e-6)


@pytest.fixture
def ferries(tmp_path, monkeypatch):
    """Options of the shipped recipe for a corpus of one assistant, and nothing else."""
    (tmp_path / "ferry.txt").write_text(
        "fn sail :: Book a crossing\n  port* string\n  seats integer\nfn moor\n  nights integer\n"
        "---\nU 2 seats to Oban >> start sail; port=Oban; seats=2\n"
        "---\nU a berth for 3 nights >> start moor; nights=3"
    )
    monkeypatch.setattr(corpus, "FOLDER", tmp_path)
    return f"{EXACT} frozen_layers=0 sgd=0 functions=0 multidogo=0 snips=0"


@pytest.mark.filterwarnings("ignore:.*(fork|worker)")
def test_workers_prepare_the_same_batches(kgdst, command, ferries, tmp_path):
    for out, workers in (("alone", 0), ("helped", 2)):
        assert kgdst(*command(10, f"{ferries} workers={workers}", "shipped", tmp_path, out))[0] == 0
    assert_same_weights(tmp_path / "alone", tmp_path / "helped")


def test_the_shipped_recipe_teaches_its_encoder_to_retrieve(kgdst, command, ferries, tmp_path):
    from kgdst_agent.models.t5 import load_t5

    def lead(weight):
        options = f"{ferries} retrieval_weight={weight} learning_rate=0.05"
        assert kgdst(*command(16, options, "shipped", tmp_path, f"at{weight}"))[0] == 0
        texts = ["2 seats to Oban", "sail: Book a crossing", "moor"]
        message, *intents = load_t5(tmp_path / f"at{weight}").encoder.embed(texts)
        return message @ intents[0] - message @ intents[1]

    assert lead(10) > max(lead(0), 0) + 0.1


def test_an_adapters_gradients_in_integers_are_near_those_in_floats(tiny):
    def gradients(int8):
        torch.manual_seed(0)
        learner = loop.Learner(tiny, loop.Settings(1), None)
        for weight in learner.adapter().values():
            weight.normal_(std=0.05)
        if int8:
            loop.use_int8(learner.t5)
        ids = torch.arange(3, 43).view(2, 20)
        learner.t5(ids, labels=ids).loss.backward()
        return torch.cat([p.grad.flatten() for p in learner.t5.parameters() if p.requires_grad])

    exact = gradients(False)
    assert 0 < (gradients(True) - exact).norm() < 0.2 * exact.norm()


def test_a_worse_result_is_called_worse():
    low, high = (Figure(value=v, low=v - 20, high=v + 20, count=9) for v in (40, 50))
    assert "WORSE" in assistant.verdict(high, low)
    assert "no more than chance" in assistant.verdict(low, high)
