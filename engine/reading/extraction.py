"""A document's bytes to its title, main text and date. Runs in a worker process."""

import json
import re
from datetime import datetime
from typing import NamedTuple

from toolrooms.engine.bounds import read_time
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.reading.pdf import Pdf, is_pdf, read_pdf
from toolrooms.engine.text import web_text

MAX_TEXT_CHARS = 1_000_000
MAX_TITLE_CHARS = 300
_MARKUP = re.compile(rb"\s*<(?:!doctype|html|head|body|meta|title|script|\?xml|!--)", re.IGNORECASE)
_MEDIA = ("image/", "audio/", "video/", "font/")
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]")
_TITLE_KEYS = ("title", "headline", "name")
_DATE_KEYS = ("datePublished", "published", "published_at", "publishedAt", "date")


class Extract(NamedTuple):
    title: str
    text: str
    published: datetime | None = None


class Findings(NamedTuple):
    content: Extract
    stub: str = ""
    """The kind of stub that it is, if it stands in for the page that was asked for."""
    pdf: Pdf | None = None


def extract(body: bytes, content_type: str, url: str) -> Extract:
    """Raises Unreadable for what is not text."""
    return _parse(body, content_type, url, judge=False).content


def examine(body: bytes, content_type: str, url: str, dated: bool = True) -> Findings:
    """Like `extract`, for a body from the web: also tells a stub, and cuts just past the limit.

    Without `dated`, no time is spent on finding the date that a page claims.
    """
    found = _parse(body, content_type, url, judge=True, dated=dated)
    text = found.content.text[: MAX_TEXT_CHARS + 1]
    return found._replace(content=found.content._replace(text=text))


def examine_text(title: str, text: str) -> str:
    """The kind of stub that a text is, if any. Only the worker imports the rules."""
    from toolrooms.engine.reading.stubs import judge_text

    return judge_text(title, text)


def _parse(body: bytes, content_type: str, url: str, judge: bool, dated: bool = True) -> Findings:
    kind = content_type.partition(";")[0].strip().lower()
    if is_pdf(body, kind):
        pdf = read_pdf(body)
        return Findings(Extract(pdf.title, pdf.text(), pdf.created), pdf=pdf)
    start = body[:1024].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    markup = "html" in kind or (kind != "text/plain" and bool(_MARKUP.match(start)))
    text = "" if kind.startswith(_MEDIA) else web_text(body, content_type)
    if kind.startswith(_MEDIA) or len(_BINARY.findall(text[:1024])) > len(text[:1024]) / 50:
        raise Unreadable(f"it is {kind if kind.startswith(_MEDIA) else 'binary data'}, not text")
    if markup and "json" not in kind:
        return _html(text, url, judge, dated)
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    if "json" in kind:
        return Findings(_json(text))
    return Findings(Extract("", text), examine_text("", text) if judge else "")


def _json(text: str) -> Extract:
    try:
        value = json.loads(text)
        if len(text) < MAX_TEXT_CHARS / 10:  # Indenting multiplies the size by the depth.
            text = json.dumps(value, indent=1, ensure_ascii=False)
    except (ValueError, RecursionError):
        return Extract("", text)
    top = value if isinstance(value, dict) else {}
    said = {key: item for key, item in top.items() if isinstance(item, str)}
    title = next(filter(None, map(said.get, _TITLE_KEYS)), "")
    return Extract(title, text, next(filter(None, map(read_time, map(said.get, _DATE_KEYS))), None))


def _html(html: str, url: str, judge: bool, dated: bool) -> Findings:
    from selectolax.lexbor import LexborHTMLParser

    from toolrooms.engine.reading.html_text import main_text, place_streamed_parts
    from toolrooms.engine.reading.outline import paragraphs_in, title_of
    from toolrooms.engine.reading.stubs import judge_html

    tree = LexborHTMLParser(html)
    if place_streamed_parts(tree):
        html = tree.html or html
    title = title_of(tree)
    content = Extract(title, main_text(html, tree, url), _claimed(html, url) if dated else None)
    return Findings(content, judge_html(html, content.text, paragraphs_in(tree)) if judge else "")


def _claimed(html: str, url: str) -> datetime | None:
    from htmldate import find_date

    try:
        return read_time(find_date(html, extensive_search=False, original_date=True, url=url))
    except ValueError:
        return None
