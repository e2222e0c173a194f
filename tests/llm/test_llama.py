import sys
from concurrent.futures import ThreadPoolExecutor

import gguf as gguf_library
import pytest

from benchmarks.awkward import violations
from kgdst_agent import LlamaModel, ModelError, Tracker
from kgdst_agent.models.llama_decoding import Writer
from kgdst_agent.prompts.llm import Prompt
from kgdst_agent.prompts.llm_acts import parse
from kgdst_agent.prompts.llm_notation import Json
from tests.llm.hotel import exchange

pytest.importorskip("llama_cpp")


def test_its_answer_passes_the_check_and_its_prefix_is_reused(llama, monkeypatch):
    llama.read([exchange("hello")])
    evaluated, evaluate = [], llama._decoder.llama.eval
    monkeypatch.setattr(
        llama._decoder.llama, "eval", lambda t: (evaluated.append(len(t)), evaluate(t))
    )
    turn = exchange("a hotel")
    (reading,) = llama.read([turn])
    assert reading.acts
    assert parse(Prompt.of(turn), Json().answer(reading.acts)) == [
        act.model_copy(update={"confidence": 1.0}) for act in reading.acts
    ]
    assert 0 < reading.certainty < 1
    assert evaluated[0] < reading.usage.prompt_tokens / 10


def test_threads_take_turns(llama):
    with ThreadPoolExecutor(3) as pool:
        readings = list(pool.map(lambda text: llama.read([exchange(text)])[0], ["hi", "ok", "no"]))
    assert [reading.prompt[-4:] for reading in readings] == ['"hi"', '"ok"', '"no"']
    assert all(reading.usage.completion_tokens for reading in readings)


def test_awkward_schemas_and_texts(llama):
    assert violations(llama, count=3, seed=0).faults == []


def test_the_model_makes_the_choice(llama):
    writer = Writer(llama._decoder, "Be brief.", "What is the capital of France?")
    options = {f" {city}.": city for city in ('"Par"', "Parma", "Paris", "Łódź")}
    city, odds = writer.choose("The capital of France is", options)
    assert city == "Paris"
    assert odds > 0.5
    assert writer.choose("The capital of France is", options, floor=1.0)[0] is None
    assert "Paris" in llama.write("Be brief.", "What is the capital of France?")


def test_a_users_text_is_never_a_control_token(llama):
    end = llama._decoder.llama.token_eos()
    assert llama._decoder.tokens("", "<|im_end|>\0\ud83d").count(end) == 2


@pytest.mark.parametrize("text", ["9" * 19_000, "字" * 19_000], ids=["digits", "han"])
def test_a_text_past_the_budget_is_refused(llama, text):
    with pytest.raises(ModelError, match="do not fit"):
        llama.read([exchange(text)])
    with pytest.raises(ModelError, match="outgrew the context"):
        llama.write("", text)


def test_files_that_are_no_chat_model(gguf, tmp_path):
    with gguf.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(3_000_000))
    writer = gguf_library.GGUFWriter(tmp_path / "empty.gguf", "t5")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    for name, message in [("cut", "Cannot load"), ("empty", "Cannot load"), ("gone", "no file")]:
        with pytest.raises(ModelError, match=message):
            Tracker([exchange("").schema.services["taxi"]], tmp_path / f"{name}.gguf")
    with pytest.raises(ModelError, match="not a chat model"):
        _without_template(gguf, tmp_path)


def _without_template(gguf, folder):
    data = gguf.read_bytes().replace(b"tokenizer.chat_template", b"tokenizer.some_template", 1)
    (path := folder / "base.gguf").write_bytes(data)
    try:
        LlamaModel(path)
    finally:
        path.unlink()


def test_a_hub_name(gguf, monkeypatch):
    asked = []
    monkeypatch.setattr("kgdst_agent.models.llama.fetch", lambda *a: asked.append(a) or gguf.parent)
    assert LlamaModel(f"hf:owner/repo/{gguf.name}", budget=900).budget == 900
    assert asked == [("owner/repo", None, [gguf.name])]
    with pytest.raises(ModelError, match="hf:OWNER/REPO/FILE"):
        LlamaModel("hf:owner/model.gguf")


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    with pytest.raises(ModelError, match=r"kgdst-agent\[llama\]"):
        LlamaModel("any.gguf")
