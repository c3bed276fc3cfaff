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
from toolrooms.engine.corpus.inputs.wiki_moves import (
    UNKNOWN_TITLE,
    PageMove,
    possible_move,
    real_moves,
    title_at,
)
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
        moves = real_moves(page.title, possible)
        for move in moves:
            # The old title ends just before the move, when another page may take it.
            left = _Revision(move.saved - timedelta.resolution, f"#REDIRECT [[{move.new}]]")
            if _is_article(move.old, wiki):
                yield InputRecord(place, partial(_version, move.old, wiki, left, True))
        history.seek(0)
        for at in range(count):
            revision = _Revision(*pickle.load(history))
            title = title_at(revision.saved, moves, page.title)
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
    for this, move in _with_moves(page):
        if this is None:
            yield failing(place, LeftOut("with no text"))
            continue
        if held is None:
            held = this
            continue
        at_move = move or (possible and possible[-1].saved == held.saved < this.saved)
        if not at_move and held.saved.timestamp() // every == this.saved.timestamp() // every:
            yield failing(place, LeftOut("revisions thinned"))
            held = held if held.saved > this.saved else this
            continue
        pickle.dump(tuple(held), history)
        held, count = this, count + 1
        possible += [move] if move else []
    if held:
        pickle.dump(tuple(held), history)
    return count + bool(held), possible


def _with_moves(page: Any) -> Iterator[tuple[_Revision | None, PageMove | None]]:
    """Each revision, or None if it has no text, and the move that it may record.

    Imported revisions are listed out of date order, so a text is compared with the latest so far.
    """
    latest: _Revision | None = None
    after_hidden = False
    for revision in page:
        if revision.timestamp is None:
            yield None, None
            continue
        saved, text = datetime.fromtimestamp(revision.timestamp.unix(), UTC), revision.text
        move = None
        # Where either text is hidden, only the comment can tell of a move.
        if latest and (after_hidden or not text or text == latest.wikitext):
            # Of two moves in one second, the title between them must still end after it begins.
            moved = max(saved, latest.saved + 2 * timedelta.resolution)
            move = possible_move(moved, revision.comment)
            if revision.deleted.comment and text and not after_hidden:
                move = PageMove(moved, f"Untitled page {page.id}", UNKNOWN_TITLE)
            if move:
                saved, text = moved, text or latest.wikitext
        after_hidden = not revision.text
        this = _Revision(saved, text) if text else None
        if this and not (latest and latest.saved > saved):
            latest = this
        yield this, move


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
