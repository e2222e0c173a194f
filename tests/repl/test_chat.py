"""`kgdst chat`: through pipes, and through a real terminal."""

import json
import signal
import sys
from functools import partial
from pathlib import Path

import pexpect
import pytest

from kgdst_agent.agent.sessions import Sessions

BOOKING = ["a table for four", "Zoë", "yes"]


def test_json_prints_a_line_for_each_turn(app, kgdst):
    status, out, err = kgdst("chat", "--app", app, "--json", lines=["do you allow dogs?", *BOOKING])
    dogs, four, _, yes = map(json.loads, out.splitlines())
    assert status == 0 and "the app is loading" in err
    assert list(yes) == ["reply", "state", "sources", "calls"]
    assert dogs["sources"][0]["source"] == "pets.md" and "Dogs are allowed" in dogs["reply"]
    assert four["state"]["book_table"]["guests"]["value"] == 4 and four["calls"] == []
    assert yes["calls"] == [{"name": "book_table", "arguments": {"guests": 4, "name": "Zoë"}}]
    assert "\x1b" not in out


def test_json_answers_a_bad_line_and_goes_on(app, kgdst):
    lines = [b"\xef\xbb\xbfa table for four\r", b"caf\xe9", b"x" * 3 * 2**20, "", "Zoë"]
    status, out, err = kgdst("chat", "--app", app, "--json", lines=lines)
    results = [json.loads(line) for line in out.splitlines()]
    assert status == 1 and "line 2: The line is not UTF-8" in err
    assert ["error" in result for result in results] == [False, True, True, False, False]
    assert all("guests" in result["state"]["book_table"] for result in results)


def test_only_a_named_session_is_kept(app, kgdst):
    def state(*options, line):
        return json.loads(kgdst("chat", "--app", app, "--json", *options, lines=[line])[1])["state"]

    state(line="a table for four")
    assert state(line="hello") == {} and Sessions().list() == []
    state("--session", "ana", line="a table for four")
    assert list(state("--session", "ana", line="Zoë")["book_table"]) == ["guests", "name"]


def test_commands(app, kgdst):
    def last(*lines):
        return kgdst("chat", "--app", app, lines=lines)[1].rpartition("\n> ")[2]

    assert "book_table · guests: 4 · name: ?" in last("a table for four")
    assert "book_table.guests 4 four" in " ".join(last("a table for four", "/state").split())
    assert "name: ?" in last("a table for four", "Zoë", "/undo")
    assert "guests" not in last("a table for four", "/reset", "/state")
    why = last("a table for four", "/why")
    assert "Retrieved" in why and "inform book_table guests four" in why and "Policy" in why
    assert "no reply to explain" in last("/why")
    assert "Did you mean '/state'?" in last("/stat")
    assert "Unknown command" not in last("/var/log is full")
    assert last("/quit", "hello") == "/quit\n"


def test_undo_never_undoes_a_call(app, kgdst):
    out = kgdst("chat", "--app", app, lines=[*BOOKING, "/undo", "yes"])[1]
    assert "undo" in out.partition("> /undo\n")[2].splitlines()[0]
    assert Path("calls.txt").read_text() == "4 Zoë\n"


@pytest.mark.parametrize(
    ("code", "options", "message"),
    [
        (None, [], "There is no app at mine.py"),
        ("x = 1", [], "makes no Agent"),
        ("\n1 / 0", [], "mine.py, line 2: ZeroDivisionError"),
        ("def (", [], "SyntaxError"),
        ("", ["--docs", "docs"], "--app cannot go with"),
    ],
)
def test_a_bad_app_gets_a_plain_message(app, kgdst, code, options, message):
    if code is not None:
        Path("mine.py").write_text(code)
    status, out, err = kgdst("chat", "--app", "mine.py", *options)
    assert (status, out) == (1, "") and message in err


def test_a_real_terminal(app, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    command = str(Path(sys.executable).with_name("kgdst"))
    # A test run in the background would hand down its own deafness to Ctrl-C.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"encoding": "utf-8", "timeout": 90, "preexec_fn": listen}
    with pexpect.spawn(command, ["chat", "--app", app], **options) as child:

        def press(keys, expected):
            child.expect_exact("\x1b[?2004h")  # The prompt is ready, and takes pasted text.
            child.send(keys)
            child.expect_exact(expected)

        press("never sent\x03", "Ctrl-D or /quit leaves.")
        press("table for fourx\x7f\x01a \r", "guests: 4")
        press("/res\t", "et")
        child.send("\r")
        child.expect_exact("Started again")
        press("do you allow dogs?\r", r"\x1b]0;title\x07 \x9b2J [red]x[/red]")
        press("take your time\r", "waiting")
        child.sendintr()
        child.expect_exact("Interrupted")
        press("\x12for four\r\r", "guests: 4")  # Ctrl-R searches the history.
        press("\x04", pexpect.EOF)
        assert "Traceback" not in child.before
    assert child.exitstatus == 0
