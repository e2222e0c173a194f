"""The encoder and the index, with the real model, embedded Chroma and a Chroma server."""

import gc
import os
import resource
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from benchmarks.servers import Chroma, running
from kgdst_agent.errors import StorageError
from kgdst_agent.knowledge import chroma, encoder
from kgdst_agent.knowledge.encoder import default_encoder
from kgdst_agent.knowledge.index import Element, Index

ELEMENTS = [
    Element("dog", {"kind": "animal", "legs": 4}),
    Element("hen", {"kind": "animal", "legs": 2}),
    Element("car", {"kind": "vehicle", "legs": 0}),
    Element("soup"),
]


class Counting:
    def __init__(self, name="counting"):
        self.name, self.texts = name, []

    def embed(self, texts):
        self.texts += texts
        return default_encoder().embed(texts)


@pytest.fixture(autouse=True)
def indexes(tmp_path, monkeypatch):
    monkeypatch.setenv("KGDST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "indexes"


def best(index, text, where=None):
    return index.search(default_encoder().embed([text]), 1, where)[0][0][0].text


def test_a_vector_does_not_depend_on_its_batch():
    texts = ["dog", "a much longer sentence about trains", "", "\ud800 [SEP] 🐕 犬"] * 10
    together = default_encoder().embed(texts)
    assert np.array_equal(together[:4], [default_encoder().embed([t])[0] for t in texts[:4]])
    assert np.allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)
    assert default_encoder().embed([]).shape == (0, 384)


def test_the_end_of_a_long_text_counts():
    start = "The meeting went on. " * 100
    plain, ending, dogs = default_encoder().embed([start, start + "Dogs bark. " * 80, "dogs"])
    assert ending @ dogs > plain @ dogs + 0.1


def test_search_gives_dot_products_best_first():
    vectors = default_encoder().embed(["puppy", "lorry"])
    puppy, lorry = Index(ELEMENTS, default_encoder()).search(vectors, 10)
    assert (puppy[0][0], lorry[0][0], len(puppy)) == (ELEMENTS[0], ELEMENTS[2], 4)
    exact = default_encoder().embed([element.text for element in ELEMENTS]) @ vectors[0]
    assert [score for _, score in puppy] == pytest.approx(sorted(exact)[::-1], abs=1e-4)
    assert Index([], default_encoder()).search(vectors, 3) == [[], []]


def test_filters():
    index = Index(ELEMENTS, default_encoder())
    assert best(index, "puppy", {"kind": "vehicle"}) == "car"
    assert best(index, "puppy", {"kind": "animal", "legs": 2}) == "hen"


@pytest.mark.parametrize("size", [1, 4])
def test_it_is_built_once_for_each_content_and_encoder(size):
    first, other = Counting(), Counting("other")
    for each in (first, first, first, other):
        assert best(Index(ELEMENTS[:size], each), "puppy") == "dog"
    assert len(first.texts) == len(other.texts) == size


@pytest.mark.parametrize("name", ["chroma.sqlite3", "data_level0.bin", "header.bin", "crc32"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[::-1]])
def test_a_damaged_index_is_rebuilt(indexes, name, damage):
    Index(ELEMENTS, default_encoder())
    (path,) = indexes.rglob(name)
    path.write_bytes(damage(path.read_bytes()))
    assert best(Index(ELEMENTS, default_encoder()), "puppy") == "dog"


@pytest.mark.parametrize("page", [1, 9, 29, 43])
def test_an_index_with_a_hole_in_its_database_is_rebuilt(indexes, page):
    Index(ELEMENTS, default_encoder())
    with next(indexes.rglob("chroma.sqlite3")).open("r+b") as file:
        file.seek(page * 4096)
        file.write(bytes(4096))
    assert best(Index(ELEMENTS, default_encoder()), "puppy", {"legs": 2}) == "hen"


@pytest.mark.parametrize("room", [0, 150_000])
def test_a_full_disk_is_reported_and_leaves_no_broken_index(room):
    limits, _ = resource.getrlimit(resource.RLIMIT_FSIZE), default_encoder()
    with pytest.raises(StorageError, match="Free some space"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
            Index(ELEMENTS, default_encoder())
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert best(Index(ELEMENTS, default_encoder()), "puppy") == "dog"


def test_a_damaged_encoder_is_downloaded_again(tmp_path, monkeypatch):
    sound, text = encoder.fetch(encoder.REPO, encoder.REVISION, [encoder.WEIGHTS]), ["dog"]
    expected = default_encoder().embed(text)
    (tmp_path / "tokenizer.json").write_text("{")
    monkeypatch.setattr(encoder, "fetch", lambda *_, afresh=False: sound if afresh else tmp_path)
    assert np.array_equal(encoder.MiniLM().embed(text), expected)


def test_a_new_version_replaces_the_old_which_still_answers(indexes):
    old = Index(ELEMENTS, default_encoder(), family="pets")
    Index(ELEMENTS, default_encoder(), family="other")
    new = Index([Element("puppy")], default_encoder(), family="pets")
    assert sum(path.is_dir() for path in indexes.iterdir()) == 2
    assert (best(old, "puppy"), best(new, "puppy")) == ("dog", "puppy")
    shutil.rmtree(indexes)
    assert best(new, "dog") == "puppy"


def test_threads_open_and_search_one_index():
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(lambda _: best(Index(ELEMENTS, default_encoder()), "puppy"), range(12))
    assert set(found) == {"dog"}


def test_another_process_finds_what_this_one_built():
    held = Index(ELEMENTS[:1], default_encoder())
    code = """
from kgdst_agent.knowledge.encoder import default_encoder as encoder
from kgdst_agent.knowledge.index import Element, Index
for more in [], [Element("cat")]:
    index = Index([Element("dog", {"kind": "animal", "legs": 4}), *more], encoder())
    print(index.search(encoder().embed(["kitten"]), 1)[0][0][0].text)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "dog\ncat\n"
    assert best(held, "kitten") == "dog"


def test_it_keeps_apart_from_the_host_applications_chroma(monkeypatch):
    import chromadb

    with chromadb.EphemeralClient(chromadb.Settings(allow_reset=True)) as own:
        monkeypatch.setenv("CHROMA_API_IMPL", "chromadb.api.fastapi.FastAPI")
        index = Index(ELEMENTS, default_encoder())
        assert own.list_collections() == []
        own.reset()
    assert best(index, "puppy") == "dog"


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="counts open files")
def test_dropped_indexes_hold_no_files():
    def open_files():
        gc.collect()
        return len(os.listdir("/dev/fd"))  # noqa: PTH208

    Index(ELEMENTS, default_encoder())
    before = open_files()
    for number in range(15):
        Index([Element(str(number))], default_encoder())
    assert open_files() < before + 15


def test_a_server_is_shared_and_may_restart_empty(tmp_path, indexes):
    encoder = Counting()
    with running(Chroma) as server:
        Index(ELEMENTS[:2], default_encoder(), server.url, family="pets")
        index, again = (Index(ELEMENTS, encoder, server.url, family="pets") for _ in range(2))
        assert (best(again, "lorry"), len(encoder.texts)) == ("car", 4)
        assert len(chroma.Connection.to_server(server.url).api.list_collections()) == 1
        server.stop()
        with pytest.raises(StorageError, match=rf"at 127\.0\.0\.1:{server.port} fail.*chroma run"):
            best(index, "lorry")
        server.folder = tmp_path / "empty"
        server.start()
        assert best(index, "lorry") == "car"
    assert not indexes.exists()


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr(chroma, "TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://ana:secret@127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(StorageError, match="timed out") as caught:
            Index(ELEMENTS, default_encoder(), url)
    assert "secret" not in str(caught.value)


def test_a_folder_is_not_a_server():
    with pytest.raises(StorageError, match="not the URL of a Chroma server"):
        Index(ELEMENTS, default_encoder(), "./chroma")
