"""A corpus's documents as pages: by id, or in the room's corpora by address or title."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, cast
from urllib.parse import unquote

from toolrooms.engine.bounds import as_of
from toolrooms.engine.corpus.corpora import Corpora, mounted, require_dates
from toolrooms.engine.corpus.documents import Document, from_stored, title_key, url_key
from toolrooms.engine.corpus.search.results import address
from toolrooms.engine.failures import Denied, Failure, NotFound, TimeLocked, Usage
from toolrooms.engine.reading.page import Page, PageVersion
from toolrooms.engine.reading.wikipedia_addresses import address_of, article_url
from toolrooms.engine.scope import current
from toolrooms.engine.search.registry import is_corpus
from toolrooms.engine.search.routing import not_asked_here
from toolrooms.engine.text import one_line

if TYPE_CHECKING:
    from toolrooms.engine.corpus.segments.index import Index

MAX_REDIRECTS = 5
_LINE_END = re.compile("\r\n?|\f")
_REDIRECT = re.compile(r"#REDIRECT:? *\[*([^\]#|\n]+)", re.IGNORECASE)

Finder = Callable[["Index", datetime | None], Document | None]
_FOUND = cast(type[Document | None], Document | None)


class CorpusReader:
    """Reads documents as of the scope's bound. A failed read is returned as a Page too."""

    def __init__(self, corpora: Corpora, offers: Callable[[str], bool]) -> None:
        """`offers` says whether the room asks a public service."""
        self._corpora, self._offers = corpora, offers

    async def read(self, url: str) -> Page:
        """The document at `corpus://NAME/DOCID`."""
        name, _, docid = url.partition("://")[2].partition("/")

        def find(index: "Index", bound: datetime | None) -> Document | None:
            require_dates(index.facts, bound)
            # An id with a % in it may have been typed as it is.
            return index.find(unquote(docid), bound) or index.find(docid, bound)

        try:
            if found := await self._find(name, f"document {docid}", find):
                return _page(name, found, address(name, found.docid))
            when = as_of(current().bound)
            raise NotFound(f"the corpus {name} has no document {docid[:200]!r}{when}")
        except (TimeLocked, Denied):
            raise
        except (NotFound, Usage) as failure:
            return Page(status="empty", url=url[:200], source="corpus", note=failure.message)
        except Failure as failure:
            source = f"corpus:{name}"
            current().note(failure.trouble(source))
            return Page(status="refused", url=url[:200], source=source, note=failure.message)

    async def capture(self, url: str, service: str | None, by_id: bool = False) -> Page | None:
        """The room's own copy of a web page, or None if a public service is to be asked.

        It is None only if the room lists `service` or, when `service` is None, any engine that is
        not a corpus. With `by_id`, the page's address is its `corpus://` one.
        """

        def find(index: "Index", bound: datetime | None) -> Document | None:
            found = index.find_by("url", url_key(url), bound) or index.find(url, bound)
            return _followed(index, found, bound)

        return await self._in_room(f"capture {url}", find, url, service, by_id)

    async def article(self, typed: str, lang: str = "", by_id: bool = False) -> Page | None:
        """As `capture`, for an encyclopedia's article by its title or address."""

        def find(index: "Index", bound: datetime | None) -> Document | None:
            found = index.find_by("url", url_key(typed), bound)
            with suppress(Usage):  # A corpus may hold a title that Wikipedia could not.
                usual = url_key(article_url(typed, lang))
                found = found or index.find_by("url", usual, bound)
            if not found and lang in ("", "en"):  # A title alone says nothing of the language.
                pasted = address_of(typed)
                found = _titled(index, pasted.title if pasted else typed, bound)
            return _followed(index, found, bound)

        return await self._in_room(f"article {lang}:{typed}", find, typed, "wikipedia", by_id)

    async def versions(self, url: str, same_as: str) -> list[PageVersion]:
        """List the versions of `corpus://NAME/DOCID`, and of documents at the URL `same_as`."""
        name, _, docid = url.partition("://")[2].partition("/")
        bound, key = current().bound, url_key(same_as)

        def listed(index: "Index") -> list[PageVersion]:
            import numpy as np  # Neither is needed at start-up.

            from toolrooms.engine.corpus.segments.segment import UNDATED

            _, others = index.with_keys("url", np.array([] if key is None else [key], np.int64))
            found = (
                PageVersion(date=date, url=address(name, each))
                for each in {unquote(docid), *index.docids(others).values()}
                for number in index.versions(each, bound)
                if index.dates[number] > UNDATED and (date := from_stored(int(index.dates[number])))
            )
            return sorted(found, key=lambda version: (version.date, version.url))

        question = f"versions {docid} {same_as}"
        return await self._corpora.look_up(name, question, list[PageVersion], listed)

    async def _in_room(
        self, question: str, find: Finder, asked: str, service: str | None, by_id: bool
    ) -> Page | None:
        if not current().engines:
            return None
        names, faults = mounted(), []
        for name in names:
            try:
                if found := await self._find(name, question, find):
                    return _page(
                        name, found, (not by_id and found.url) or address(name, found.docid)
                    )
            except Denied:
                raise
            except Failure as failure:
                current().note(failure.trouble(f"corpus:{name}"))
                faults.append(failure.message)
        if self._offers(service) if service else not all(map(is_corpus, current().engines)):
            return None
        if service and not names:
            raise not_asked_here(service)
        sources = ", ".join(f"corpus:{name}" for name in names)
        note = "; ".join(faults) or (
            f"it is not in {sources}{as_of(current().bound)}, and this room does not ask "
            f"{service or 'public services'}"
        )
        return Page(
            status="refused" if faults else "empty", url=asked[:200], source="corpus", note=note
        )

    async def _find(self, name: str, question: str, find: Finder) -> Document | None:
        return await self._corpora.look_up(
            name, question, _FOUND, lambda index: find(index, current().bound)
        )


def _titled(index: "Index", title: str, bound: datetime | None) -> Document | None:
    exact = index.find(title, bound)  # A wiki's ids are its titles, which may differ by case alone.
    if exact and exact.title == title:
        return exact
    return index.find_by("title", title_key(title), bound) or exact


def _followed(index: "Index", found: Document | None, bound: datetime | None) -> Document | None:
    """Follow a wiki's redirects as they stood at the bound. None if there are too many."""
    for _ in range(MAX_REDIRECTS + 1):
        if not (found and (redirect := _REDIRECT.match(found.text))):
            return found
        found = _titled(index, redirect[1].strip(), bound)
    return None


def _page(name: str, found: Document, url: str) -> Page:
    origin = one_line(found.url) if found.url != url else f"corpus:{name}"
    page = Page(
        status="read",
        url=url,
        title=found.title,
        text=_LINE_END.sub("\n", found.text),
        published=found.date,
        captured=found.date,
        source=f"corpus:{name}",
        note=f"from {origin}" if origin else "",
    )
    if page.text.strip():
        return page
    return page.model_copy(update={"status": "empty", "note": "the document has no text"})
