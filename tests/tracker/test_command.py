"""`kgdst track`, as a user runs it."""

import json
import os
import socket
import subprocess
import sys

import pytest

from kgdst_agent.cli import main

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "book_table",
            "description": "Reserve a restaurant table",
            "parameters": {
                "type": "object",
                "properties": {"date": {"type": "string", "format": "date"}},
                "required": ["date"],
            },
        },
    }
]
LINE = json.dumps(
    {
        "id": "d1",
        "now": "2027-03-10T14:00:00",
        "note": "unknown keys are ignored",
        "messages": [{"role": "user", "content": "I'd like to book a table for tomorrow"}],
    }
)


@pytest.fixture
def track(tmp_path, capsys, shipped):
    def run(dialogues=LINE, schema=None, *options):
        (tmp_path / "tools.json").write_text(json.dumps(TOOLS) if schema is None else schema)
        (tmp_path / "talk.jsonl").write_text(dialogues, encoding="utf-8", newline="")
        files = ["--schema", str(tmp_path / "tools.json"), str(tmp_path / "talk.jsonl")]
        status = main(["track", *options, *files])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return run


def test_it_prints_the_contracts_line(track):
    status, (line,), _ = track()
    slot = line["state"]["book_table"]["date"]
    assert (status, line["id"], line["turn"], line["out_of_scope"]) == (0, "d1", 0, False)
    assert slot | {"confidence": 1} == {
        "value": "2027-03-11",
        "text": "tomorrow",
        "confidence": 1,
        "dontcare": False,
    }
    assert line["tasks"] == [
        {"service": "book_table", "intent": "book_table", "status": "confirming"}
    ]
    assert line["documents"] == []


def test_a_file_from_windows_reads_like_a_clean_one(track):
    assert track(f"\ufeff{LINE}\r\n\r\n") == track()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (LINE[:-9], "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "A dialogue is"),
        ('{"id": 2}', "messages: Field required"),
        ('{"messages": [{"content": "hi"}]}', "has no role"),
        ('{"messages": [], "now": "noon"}', "now"),
        ('{"messages": [], "services": ["taxi"]}', "Unknown service 'taxi'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named_and_earlier_output_stands(track, bad, cause):
    status, lines, error = track(f"{LINE}\n{bad}\n")
    assert (status, [line["id"] for line in lines]) == (1, ["d1"])
    assert "line 2" in error and cause in error


@pytest.mark.parametrize("schema", ["", "[]", json.dumps(TOOLS)[:40], '{"hello": 1}'])
def test_a_bad_schema_is_named(track, schema):
    status, lines, error = track(LINE, schema)
    assert (status, lines) == (1, [])
    assert "tools.json" in error


def test_a_missing_model_is_named(track):
    status, _, error = track(LINE, None, "--model", "nowhere")
    assert status == 1 and "'nowhere': there is no such folder" in error


def run_offline(tmp_path, setup="", **environment):
    """Run the command with the hub's address pointing at a local port that refuses."""
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    code = (
        "import sys, kgdst_agent.cli as c; s = c.main(); assert 'torch' not in sys.modules; exit(s)"
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        return subprocess.run(
            [sys.executable, "-c", setup + code, "track", "--schema", tmp_path / "tools.json", "-"],
            input=LINE,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )


def test_first_use_without_a_network_gives_one_message_and_does_not_wait(tmp_path):
    no_waiting = "import time; time.sleep = lambda seconds: exit(2); "
    result = run_offline(
        tmp_path, no_waiting, HF_HUB_CACHE=str(tmp_path), KGDST_CACHE=str(tmp_path)
    )
    assert result.returncode == 1
    assert result.stderr.startswith("kgdst: Cannot download") and "Traceback" not in result.stderr


def test_later_runs_need_no_network_and_no_torch(track, tmp_path):
    _, expected, _ = track()
    result = run_offline(tmp_path)
    assert (result.returncode, [json.loads(result.stdout)]) == (0, expected)


def test_help_and_import_load_no_heavy_library():
    code = (
        "import sys, contextlib, kgdst_agent.cli as c\n"
        "with contextlib.suppress(SystemExit): c.main(['--help'])\n"
        "heavy = {'numpy', 'pydantic', 'chromadb', 'langchain_core', 'openai', 'sqlalchemy'}\n"
        "assert not heavy & set(sys.modules), heavy & set(sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "track" in result.stdout
