"""Documents from a folder of Markdown, text, HTML and PDF files. A file's path is its id."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from engine.corpus.documents import Document, checked_id
from engine.corpus.lines import MAX_LINE_CHARS, Report
from engine.failures import Unreadable
from engine.text import saved_encoding

MAX_FILE_BYTES = 64 * 2**20
_EXTRACTED = {".html": "text/html", ".htm": "text/html", ".pdf": "application/pdf"}
_SUFFIXES = {".md", ".markdown", ".txt", *_EXTRACTED}
_HEADING = re.compile(r"\s*(?:---\n.*?\n---\s+)?# +([^\n]+)", re.DOTALL)


def read_folder(folder: Path, report: Report) -> Iterator[Document]:
    total = sum(1 for _ in _files(folder, Report(skip_bad=True)))
    for done, path in enumerate(_files(folder, report)):
        report.progress("Reading", done, total)
        try:
            docid = checked_id(unicodedata.normalize("NFC", path.relative_to(folder).as_posix()))
            document = read_file(path, docid)
        except (OSError, ValueError, Unreadable) as error:
            report.problem(str(path), str(getattr(error, "strerror", "") or error))
            continue
        if path.suffix.lower() == ".pdf" and not document.text:
            report.warn(f"{path} has no text. A scan needs OCR first.")
        yield document


def read_file(path: Path, docid: str) -> Document:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"over the limit of {MAX_FILE_BYTES // 2**20} MiB")
    data, title = path.read_bytes(), ""
    if data.strip() and (kind := _EXTRACTED.get(path.suffix.lower())):
        from engine.reading.extraction import extract

        if kind == "application/pdf" and b"%PDF-" not in data[:1024]:
            raise ValueError("it is not a PDF")
        found = extract(data, kind, "")
        title, text = found.title, found.text
    else:
        text = re.sub("\r\n?", "\n", data.decode(saved_encoding(data), errors="replace"))
        if heading := _HEADING.match(text):
            title = heading[1]
    if len(text) > MAX_LINE_CHARS:
        raise ValueError(f"over {MAX_LINE_CHARS:,} characters")
    return Document(docid, text, title.strip() or Path(docid).stem)


def _files(folder: Path, report: Report) -> Iterator[Path]:
    def unlisted(error: OSError) -> None:
        report.problem(error.filename, str(error.strerror))

    others, root = 0, folder.resolve()
    for parent, folders, names in os.walk(folder, onerror=unlisted):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() not in _SUFFIXES or not path.is_file():
                others += 1
            elif not path.resolve().is_relative_to(root):
                report.warn(f"Skipped {path}: it links out of the folder.")
            else:
                yield path
    if others:
        report.warn(f"Files left out, as not .md, .txt, .html or .pdf: {others:,}.")
