"""Every Python example in the manual runs, page by page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^(<!-- needs: .*-->\n)?```python\n((?s:.*?))^```", re.MULTILINE)
PAGES = {
    page.name: code
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (code := [body for needs, body in BLOCK.findall(page.read_text("utf-8")) if not needs])
}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, shipped, tmp_path, monkeypatch, capsys):
    """A comment that starts with `#>` is a line that the example must print."""
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for code in PAGES[page]:
        exec(compile(code, page, "exec"), namespace)
        printed = capsys.readouterr().out.splitlines()
        expected = re.findall(r"^\s*#> (.*)", code, re.MULTILINE)
        assert not expected or printed == expected
