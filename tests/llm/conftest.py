import shutil
import socket
import subprocess
import time
from urllib.request import urlopen

import pytest

from kgdst_agent.prompts.llm_acts import ANSWER_SCHEMA
from tests.smollm import smollm


@pytest.fixture(scope="session")
def gguf():
    return smollm()


@pytest.fixture(scope="session")
def llama(gguf):
    pytest.importorskip("llama_cpp")
    from kgdst_agent import LlamaModel

    return LlamaModel(gguf, n_threads=1, n_threads_batch=1)


@pytest.fixture(scope="session")
def running_server(gguf):
    """The base URL of a real llama-server, on loopback."""
    if not shutil.which("llama-server"):
        pytest.skip("needs llama-server on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 1024 -t 1 -np 1 --temp 0 --no-warmup".split()
    command = ["llama-server", "-m", gguf, *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            _wait(process, f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


@pytest.fixture
def server(running_server, monkeypatch):
    """The server, held to one act for each side: this small model repeats itself for minutes."""
    for acts in ANSWER_SCHEMA["properties"].values():
        monkeypatch.setitem(acts, "maxItems", 1)
    return running_server


def _wait(process, url):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return urlopen(url, timeout=5).close()
        except OSError:
            time.sleep(0.2)
    return pytest.fail("llama-server did not start")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test here may use the developer's key, or download tiktoken's vocabulary."""
    import tiktoken

    from kgdst_agent.models import llm_tokens

    def no_network(name):
        raise OSError("offline")

    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(tiktoken, "get_encoding", no_network)
    llm_tokens._load.cache_clear()
