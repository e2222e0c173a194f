"""Each format, as people save it, and the files that cannot be read."""

import gzip
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgdst_agent.cache import cache_root
from kgdst_agent.documents import folder, memo, prose
from kgdst_agent.documents.folder import read_folder
from kgdst_agent.documents.pieces import LONGEST, split
from kgdst_agent.errors import InputError

PETS = ("Blue Inn", ("Pets",), "Dogs are welcome.")
PARKING = ("Blue Inn", ("Parking",), "It costs 5 euros.")
FAQ = [("", ("Is there a café?",), "Yes, open daily."), ("", ("Wifi?",), "Free.")]


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("KGDST_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        pieces, problems = read_folder(tmp_path)
        assert problems == []
        return [(piece.subject, piece.headings, piece.text) for piece in pieces]

    return read


def pdf(*lines):
    """A one-page PDF of (type size, text) lines."""
    shown = (
        f"BT /F {size} Tf 50 {750 - 40 * n} Td ({s}) Tj ET" for n, (size, s) in enumerate(lines)
    )
    stream = "\n".join(shown)
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << /Font << /F {font} >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<< /Size 5 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF"


PAGE = "# Blue Inn\n## Pets\nDogs are\n**welcome**.\n\n## Parking\nIt costs 5 euros.\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", PAGE),
        ("A.MD", "\ufeff" + PAGE.replace("\n", "\r\n")),
        ("a.md", "---\nlayout: page\n---\n<!-- a draft -->\n\n" + PAGE),
        ("a.txt", "Blue Inn\n===\nPets\n---\nDogs are welcome.\n\nParking\n---\nIt costs 5 euros."),
        (
            "a.html",
            "<title>Blue Inn</title><style>p {}</style><nav>Home</nav><script>run()</script>"
            "<h2>Pets</h2><p>Dogs are <b>welcome</b>.</p><h2>Parking</h2>It costs 5 euros.",
        ),
        (
            "a.pdf",
            pdf(
                (24, "Blue Inn"),
                (16, "Pets"),
                (11, "Dogs are"),
                (11, "welcome."),
                (16, "Parking"),
                (11, "It costs 5 euros."),
            ),
        ),
    ],
    ids=["markdown", "windows", "front matter", "text", "html", "pdf"],
)
def test_a_page_is_split_along_its_headings(read, name, content):
    assert read(name, content) == [PETS, PARKING]


def test_lists_tables_links_and_code_keep_their_meaning(read):
    page = (
        "Bring:\n\n1. a towel\n2. [the form](https://example.com/f)\n\n"
        "| Room | Price |\n|-|-|\n| Single | 50 |\n| Double | 80 |\n\n```\n# not a heading\n```"
    )
    assert [text for _, _, text in read("a.md", page)] == [
        "Bring:\n1. a towel\n2. the form (https://example.com/f)",
        "Room: Single, Price: 50\nRoom: Double, Price: 80",
        "# not a heading",
    ]


def test_paragraphs_without_headings_stand_alone(read):
    texts = [text for _, _, text in read("a.txt", "PETS\n\nDogs can stay.\n\nMail <name> to us.")]
    assert texts == ["PETS\nDogs can stay.", "Mail <name> to us."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'question,answer\nIs there a café?,"Yes, open daily."\nWifi?,Free.\n'),
        (
            "a.csv",
            "\ufeffOur FAQ;;\r\n\r\nID;Question ;ANSWER\r\n1;Is there a café?;Yes, open daily.\r\n"
            ";;\r\n2;Wifi?;Free.\r\n3;Not answered yet?\r\n",
        ),
        ("a.tsv", "A\tQ\nYes, open daily.\tIs there a café?\nFree.\tWifi?"),
        ("a.json", json.dumps([{"question": q, "answer": a} for _, (q,), a in FAQ])),
        ("a.json", json.dumps({"title": "FAQ", "faqs": [{"q": q, "a": a} for _, (q,), a in FAQ]})),
        ("a.json", json.dumps({q: a for _, (q,), a in FAQ})),
    ],
)
def test_faq_tables(read, name, content):
    assert read(name, content) == FAQ


def test_a_column_that_groups_the_rows_is_their_subject(read):
    table = "id,hotel,question,answer\n1,Ash,Pets?,No\n2,Ash,Wifi?,Yes\n3,Elm,Pets?,Yes"
    assert [subject for subject, _, _ in read("a.csv", table)] == ["Ash", "Ash", "Elm"]


def test_unreadable_documents_are_named_and_the_rest_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "LARGEST", 1000)
    bad = {
        "big.md": (b"x" * 1001, "limit"),
        "cut.json": (b'[{"question": ', "not valid JSON"),
        "cut.pdf": (b"%PDF-1.4 and no more", "not a readable PDF"),
        "empty.md": (b"", "no text"),
        "latin.txt": ("café".encode("latin-1"), "UTF-8"),
        "prices.csv": (b"item,price\ntea,2", "'question' and 'answer'"),
        "scan.pdf": (pdf().encode(), "OCR"),
        "word.docx": (b"PK", "not read"),
    }
    for name, (content, _) in bad.items():
        (tmp_path / name).write_bytes(content)
    os.mkfifo(tmp_path / "z-pipe.md")
    for name in ("good.md", ".hidden.md", "logo.png"):
        (tmp_path / name).write_text(PAGE)
    pieces, problems = read_folder(tmp_path)
    assert {piece.source for piece in pieces} == {"good.md"}
    expected = {name: cause for name, (_, cause) in bad.items()} | {"z-pipe.md": "regular file"}
    for problem, (name, cause) in zip(problems, expected.items(), strict=True):
        assert problem.startswith(f"Skipped {name}: ") and cause in problem


def test_a_missing_empty_or_huge_folder(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such folder"):
        read_folder(tmp_path / "typo")
    assert "holds no documents" in read_folder(tmp_path)[1][0]
    (tmp_path / "a.md").write_text(PAGE)
    monkeypatch.setattr(folder, "MOST_PIECES", 1)
    with pytest.raises(InputError, match="limit"):
        read_folder(tmp_path)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.text("ab .?\né犬", max_size=12), st.integers(1, 200)), max_size=5))
def test_splitting_loses_nothing_and_keeps_to_the_length(repeats):
    paragraphs = [text * times for text, times in repeats]
    texts = [piece.text for piece in split(paragraphs, "", ("Heading",))]
    assert all(0 < len(text) <= LONGEST for text in texts)
    assert "".join("".join(texts).split()) == "".join("".join(paragraphs).split())


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from([*"#|->`*[]()!\n\n\n a", "---", "<p>", "1. ", "|-|\n", "```"])))
def test_any_markdown_parses(parts):
    assert all(piece.text.strip() for piece in prose.outline(prose._blocks("".join(parts))))


def test_a_pdf_is_parsed_once_and_its_text_leaves_the_cache_with_it(tmp_path, monkeypatch):
    parsed, docs = [], tmp_path / "docs"
    monkeypatch.setattr(memo, "read_pdf", lambda path: parsed.append(path) or prose.read_pdf(path))
    docs.mkdir()
    (docs / "a.pdf").write_text(pdf((20, "Blue Inn"), (14, "Pets"), (10, "Dogs are welcome.")))
    first = read_folder(docs)
    assert first[0] and read_folder(docs) == first and len(parsed) == 1

    (stored,) = (cache_root() / "pdfs").glob("*.gz")
    stored.write_bytes(stored.read_bytes()[:-9])
    assert read_folder(docs) == first and len(parsed) == 2

    (docs / "a.pdf").write_text(pdf((10, "No animals.")))
    assert [piece.text for piece in read_folder(docs)[0]] == ["No animals."]
    assert b"Dogs" not in gzip.decompress(stored.read_bytes())
