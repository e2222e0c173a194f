import io

import pytest

from kgdst_agent.cli import main

APP = '''
import time
from pathlib import Path

from kgdst_agent import Act, Agent, read_only
from tests.scripted import Scripted

HERE = Path(__file__).parent
print("the app is loading")


def book_table(guests: int, name: str):
    """Book a table."""
    with (HERE / "calls.txt").open("a") as file:
        print(guests, name, file=file)


@read_only
def wait():
    """Take a long time."""
    print("waiting", flush=True)
    time.sleep(20)


def inform(slot, value):
    return Act(act="inform", service="book_table", slot=slot, value=value)


agent = Agent(
    [book_table, wait],
    docs=HERE / "docs",
    model=Scripted(
        {
            "a table for four": [inform("guests", "four")],
            "Zoë": [inform("name", "Zoë")],
            "1e3": [inform("name", "1e3")],
            "do you allow dogs?": [Act(act="undefined")],
            "take your time": [Act(act="inform_intent", service="wait", value="wait")],
        }
    ),
)
'''


@pytest.fixture
def app(tmp_path, monkeypatch, pytestconfig):
    """An app with a scripted model, in the working folder, whose document holds escape codes."""
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/pets.md").write_text("Dogs are allowed. \x1b]0;title\x07 \x9b2J [red]x[/red]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(pytestconfig.rootpath)
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    monkeypatch.setenv("KGDST_CACHE", str(tmp_path / "cache"))
    return "app.py"


@pytest.fixture
def kgdst(monkeypatch, capsys):
    """Run the command in this process, with some lines as its input."""

    def run(*arguments, lines=()):
        data = b"".join((s if isinstance(s, bytes) else s.encode()) + b"\n" for s in lines)
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
