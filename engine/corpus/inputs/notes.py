"""Markdown, text, HTML and PDF files, each one document whose id is its path."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from toolrooms.engine.corpus.documents import Document, checked_id
from toolrooms.engine.corpus.inputs.reading import InputRecord, Reading
from toolrooms.engine.corpus.inputs.streams import MAX_LINE_CHARS
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.text import saved_text

MAX_FILE_BYTES = 64 * 2**20
_EXTRACTED = {".html": "text/html", ".htm": "text/html", ".pdf": "application/pdf"}
SUFFIXES = {".md", ".markdown", ".txt", *_EXTRACTED}
_HEADING = re.compile(r"\s*(?:---\n.*?\n---\s+)?# +([^\n]+)", re.DOTALL)


def entries(reading: Reading) -> Iterator[InputRecord]:
    for name in reading.piece.files:
        place = str(Path(reading.piece.name, name))
        yield InputRecord(place, partial(_document, name, place, reading))


def _document(name: str, place: str, reading: Reading) -> Document:
    reading.check_site("")
    path, title = reading.piece.path / name, ""
    docid = checked_id(unicodedata.normalize("NFC", name))
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"over the limit of {MAX_FILE_BYTES // 2**20} MiB")
        data = path.read_bytes()
    except OSError as error:
        raise ValueError(error.strerror) from None
    if data.strip() and (kind := _EXTRACTED.get(path.suffix.lower())):
        title, text = _extracted(data, kind, reading)
        if kind == "application/pdf" and not text:
            reading.tally.warn(place, f"{place} has no text. A scan needs OCR first.")
    else:
        text = re.sub("\r\n?", "\n", saved_text(data, reading.options.encoding))
        if heading := _HEADING.match(text):
            title = heading[1]
    if len(text) > MAX_LINE_CHARS:
        raise ValueError(f"over {MAX_LINE_CHARS:,} characters")
    return Document(docid, text, title.strip() or Path(docid).stem)


def _extracted(data: bytes, kind: str, reading: Reading) -> tuple[str, str]:
    from toolrooms.engine.reading.extraction import extract

    if kind == "application/pdf" and b"%PDF-" not in data[:1024]:
        raise ValueError("it is not a PDF")
    try:
        found = reading.parse(extract, data, kind, "")
    except Unreadable as failure:
        raise ValueError(failure.message) from None
    return found.title, found.text
