"""Reading a folder of documents. One that cannot be read is named, and does not stop the rest."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from kgdst_agent.documents.memo import PdfMemo
from kgdst_agent.documents.pieces import Piece
from kgdst_agent.documents.prose import read_html, read_markdown, read_pdf
from kgdst_agent.documents.tables import read_csv, read_json
from kgdst_agent.errors import InputError

READERS: dict[str, Callable[[Path], list[Piece]]] = {
    **dict.fromkeys((".md", ".markdown", ".txt"), read_markdown),
    **dict.fromkeys((".html", ".htm"), read_html),
    **dict.fromkeys((".csv", ".tsv"), read_csv),
    ".json": read_json,
    ".pdf": read_pdf,
}
OTHER_DOCUMENTS = frozenset(
    {".doc", ".docx", ".epub", ".ods", ".odt", ".ppt", ".pptx", ".rst", ".rtf", ".xls", ".xlsx"}
)
"""What a user would expect to be indexed, unlike an image or a style sheet."""

MB = 1_000_000
LARGEST, LARGEST_PDF = 10 * MB, 100 * MB
MOST_PIECES = 100_000


def read_folder(folder: Path) -> tuple[list[Piece], list[str]]:
    """The pieces of every document under `folder`, and a message for each that was left out."""
    if not folder.exists():
        raise InputError(f"There are no documents at {folder}: no such folder. Check the path.")
    root = folder if folder.is_dir() else folder.parent
    pieces: list[Piece] = []
    problems, pdfs = [], PdfMemo(folder)
    for path in sorted(folder.rglob("*")) if folder.is_dir() else [folder]:
        source = path.relative_to(root)
        is_hidden = any(part.startswith(".") for part in source.parts)
        if is_hidden or path.suffix.lower() not in {*READERS, *OTHER_DOCUMENTS} or path.is_dir():
            continue
        try:
            pieces += (replace(piece, source=source.as_posix()) for piece in _read(path, pdfs))
        except RecursionError:
            problems.append(f"Skipped {source.as_posix()}: It nests too deeply. Close its tags.")
        except Exception as error:  # Each parser has its own errors for a damaged file.
            problems.append(f"Skipped {source.as_posix()}: {str(error) or type(error).__name__}")
        if len(pieces) > MOST_PIECES:
            raise InputError(
                f"{folder} holds more than {MOST_PIECES:,} passages, which is the limit. "
                "Point to a smaller folder."
            )
    pdfs.save()
    if not pieces and not problems:
        problems.append(f"{folder} holds no documents. These are read: {', '.join(READERS)}.")
    return pieces, problems


def _read(path: Path, pdfs: PdfMemo) -> list[Piece]:
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise InputError(f"{suffix} files are not read. Save it as one of {', '.join(READERS)}.")
    if not path.is_file():
        raise InputError("It is a broken link, or not a regular file.")
    size, limit = path.stat().st_size, LARGEST_PDF if suffix == ".pdf" else LARGEST
    if size > limit:
        raise InputError(f"It has {size / MB:.1f} MB, and the limit is {limit // MB}. Split it.")
    pieces = pdfs.read(path) if suffix == ".pdf" else READERS[suffix](path)
    if not pieces:
        raise InputError("It has no text.")
    return pieces
