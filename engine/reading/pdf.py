"""A PDF's text layer, and pictures of the pages that lack one. Runs in a worker process."""

import struct
import zlib
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from toolrooms.engine.bounds import read_time
from toolrooms.engine.failures import Unreadable

MAX_PAGES = 300
MAX_LAID_OUT_CHARS = 500_000
"""Finding tables is slow, so the pages after this much text keep the order of their drawing."""
PICTURE_PIXELS = 1600
_STAMP_CHARS = 40  # A scanner's stamp or a page number is no text layer.
_UNWRITTEN = dict.fromkeys(map(ord, "\r\x02\ufffe"))


class Pdf(NamedTuple):
    title: str
    created: datetime | None
    pages: list[str]
    """The text of each page, up to the limit."""
    scans: list[int]
    """The indexes of the pages that show something and have no text."""
    page_count: int

    def text(self) -> str:
        text = "\n\n".join(filter(None, self.pages))
        if text and self.page_count > len(self.pages):
            text += f"\n\n[Only the first {len(self.pages)} of {self.page_count} pages were read.]"
        return text


def is_pdf(body: bytes, content_type: str) -> bool:
    start = body[:1024]
    return start.lstrip().startswith(b"%PDF-") or ("pdf" in content_type and b"%PDF-" in start)


def read_pdf(body: bytes) -> Pdf:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    from toolrooms.engine.reading.pdf_layout import page_text
    from toolrooms.engine.reading.pdf_runs import runs_of, upright_rules

    pages, scans, size = [], [], 0
    with _open(body) as pdf:
        pdf.init_forms()
        for number in range(min(len(pdf), MAX_PAGES)):
            page = pdf[number]
            if size < MAX_LAID_OUT_CHARS:
                runs, turns = runs_of(page)
                text = page_text(runs, partial(upright_rules, page, turns))
                if (size := size + len(text)) >= MAX_LAID_OUT_CHARS and number + 1 < len(pdf):
                    text += f"\n\n[After page {number + 1}, tables may have lost their columns.]"
            else:
                text = page.get_textpage().get_text_range().translate(_UNWRITTEN).strip()
            pages.append(text)
            shown = page.get_objects([FPDF_PAGEOBJ_IMAGE] if text else None)
            if len(text) < _STAMP_CHARS and next(shown, None):
                scans.append(number)
            page.close()
        about = pdf.get_metadata_dict()
        if not scans and not any(pages):
            scans = list(range(len(pages)))  # Annotations are not among a page's objects.
        created = read_time(about.get("CreationDate", "").removeprefix("D:")[:8])
        return Pdf(about.get("Title", ""), created, pages, scans, len(pdf))


def pictures(body: bytes, numbers: Sequence[int]) -> list[bytes]:
    """Those pages as grey PNGs."""
    with _open(body) as pdf:
        pages = (pdf[number] for number in numbers)
        return [
            _png(page.render(scale=PICTURE_PIXELS / max(page.get_size()), grayscale=True))
            for page in pages
        ]


def _open(body: bytes) -> Any:
    import pypdfium2

    try:
        return pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise Unreadable(f"the PDF is {'locked' if locked else 'damaged or cut short'}") from None


def _png(bitmap: Any) -> bytes:
    def chunk(content: bytes) -> bytes:
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    pixels, width = bytes(bitmap.buffer), bitmap.width
    rows = b"".join(b"\0" + pixels[at : at + width] for at in range(0, len(pixels), bitmap.stride))
    header = b"IHDR" + struct.pack(">IIBBBBB", width, bitmap.height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, (header, b"IDAT" + zlib.compress(rows), b"IEND"))
    )
