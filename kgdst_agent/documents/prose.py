"""Readers of running text. Each finds headings and paragraphs, and `outline` splits them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import hypot
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgdst_agent.documents.pieces import Piece, split
from kgdst_agent.errors import InputError
from kgdst_agent.files import read_text

if TYPE_CHECKING:
    from markdown_it.token import Token

Block = tuple[int, str]
"""A heading with its level, counted from 1, or a paragraph with 0."""

MOST_PAGES = 2000

_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)


def read_markdown(path: Path) -> list[Piece]:
    """Plain text is read this way too, since Markdown is how people lay out plain text."""
    return outline(_blocks(_FRONT_MATTER.sub("", read_text(path))))


def read_html(path: Path) -> list[Piece]:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(path.read_bytes(), "html.parser")
    title = page.title.get_text(" ", strip=True) if page.title else ""
    for tag in page.select("title, script, style, template, nav, [hidden], body > footer"):
        tag.decompose()
    for tag in page.select("summary, dt"):  # The usual markup of a question on a FAQ page.
        tag.name = "h6"
    converter = MarkdownConverter(
        heading_style="atx", escape_misc=True, table_infer_header=True, strip=["img"]
    )
    blocks = list(_blocks(converter.convert_soup(page)))
    has_title = any(level == 1 for level, _ in blocks)
    return outline(blocks if has_title or not title else [(1, title), *blocks])


def read_pdf(path: Path) -> list[Piece]:
    """A PDF marks no headings, so lines in larger type than the body are taken for them."""
    runs = _runs(path)
    ink: Counter[int] = Counter()
    for size, text in runs:
        ink[size] += len(text.strip())
    if not ink.total():
        raise InputError("It has no text. If it is a scan, put it through OCR first.")
    body = ink.most_common(1)[0][0]
    larger = sorted((size for size in ink if size > body and ink[size]), reverse=True)
    # The largest type is the title's only if it is not also that of every section.
    groups = [
        (size, " ".join("".join(text for _, text in group).split()))
        for size, group in groupby(runs, key=lambda run: run[0] if run[0] in larger else 0)
    ]
    has_title = bool(larger) and sum(size == larger[0] for size, _ in groups) == 1
    top = 1 if has_title else 2
    return outline((larger.index(size) + top if size else 0, text) for size, text in groups)


def _runs(path: Path) -> list[tuple[int, str]]:
    """A PDF's text in reading order, with the size of its type."""
    from pypdf import PdfReader
    from pypdf.errors import PyPdfError

    try:
        pages = list(PdfReader(path).pages)
    except PyPdfError as error:
        raise InputError(f"It is not a readable PDF ({error}). Export it again.") from error
    if len(pages) > MOST_PAGES:
        raise InputError(f"It has {len(pages):,} pages, and the limit is {MOST_PAGES:,}. Split it.")
    runs: list[tuple[int, str]] = []

    def note(text: str, matrix: list[float], text_matrix: list[float], _: Any, size: float) -> None:
        size *= hypot(*matrix[2:4]) * hypot(*text_matrix[2:4])
        runs.append((round(size) if text.strip() or not runs else runs[-1][0], text))

    for page in pages:
        page.extract_text(visitor_text=note)
        runs.append((runs[-1][0] if runs else 0, "\n"))
    return runs


def outline(blocks: Iterable[Block]) -> list[Piece]:
    """Split along the headings. One of level 1 starts a new subject, unless it asks a question."""
    pieces: list[Piece] = []
    above: dict[int, str] = {}
    for is_heading, group in groupby(blocks, key=lambda block: block[0] > 0):
        if is_heading:
            for level, text in group:
                level = 2 if level == 1 and text.endswith("?") else level
                above = {n: heading for n, heading in above.items() if n < level} | {level: text}
        else:
            headings = tuple(heading for n, heading in above.items() if n > 1 and heading)
            pieces += split((text for _, text in group), above.get(1, ""), headings)
    return pieces


def _blocks(markdown: str) -> Iterator[Block]:
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    start = 0
    for end, token in enumerate(tokens, 1):
        if token.level == 0 and token.nesting <= 0:
            first, block, start = tokens[start], tokens[start:end], end
            if first.type == "heading_open":
                yield int(first.tag[1]), _plain(block[1])
            else:
                lines = _rows(block) if first.type == "table_open" else _lines(block)
                yield 0, "\n".join(lines)


def _lines(tokens: "Sequence[Token]") -> Iterator[str]:
    bullet = ""
    for token in tokens:
        if token.type == "list_item_open":
            bullet = f"{token.info}. " if token.info else "- "
        elif token.type == "html_block":
            from bs4 import BeautifulSoup

            yield " ".join(BeautifulSoup(token.content, "html.parser").get_text(" ").split())
        elif token.content:
            yield bullet + _plain(token)
            bullet = ""


def _rows(tokens: "Sequence[Token]") -> Iterator[str]:
    """A table's rows, each with the columns' names, so that it can be quoted alone."""
    cells = [_plain(token) for token in tokens if token.type == "inline"]
    width = sum(token.type == "th_open" for token in tokens)
    for start in range(width, len(cells), width):
        row = zip(cells[:width], cells[start : start + width], strict=False)
        yield ", ".join(f"{name}: {cell}" if name else cell for name, cell in row if cell)


def _plain(token: "Token") -> str:
    """The text without its markup. A link to the web keeps its address."""
    if not token.children:
        return token.content.strip()
    parts, address = [], ""
    for child in token.children:
        if child.type == "link_open":
            address = "" if child.markup == "autolink" else str(child.attrs["href"])
        elif child.type == "link_close" and address.startswith("http"):
            parts.append(f" ({address})")
        elif child.type in ("softbreak", "hardbreak"):
            parts.append(" " if child.type == "softbreak" else "\n")
        elif child.type != "image":
            parts.append(child.content)
    return "".join(parts).strip()
