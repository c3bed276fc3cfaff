"""MediaWiki XML. An article's title is its id, and each revision is a version."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote, urljoin
from xml.etree.ElementTree import ParseError

from toolrooms.engine.corpus.documents import Document, checked_id
from toolrooms.engine.corpus.inputs.options import require
from toolrooms.engine.corpus.inputs.reading import InputRecord, LeftOut, Reading, failing
from toolrooms.engine.corpus.inputs.streams import BadFile, opened
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.reading.wikitext import readable
from toolrooms.engine.text import one_line, shorten

_REDIRECT = re.compile(r"\s*#[^\W\d]+\s*:?\s*\[\[([^\]|#]+)")  # The word differs by language.


def entries(reading: Reading) -> Iterator[InputRecord]:
    require("wiki", f"Reading {reading.piece.name}")
    from mwxml import Dump
    from mwxml.element_iterator import ElementIterator
    from mwxml.errors import MalformedXML

    with opened(reading) as stream:
        try:
            root = ElementIterator.from_file(stream)
            dump = Dump.from_element(root)
            for page in dump.pages:
                place = f"{reading.piece.name}, page {page.title}"
                if page.namespace:
                    yield failing(place, LeftOut("pages that are not articles"))
                else:
                    url = _address(dump.site_info.base, page.title)
                    yield from _revisions(page, url, place, reading)
                root.element.clear()  # It would keep an empty element for every page.
        except (ParseError, MalformedXML, ValueError, TypeError) as error:
            raise BadFile(shorten(one_line(str(error)), 200)) from None


def _address(main_page: str | None, title: str) -> str:
    name = quote(title.replace(" ", "_"), safe="/:(),!*;@$")
    if main_page and "?title=" in main_page:
        return f"{main_page.partition('?')[0]}?title={name}"
    return urljoin(main_page, f"./{name}") if main_page else ""


def _revisions(page: Any, url: str, place: str, reading: Reading) -> Iterator[InputRecord]:
    """The last revision of each period, under its own time."""
    every = reading.options.every
    held: tuple[int, str] | None = None
    for revision in page:
        if not revision.text or revision.timestamp is None:
            yield failing(place, LeftOut("with no text"))
            continue
        this = (revision.timestamp.unix(), revision.text)
        if held and held[0] // every == this[0] // every:
            yield failing(place, LeftOut("revisions thinned"))
            this = held if held[0] > this[0] else this
        elif held:
            yield InputRecord(place, partial(_version, page.title, url, *held, reading))
        held = this
    if held:
        yield InputRecord(place, partial(_version, page.title, url, *held, reading))


def _version(title: str, url: str, saved: int, wikitext: str, reading: Reading) -> Document:
    reading.check_site(url)
    if redirect := _REDIRECT.match(wikitext):
        text = f"#REDIRECT {redirect[1].replace('_', ' ').strip()}"
    else:
        try:
            text = reading.parse(readable, wikitext).text
        except Unreadable:
            raise LeftOut("unreadable") from None
    date = datetime.fromtimestamp(saved, UTC)
    return Document(checked_id(title), text, title, url, date=date, skip_repeat=True)
