"""The ONNX runtime against `transformers`, and the model cache."""

import multiprocessing
import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file

from kgdst_agent import ModelError
from kgdst_agent.cache import cached
from kgdst_agent.models.t5 import load_t5
from kgdst_agent.models.t5.folder import ADAPTER, CARD, FLAN_T5_BASE, Base, ModelCard
from kgdst_agent.models.t5.runtime import Decoding, Runtime

LAYER = "decoder.block.1.layer.1.EncDecAttention.v"


@pytest.fixture(params=["gated-gelu", "relu"])
def tiny(request, tmp_path, monkeypatch):
    """A random T5 with an adapter: the model folder, and the same weights merged in torch."""
    torch = pytest.importorskip("torch")
    from transformers import T5Config, T5ForConditionalGeneration

    monkeypatch.setenv("KGDST_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    sizes = {"d_model": 64, "d_kv": 16, "d_ff": 96, "num_layers": 2, "num_heads": 4}
    model = T5ForConditionalGeneration(T5Config(**sizes, feed_forward_proj=request.param)).eval()
    for name, weight in model.named_parameters():
        if "relative_attention_bias" in name:
            weight.data.normal_(std=2)
    model.save_pretrained(tmp_path / "base")
    shutil.copy(FLAN_T5_BASE.locate() / "tokenizer.json", tmp_path / "base")
    down, up = torch.randn(2, 64) / 4, torch.randn(64, 2) / 4
    model.get_parameter(f"{LAYER}.weight").data += 2 * up @ down
    pair = {f"{LAYER}.lora_A.weight": down.numpy(), f"{LAYER}.lora_B.weight": up.numpy()}
    save_file(pair, tmp_path / ADAPTER)
    ModelCard(format="questions", base=Base(name=str(tmp_path / "base"))).write(tmp_path)
    return tmp_path, model


def test_interleaved_streams_in_a_padded_batch_match_transformers(tiny):
    import torch

    folder, model = tiny
    runtime = Runtime.load(folder, ModelCard.read(folder))
    prompts, streams = [[*range(5, 205), 1], [9, 8, 7, 1]], [[0, 11, 12, 13], [0, 21, 22]]
    decoding = Decoding(runtime, runtime.encode(prompts))
    decoding.feed([[(0, 0), (0, 11), (1, 0)]] * 2)
    decoding.feed([[(1, 21), (0, 12)]] * 2)
    found = runtime.logits(decoding.feed([[(0, 13), (1, 22)]] * 2))
    for prompt, row in zip(prompts, found, strict=True):
        for stream, logits in zip(streams, row, strict=True):
            output = model(torch.tensor([prompt]), decoder_input_ids=torch.tensor([stream]))
            expected = output.logits[0, -1].detach().numpy()
            assert np.linalg.norm(logits - expected) < 0.08 * np.linalg.norm(expected)


def test_dropping_rows_leaves_the_others_as_they_were(tiny):
    folder, _ = tiny
    runtime = Runtime.load(folder, ModelCard.read(folder))
    encoded = runtime.encode([[5, 6, 1], [9, 8, 7, 1], [4, 1]])
    whole, part = Decoding(runtime, encoded), Decoding(runtime, encoded)
    for decoding in (whole, part):
        decoding.feed([[(0, 0)], [(0, 0), (1, 0)], [(1, 0), (1, 12)]])
    part.keep([1, 2])
    expected = whole.feed([[], [(1, 21)], [(1, 22)]])[1:]
    np.testing.assert_allclose(part.feed([[(1, 21)], [(1, 22)]]), expected, atol=1e-5)


def test_a_damaged_cache_is_rebuilt(tiny):
    folder, _ = tiny
    before = Runtime.load(folder, ModelCard.read(folder)).generate([[5, 6, 1]], 3)
    next(folder.glob("cache/models/*/decoder.onnx")).write_bytes(b"junk")
    assert Runtime.load(folder, ModelCard.read(folder)).generate([[5, 6, 1]], 3) == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (ADAPTER, "junk", "damaged"),
        (CARD, "{", "damaged"),
        (CARD, '{"version": 2}', "newer release"),
        (CARD, '{"format": "question", "base": {"name": "x"}}', "Did you mean 'questions'"),
    ],
)
def test_a_broken_folder_is_explained(tmp_path, name, content, cause):
    ModelCard(format="questions", base=FLAN_T5_BASE).write(tmp_path)
    save_file({}, tmp_path / ADAPTER)
    (tmp_path / name).write_text(content)
    with pytest.raises(ModelError, match=cause):
        load_t5(tmp_path)


def test_a_second_load_shares_the_model(shipped):
    assert load_t5() is shipped


def read(folder):
    return (folder / "file").read_text()


def test_a_cached_file_that_still_opens_is_rebuilt_if_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("KGDST_CACHE", str(tmp_path))
    for _ in range(2):
        assert cached("things", "key", lambda f: (f / "file").write_text("whole"), read) == "whole"
        (tmp_path / "things/key/file").write_text("w\0\0le")


def test_an_interrupted_build_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("KGDST_CACHE", str(tmp_path))

    def interrupted(folder):
        (folder / "file").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("things", "key", interrupted, read)
    assert cached("things", "key", lambda f: (f / "file").write_text("whole"), read) == "whole"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_of_several_processes_one_builds(tmp_path, monkeypatch):
    monkeypatch.setenv("KGDST_CACHE", str(tmp_path))

    def build(folder):
        with (tmp_path / "builds").open("a") as builds:
            builds.write("x")
        (folder / "file").write_text("whole" * 10**6)

    fork = multiprocessing.get_context("fork")
    workers = [fork.Process(target=cached, args=("things", "key", build, read)) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 4
    assert (tmp_path / "builds").read_text() == "x"
