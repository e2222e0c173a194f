"""`/save` and `kgdst test`."""

from pathlib import Path

import pytest

TEST = """
turns:
  - user: a table for four
    state: {book_table: {guests: 4}}
    reply: NAME
  - user: Zoë
  - user: yes
    calls: [{name: book_table, arguments: {guests: 4, name: Zoë}}]
"""


def test_what_is_saved_passes(app, kgdst):
    said = ["a table for four", "Zoë", "/undo", "do you allow dogs?", "1e3", "yes"]
    out = kgdst("chat", "--app", app, lines=[*said, "/save tests/a", "/save tests/a.yaml"])[1]
    assert "kgdst test --app app.py tests/a.yaml" in out and "File exists" in out
    saved = Path("tests/a.yaml").read_text()
    assert "Zoë" not in saved and "pets.md" in saved and "name: book_table" in saved
    status, out, _ = kgdst("test", "--app", app, "tests")
    assert status == 0 and out.endswith("ok   tests/a.yaml\n1 passed, 0 failed\n")


def test_a_file_cannot_run_the_app_that_it_names(app, kgdst):
    Path("a.yaml").write_text(f"app: {app}\n{TEST}")
    status, out, _ = kgdst("test", "a.yaml")
    assert status == 1 and "Run it with --app app.py" in out and "loading" not in out


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("{guests: 4}}", "{guests: 5}}", "- book_table.guests = 5\n     + book_table.guests = 4\n"),
        ("{book_table: {guests: 4}}", "{}", "found)\n     + book_table.guests = 4\n"),
        ("user: yes", "user: no", '- call book_table(guests=4, name="Zoë"): done\n     + no call'),
        ("reply: NAME", "reply: goodbye", '- a reply with "goodbye"'),
        ("reply: NAME", "sources: [pets.md]", '- sources ["pets.md"]\n     + sources []'),
        ("state:", "stat:", "is not a conversation test"),
        ("turns:", "version: 2\nturns:", "version"),
        ("Zoë\n", "!!python/name:os.getcwd ''\n", "not valid YAML"),
    ],
)
def test_a_failure_is_explained_and_the_other_tests_run(app, kgdst, old, new, report):
    Path("a.yaml").write_text(TEST.replace(old, new))
    Path("b.yaml").write_text(TEST)
    status, out, _ = kgdst("test", "--app", app, ".")
    assert status == 1 and report in out
    assert "FAIL a.yaml" in out and out.endswith("ok   b.yaml\n1 passed, 1 failed\n")


def test_no_tests_is_a_failure(kgdst, tmp_path):
    status, _, err = kgdst("test", tmp_path)
    assert status == 1 and "holds no .yaml files" in err
