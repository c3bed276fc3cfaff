"""A document's bytes to its title, main text and date. Runs in a worker process."""

import codecs
import json
import re
from datetime import datetime
from typing import NamedTuple

from engine.bounds import read_time
from engine.failures import Unreadable
from engine.text import bom_encoding

MAX_PDF_PAGES = 300
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_MARKUP = re.compile(r"\s*<(?:!doctype|html|head|body|\?xml|!--)", re.IGNORECASE)


class Extract(NamedTuple):
    title: str
    text: str
    published: datetime | None = None


def extract(body: bytes, content_type: str, url: str) -> Extract:
    kind = content_type.partition(";")[0].strip().lower()
    if body.lstrip()[:5] == b"%PDF-":
        return _pdf(body)
    if kind.startswith(("image/", "audio/", "video/", "font/")) or (
        b"\0" in body[:1024] and not bom_encoding(body) and "utf-16" not in content_type.lower()
    ):
        raise Unreadable(f"it is {kind or 'binary data'}, not text")
    text = decode(body, content_type)
    if "json" in kind:
        try:
            return Extract("", json.dumps(json.loads(text), indent=1, ensure_ascii=False))
        except (ValueError, RecursionError):
            return Extract("", text.strip())
    if "html" in kind or (kind != "text/plain" and _MARKUP.match(text)):
        return _html(text, url)
    return Extract("", text.strip())


def decode(body: bytes, content_type: str) -> str:
    """By the BOM, the header or a meta tag; else as UTF-8 if it is that; else by detection."""
    declared = _CHARSET.findall(content_type) + _CHARSET.findall(body[:4096].decode("latin-1"))
    for name in filter(None, [bom_encoding(body), *declared, "utf-8"]):
        try:
            name = codecs.lookup(name).name
            name = "cp1252" if name in ("iso8859-1", "ascii") else name  # As browsers do.
            b"".decode(name)  # Refuses codecs that are not text encodings.
            return str(codecs.getincrementaldecoder(name)().decode(body))
        except (LookupError, ValueError, TypeError, AssertionError):
            continue
    from charset_normalizer import from_bytes

    best = from_bytes(body).best()
    return str(best) if best else body.decode("cp1252", errors="replace")


def _html(html: str, url: str) -> Extract:
    import trafilatura
    from htmldate import find_date
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html)
    title = tree.css_first("title")
    text = trafilatura.extract(html, url=url, fast=True, include_comments=False)
    if not text and tree.body:
        tree.strip_tags(["script", "style", "template", "noscript"])
        text = tree.body.text(separator=" ", strip=True)
    try:
        day = find_date(html, extensive_search=False, original_date=True, url=url)
    except ValueError:
        day = None
    return Extract(title.text() if title else "", (text or "").strip(), read_time(day))


def _pdf(body: bytes) -> Extract:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError:
        raise Unreadable("the PDF is damaged, cut short or locked") from None
    pages = [pdf[n].get_textpage().get_text_range() for n in range(min(len(pdf), MAX_PDF_PAGES))]
    if len(pdf) > MAX_PDF_PAGES:
        pages.append(f"[Only the first {MAX_PDF_PAGES} of {len(pdf)} pages were read.]")
    return Extract(pdf.get_metadata_dict().get("Title", ""), "\n\n".join(pages).strip())
