"""MediaWiki XML. An article's title is its id, and each revision is a version."""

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
from toolrooms.engine.reading.wiki_redirects import redirect_target
from toolrooms.engine.reading.wikitext import ENGLISH, Namespaces, readable
from toolrooms.engine.text import one_line, shorten


def entries(reading: Reading) -> Iterator[InputRecord]:
    require("wiki", f"Reading {reading.piece.name}")
    from mwxml import Dump
    from mwxml.element_iterator import ElementIterator
    from mwxml.errors import MalformedXML

    with opened(reading) as stream:
        try:
            root = ElementIterator.from_file(stream)
            dump = Dump.from_element(root)
            names = {space.id: space.name.lower() for space in dump.site_info.namespaces or ()}
            namespaces = Namespaces(names.get(6, ENGLISH.file), names.get(14, ENGLISH.category))
            for page in dump.pages:
                place = f"{reading.piece.name}, page {page.title}"
                if page.namespace:
                    yield failing(place, LeftOut("pages that are not articles"))
                else:
                    url = _address(dump.site_info.base, page.title)
                    yield from _revisions(page, url, place, namespaces, reading)
                # Otherwise the root keeps an empty element for every page read.
                root.element.clear()
        except (ParseError, MalformedXML, ValueError, TypeError) as error:
            raise BadFile(shorten(one_line(str(error)), 200)) from None


def _address(main_page: str | None, title: str) -> str:
    name = quote(title.replace(" ", "_"), safe="/:(),!*;@$")
    if main_page and "?title=" in main_page:
        return f"{main_page.partition('?')[0]}?title={name}"
    return urljoin(main_page, f"./{name}") if main_page else ""


def _revisions(
    page: Any, url: str, place: str, namespaces: Namespaces, reading: Reading
) -> Iterator[InputRecord]:
    """The last revision of each period, under its own time."""
    every = reading.options.every
    version = partial(_version, page.title, url, namespaces, reading)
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
            yield InputRecord(place, partial(version, *held, None))
        held = this
    if held:  # The dump says whether a page is a redirect now, and nothing of what it was.
        yield InputRecord(place, partial(version, *held, page.redirect is not None))


def _version(
    title: str,
    url: str,
    namespaces: Namespaces,
    reading: Reading,
    saved: int,
    wikitext: str,
    is_redirect: bool | None,
) -> Document:
    reading.check_site(url)
    if target := redirect_target(wikitext, is_redirect):
        text = f"#REDIRECT {target}"
    else:
        try:
            text = reading.parse(readable, wikitext, namespaces).text
        except Unreadable:
            raise LeftOut("unreadable") from None
    date = datetime.fromtimestamp(saved, UTC)
    return Document(checked_id(title), text, title, url, date=date, skip_repeat=True)
