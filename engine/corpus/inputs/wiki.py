"""MediaWiki XML. Each revision is a version, whose id is the title that the article then had."""

import pickle
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple
from urllib.parse import quote, urljoin
from xml.etree.ElementTree import ParseError

from toolrooms.engine.corpus.documents import Document, checked_id
from toolrooms.engine.corpus.inputs.reading import InputRecord, LeftOut, Reading, failing
from toolrooms.engine.corpus.inputs.streams import BadFile, opened
from toolrooms.engine.corpus.inputs.wiki_moves import PageMove, possible_move, real_moves
from toolrooms.engine.extras import require_extra
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.reading.wiki_redirects import redirect_target
from toolrooms.engine.reading.wikitext import ENGLISH, Namespaces, readable
from toolrooms.engine.text import one_line, shorten

_HISTORY_IN_MEMORY = 32 * 2**20
_NO_ARTICLE = "pages that are not articles"


class _Revision(NamedTuple):
    saved: datetime
    wikitext: str


@dataclass
class _Wiki:
    main_page: str | None
    namespaces: Namespaces
    other_spaces: frozenset[str]
    """In lower case, the names of the namespaces that hold no articles."""
    reading: Reading


def entries(reading: Reading) -> Iterator[InputRecord]:
    require_extra("wiki", f"Reading {reading.piece.name}")
    from mwxml import Dump
    from mwxml.element_iterator import ElementIterator
    from mwxml.errors import MalformedXML

    with opened(reading) as stream:
        try:
            root = ElementIterator.from_file(stream)
            dump = Dump.from_element(root)
            names = {space.id: space.name.lower() for space in dump.site_info.namespaces or ()}
            namespaces = Namespaces(names.get(6, ENGLISH.file), names.get(14, ENGLISH.category))
            others = frozenset(name for number, name in names.items() if number)
            wiki = _Wiki(dump.site_info.base, namespaces, others, reading)
            for page in dump.pages:
                place = f"{reading.piece.name}, page {page.title}"
                if page.namespace:
                    yield failing(place, LeftOut(_NO_ARTICLE))
                else:
                    yield from _versions(page, place, wiki)
                # Otherwise the root keeps an empty element for every page read.
                root.element.clear()
        except (ParseError, MalformedXML, ValueError, TypeError) as error:
            raise BadFile(shorten(one_line(str(error)), 200)) from None


def _address(main_page: str | None, title: str) -> str:
    name = quote(title.replace(" ", "_"), safe="/:(),!*;@$")
    if main_page and "?title=" in main_page:
        return f"{main_page.partition('?')[0]}?title={name}"
    return urljoin(main_page, f"./{name}") if main_page else ""


def _versions(page: Any, place: str, wiki: _Wiki) -> Iterator[InputRecord]:
    """Yield a page's versions. Its history is spooled first, to work out its earlier titles."""
    with SpooledTemporaryFile(_HISTORY_IN_MEMORY) as history:
        count, possible = yield from _set_aside(page, place, wiki.reading.options.every, history)
        moves = {move.place: move for move in real_moves(page.title, possible)}
        title = next((move.old for move in moves.values()), page.title)
        history.seek(0)
        for at in range(count):
            revision = _Revision(*pickle.load(history))
            if move := moves.get(at):
                # The old title ends just before the move, when another page may take it.
                left = _Revision(revision.saved - timedelta.resolution, f"#REDIRECT [[{move.new}]]")
                if _is_article(title, wiki):
                    yield InputRecord(place, partial(_version, title, wiki, left, True))
                title = move.new
            # The dump says whether a page is a redirect now, and nothing of what it was.
            is_redirect = page.redirect is not None if at == count - 1 else None
            if title == page.title or _is_article(title, wiki):
                yield InputRecord(place, partial(_version, title, wiki, revision, is_redirect))
            else:
                yield failing(place, LeftOut(_NO_ARTICLE))


def _set_aside(
    page: Any, place: str, every: int, history: IO[bytes]
) -> Generator[InputRecord, None, tuple[int, list[PageMove]]]:
    """Write each period's last revision, and any possible move, to `history`.

    Returns how many were written, and the possible moves.
    """
    held: _Revision | None = None
    count, possible = 0, list[PageMove]()
    for revision in page:
        if not revision.text or revision.timestamp is None:
            yield failing(place, LeftOut("with no text"))
            continue
        this = _Revision(datetime.fromtimestamp(revision.timestamp.unix(), UTC), revision.text)
        if held is None:
            held = this
            continue
        move = (
            possible_move(count + 1, revision.comment) if this.wikitext == held.wikitext else None
        )
        at_move = move or (possible and possible[-1].place == count and this.saved > held.saved)
        if not at_move and held.saved.timestamp() // every == this.saved.timestamp() // every:
            yield failing(place, LeftOut("revisions thinned"))
            held = held if held.saved > this.saved else this
            continue
        # Of two moves in one second, the title between them must still end after it begins.
        if move and held.saved >= this.saved:
            this = this._replace(saved=held.saved + 2 * timedelta.resolution)
        pickle.dump(tuple(held), history)
        held, count = this, count + 1
        possible += [move] if move else []
    if held:
        pickle.dump(tuple(held), history)
    return count + bool(held), possible


def _is_article(title: str, wiki: _Wiki) -> bool:
    space, colon, _ = title.partition(":")
    return not colon or space.lower() not in wiki.other_spaces


def _version(title: str, wiki: _Wiki, revision: _Revision, is_redirect: bool | None) -> Document:
    wiki.reading.check_site(url := _address(wiki.main_page, title))
    if target := redirect_target(revision.wikitext, is_redirect):
        text = f"#REDIRECT {target}"
    else:
        try:
            text = wiki.reading.parse(readable, revision.wikitext, wiki.namespaces).text
        except Unreadable:
            raise LeftOut("unreadable") from None
    return Document(checked_id(title), text, title, url, date=revision.saved, skip_repeat=True)
