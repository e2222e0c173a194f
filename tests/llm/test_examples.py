import json
import runpy
import sys
from functools import partial
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(capsys, monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_tool(run, shipped):
    assert json.loads(run("tool.py"))["known"]["book_table"]["people"] == 4


def test_middleware(run, shipped):
    results = [line for line in run("middleware.py").splitlines() if line.startswith("tool:")]
    assert "subscribe was not run" in results[0]
    assert results[1] == "tool: Subscribed ana@example.org."


def test_langgraph_node(run, shipped):
    assert run("langgraph_node.py").splitlines() == ["Which city?", "It is sunny in Oslo."]


def test_llama(run, gguf, monkeypatch):
    # llama.cpp's threads spin while they wait, which crawls on a machine that has other work.
    library = pytest.importorskip("llama_cpp")
    monkeypatch.setattr(library, "Llama", partial(library.Llama, n_threads=1, n_threads_batch=1))
    assert json.loads(run("llama.py", str(gguf)))["tasks"][0]["service"] == "find_hotel"


def test_hosted(run, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server)
    assert json.loads(run("hosted.py", "smollm"))["usage"]["completion_tokens"] > 0
