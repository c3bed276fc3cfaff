"""WARC and WET. A page is visible from its capture, whatever date it claims."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParserException

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.inputs.dates import read_date
from toolrooms.engine.corpus.inputs.reading import InputRecord, LeftOut, Reading
from toolrooms.engine.corpus.inputs.records import address_id
from toolrooms.engine.corpus.inputs.streams import BadFile, opened
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.reading.extraction import MAX_TEXT_CHARS, examine, examine_text
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.web.compression import CODINGS, decompress

MAX_BODY_BYTES = 32 * 2**20
MAX_TITLE_CHARS = 300
_CAPTURES = ("response", "resource", "conversion", "revisit")
_PAGE_TYPES = re.compile(r"text/html|application/xhtml|text/plain|application/pdf|$")
_WALL_STATUSES = ("401", "402", "403", "429", "451")


def entries(reading: Reading) -> Iterator[InputRecord]:
    with opened(reading) as stream:
        records = WARCIterator(stream)
        try:
            for number, record in enumerate(records, 1):
                url = record.rec_headers.get_header("WARC-Target-URI") or ""
                if record.rec_type in _CAPTURES and url.lower().startswith(("http:", "https:")):
                    place = f"{reading.piece.name}, record {number}"
                    yield InputRecord(place, partial(_page, record, url, reading))
                records.read_to_end()
                if _unfinished(record):
                    raise BadFile(f"it ends inside record {number}")
        except (ArchiveLoadFailed, StatusAndHeadersParserException) as error:
            raise BadFile(shorten(one_line(str(error)), 200)) from None


def _unfinished(record: Any) -> bool:
    return record.length is None or record.raw_stream.tell() < record.length


def _page(record: Any, url: str, reading: Reading) -> Document:
    reading.check_site(url)
    content_type = _content_type(record, url)
    body = _body(record)
    if len(body) > MAX_BODY_BYTES:
        raise LeftOut(f"over {MAX_BODY_BYTES // 2**20} MiB")
    if not record.raw_stream.read(1) and _unfinished(record):
        raise LeftOut("unreadable")
    try:
        title, text, stub = reading.parse(_examine, body, content_type, url, record.rec_type)
    except Unreadable:
        raise LeftOut("unreadable") from None
    if stub in ("soft_404", "error_page"):
        raise LeftOut("errors")
    if stub == "shell" or not (stub or text.strip()):
        raise LeftOut("with no text")
    if stub:
        raise LeftOut("walls")
    if record.rec_headers.get_header("WARC-Truncated") or len(text) > MAX_TEXT_CHARS:
        reading.tally.cut_short += 1
    try:
        captured = read_date(record.rec_headers.get_header("WARC-Date"))
    except ValueError:
        captured = None
        reading.tally.unreadable_dates += 1
    title, text = shorten(one_line(title), MAX_TITLE_CHARS), text[:MAX_TEXT_CHARS]
    return Document(address_id(url), text, title, url, date=captured, skip_repeat=True)


def _body(record: Any) -> bytes:
    """Up to a byte over the limit. Some crawlers undo an encoding and leave its header."""
    headers, stream = record.http_headers, record.raw_stream
    if headers and "chunked" in headers.get_header("Transfer-Encoding", "").lower():
        stream = ChunkedDataReader(stream)
    body: bytes = stream.read(MAX_BODY_BYTES + 1)
    coding = headers.get_header("Content-Encoding", "").strip().lower() if headers else ""
    if coding in CODINGS:
        with suppress(Unreadable):
            return decompress(body, coding, MAX_BODY_BYTES + 1)[0]
    return body


def _content_type(record: Any, url: str) -> str:
    """Raises LeftOut where the headers alone show that this is no page."""
    if record.rec_type == "revisit":
        raise LeftOut("repeats")
    content_type: str = record.content_type or ""
    if record.rec_type == "response":
        status = record.http_headers.get_statuscode() if record.http_headers else ""
        if status == "304":
            raise LeftOut("repeats")
        if status.startswith("3"):
            raise LeftOut("redirects")
        if status not in ("200", "203"):
            raise LeftOut("walls" if status in _WALL_STATUSES else "errors")
        content_type = record.http_headers.get_header("Content-Type") or ""
    if not _PAGE_TYPES.match(content_type.strip().lower()) or url.endswith("/robots.txt"):
        raise LeftOut("that are not pages")
    return content_type


def _examine(body: bytes, content_type: str, url: str, record_type: str) -> tuple[str, str, str]:
    """A capture's title, its text, and the kind of stub that it is, if any."""
    if record_type == "conversion":  # WET is UTF-8, with the title on its first line.
        title, _, text = body.decode(errors="replace").strip().partition("\n")
        title, text = (title, text) if text else ("", title)
        return title, text, examine_text(title, text)
    found = examine(body, content_type, url)
    return found.content.title, found.content.text, found.stub
