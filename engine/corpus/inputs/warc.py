"""WARC and WET. A page is visible from its capture, whatever date it claims."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeadersParserException

from toolrooms.engine.corpus.documents import Document, to_stored
from toolrooms.engine.corpus.inputs.dates import read_capture_time
from toolrooms.engine.corpus.inputs.reading import CrawledPage, InputRecord, LeftOut, Reading
from toolrooms.engine.corpus.inputs.records import address_id
from toolrooms.engine.corpus.inputs.revisits import REVISITS
from toolrooms.engine.corpus.inputs.streams import HEAD_BYTES, BadFile, opened
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.reading.extraction import (
    MAX_TEXT_CHARS,
    MAX_TITLE_CHARS,
    examine,
    examine_text,
)
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.web.compression import CODINGS, decompress

MAX_BODY_BYTES = 32 * 2**20
_CAPTURES = ("response", "resource", "conversion", "revisit")
_PAGE_TYPES = re.compile(r"text/html|application/xhtml|text/plain|application/pdf|$")
_WALL_STATUSES = ("401", "402", "403", "429", "451")


def entries(reading: Reading) -> Iterator[InputRecord]:
    with opened(reading) as stream:
        yield from captures(stream, reading.piece.name, reading)


def captures(stream: io.RawIOBase, name: str, reading: Reading) -> Iterator[InputRecord]:
    for number, record in enumerate(_records(io.BufferedReader(stream, HEAD_BYTES)), 1):
        url = record.rec_headers.get_header("WARC-Target-URI") or ""
        if record.rec_type in _CAPTURES and url.lower().startswith(("http:", "https:")):
            yield InputRecord(f"{name}, record {number}", partial(_page, record, url, reading))
        while record.raw_stream.read(2**20):
            pass
        if _unfinished(record):
            raise BadFile(f"it ends inside record {number}")


def _records(stream: io.BufferedReader) -> Iterator[Any]:
    """Yield WARC records. The caller must read each to its end before taking the next."""
    loader = ArcWarcRecordLoader(verify_http=False, arc2warc=False)
    just_ended = False
    while line := stream.readline(HEAD_BYTES):
        # Some crawlers state a length that is a few bytes short.
        surplus, just_ended = just_ended and not line.startswith(b"WARC/"), False
        if line.strip() and not surplus:
            try:
                yield loader.parse_record_stream(stream, line, "warc")
            except (ArchiveLoadFailed, StatusAndHeadersParserException, EOFError) as error:
                why = shorten(one_line(str(error)), 200)
                raise BadFile(why or "it ends inside a record") from None
            just_ended = True


def _unfinished(record: Any) -> bool:
    return record.length is None or record.raw_stream.tell() < record.length


def _page(record: Any, url: str, reading: Reading) -> Document:
    reading.check_site(url)
    if record.rec_type == "revisit":
        raise LeftOut(_note_revisit(record, url, reading))
    content_type = _content_type(record, url)
    body = _body(record)
    if len(body) > MAX_BODY_BYTES:
        raise LeftOut(f"over {MAX_BODY_BYTES // 2**20} MiB")
    if not record.raw_stream.read(1) and _unfinished(record):
        raise LeftOut("unreadable")
    try:
        title, text, stub = _examine(body, content_type, url, record.rec_type, reading)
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
    if captured := _time(record, "WARC-Date"):
        reading.captures.append(
            CrawledPage(url, to_stored(captured), _names(record, "WARC-Record-ID"))
        )
    else:
        reading.tally.unreadable_dates += 1
    title, text = shorten(one_line(title), MAX_TITLE_CHARS), text[:MAX_TEXT_CHARS]
    return Document(address_id(url), text, title, url, date=captured, skip_repeat=True)


def _note_revisit(record: Any, url: str, reading: Reading) -> str:
    """List a revisit for later. Returns why it is left out unless its original is found."""
    headers = record.http_headers
    if headers and headers.get_statuscode() != "304":
        _content_type(record, url)
    visited, original = _time(record, "WARC-Date"), _time(record, "WARC-Refers-To-Date")
    names = _names(record, "WARC-Refers-To")
    if not (visited and (original or names)):
        return "repeats"
    target = record.rec_headers.get_header("WARC-Refers-To-Target-URI", url).strip("<>")
    refers_to = (target, to_stored(original)) if original else None
    reading.captures.append(CrawledPage(url, to_stored(visited), names, True, refers_to))
    return REVISITS


def _names(record: Any, id_header: str) -> list[str]:
    return list(
        filter(None, map(record.rec_headers.get_header, (id_header, "WARC-Payload-Digest")))
    )


def _time(record: Any, header: str) -> datetime | None:
    try:
        return read_capture_time(record.rec_headers.get_header(header, ""))
    except ValueError:
        return None


def _body(record: Any) -> bytes:
    """A record's decoded body, up to one byte over the limit.

    A failed decoding is ignored, as some crawlers decode a body but leave its header.
    """
    headers, stream = record.http_headers, record.raw_stream
    named = ("Content-Encoding", "Transfer-Encoding") if headers else ()
    codings = re.findall(r"[\w-]+", " ".join(headers.get_header(n, "") for n in named).lower())
    if "chunked" in codings:
        stream = ChunkedDataReader(stream)
    body: bytes = stream.read(MAX_BODY_BYTES + 1)
    for coding in reversed(codings[:4]):
        if coding in CODINGS:
            with suppress(Unreadable):
                body = decompress(body, coding, MAX_BODY_BYTES + 1)[0] or body
    return body


def _content_type(record: Any, url: str) -> str:
    """Raises LeftOut where the headers alone show that this is no page."""
    content_type: str = record.content_type or ""
    if record.rec_type in ("response", "revisit"):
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


def _examine(
    body: bytes, content_type: str, url: str, record_type: str, reading: Reading
) -> tuple[str, str, str]:
    """A capture's title, its text, and the kind of stub that it is, if any."""
    if record_type == "conversion":  # WET is UTF-8, with the title on its first line.
        title, _, text = body.decode(errors="replace").strip().partition("\n")
        title, text = (title, text) if text else ("", title)
        return title, text, reading.parse(examine_text, title, text)
    found = reading.parse(partial(examine, dated=False), body, content_type, url)
    return found.content.title, found.content.text, found.stub
