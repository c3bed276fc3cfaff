"""English Wikipedia: search, and articles as they stood at the bound."""

import re
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from engine.bounds import iso, read_time, show
from engine.failures import NotFound, Rejected, SourceFailure, Unreadable, Usage
from engine.reading import mediawiki, wikitext
from engine.reading.markup import plain
from engine.reading.page import Page
from engine.scope import current
from engine.search_providers.provider import MAX_HITS, Hit, Provider, Query
from engine.settings import Settings
from engine.web.client import Http
from engine.words import coverage, words
from engine.workers import Workers

SITE = "https://en.wikipedia.org"
MAX_REDIRECTS = 3
HIDDEN_STEPS = 5
_REDIRECT = re.compile(r"\s*#redirect\s*:?\s*\[\[([^\]|#]+)", re.IGNORECASE)
_LINK = re.compile(rf"{re.escape(SITE)}/(?:w/index\.php\?oldid=(\d+)|wiki/([^?|]+))")
_CONTENT = {"prop": "revisions", "rvprop": "ids|timestamp|content", "rvslots": "main"}


class _Text(NamedTuple):
    revid: int
    saved: datetime
    content: str
    stepped_back: bool = False

    @property
    def url(self) -> str:
        return f"{SITE}/w/index.php?oldid={self.revid}"  # No title: it would be today's.


class Wikipedia(Provider):
    name = "wikipedia"
    category = "web"
    bound_rule = (
        "raw text of the last revision by the bound, with no template expanded; "
        "candidates come from today's index and titles, and pages deleted since are missing"
    )

    def __init__(self, settings: Settings, http: Http, workers: Workers) -> None:
        self._http, self._workers = http, workers
        self._service = mediawiki.wikimedia(settings)
        self._candidates = 8 if settings.contact else 4  # Each one costs a request.

    def unsuited(self, query: Query) -> str | None:
        return None if words(query.text) else "it needs a word to search for"

    async def search(self, query: Query, http: Http) -> list[Hit]:
        answer = await self._query(
            list="search",
            srsearch=" ".join(words(query.text)).lower()[:300],  # Words only: no operators.
            srnamespace=0,
            srlimit=self._candidates if query.bound else MAX_HITS,
            srprop="" if query.bound else "snippet|timestamp",
        )
        if answer.search is None:
            raise Unreadable("its reply has no search results")
        if query.bound:
            return await self._as_they_stood(answer.search[: self._candidates], query)
        return [
            Hit(
                title=page.title,
                url=_link(page.title),
                snippet=plain(page.snippet),
                published=read_time(page.timestamp),
            )
            for page in answer.search
        ]

    async def _as_they_stood(self, pages: list[mediawiki.WikiPage], query: Query) -> list[Hit]:
        scored: list[tuple[float, int, Hit]] = []
        for page in pages:
            try:
                old = await self._revision(pageids=page.pageid)
            except (NotFound, Rejected):
                continue
            except SourceFailure as failure:
                if not scored:
                    raise
                current().note(failure.trouble(self.name))
                break
            if old and not _REDIRECT.match(old.content):
                found = await self._workers.run(wikitext.match, old.content, query.text, page.title)
                if found:
                    hit = Hit(
                        title=found.name,
                        url=old.url,
                        snippet=found.snippet,
                        published=old.saved,
                        unshown=query.text,  # Every word of it was found in the old text.
                    )
                    scored.append((-found.score, old.revid, hit))
        return [hit for *_, hit in sorted(scored, key=lambda entry: entry[:2])]

    def link(self, title: str) -> str:
        """The address of an article. Only the first letter of a title ignores case."""
        name = "_".join(title.partition("#")[0].replace("_", " ").split())
        if not name or re.search(r"[|\[\]{}<>]", name) or len(name.encode()) > 255:
            raise Usage("A title has 1 to 255 bytes and none of | [ ] { } < >.")
        return _link(name[0].upper() + name[1:] if name[0].isascii() else name)

    async def _article(self, name: str) -> Page:
        """The revision at the scope's bound, following redirects as they then were."""
        for _ in range(MAX_REDIRECTS + 1):
            old = await self._revision(titles=name) or await self._moved(name)
            if not (redirect := _REDIRECT.match(old.content)):
                return await self._page(old, name)
            name = redirect[1].strip()
        raise Rejected(f"the title redirects more than {MAX_REDIRECTS} times")

    async def _moved(self, title: str) -> _Text:
        """A move takes the history along, leaving the old name with no revision of its own."""
        old = await self._revision(titles=title, redirects=1) if current().bound else None
        if old:
            # Today's redirect could as well be a later decision, so the old text must agree.
            lead = (await self._workers.run(wikitext.readable, old.content)).lead
            if coverage(title, lead) == 1:
                return old
        raise _no_article()

    def holds(self, url: str) -> bool:
        return bool(_LINK.fullmatch(url))

    async def read(self, url: str) -> Page:
        link = _LINK.fullmatch(url)
        assert link
        if link[2]:
            return await self._article(unquote(link[2]).replace("_", " ").partition("|")[0])
        answer = await self._query(revids=link[1], **_CONTENT)
        for page in answer.pages:
            if old := _newest(page.revisions):
                return await self._page(old, "")
        raise _no_article()

    async def _revision(self, **page: Any) -> _Text | None:
        """None for a page that has no revision by the bound."""
        bound = current().bound
        start = {"rvstart": iso(bound)} if bound else {}
        for limit in (1, HIDDEN_STEPS):
            answer = await self._query(**page, **_CONTENT, **start, rvdir="older", rvlimit=limit)
            if not answer.pages or answer.pages[0].missing or answer.pages[0].invalid:
                raise _no_article()
            revisions = [rev for rev in answer.pages[0].revisions if _in_time(rev)]
            if not revisions:
                return None
            if old := _newest(revisions):
                return old._replace(stepped_back=limit > 1)
        raise Rejected("the text of that time is hidden or lost")

    async def _page(self, old: _Text, title: str) -> Page:
        article = await self._workers.run(wikitext.readable, old.content)
        note = "the revision of that time is hidden; this is an older one" * old.stepped_back
        return Page(
            status="read" if article.text else "empty",
            url=old.url,
            title=title or article.name,
            text=article.text,
            published=old.saved,
            captured=old.saved,
            source=self.name,
            note=note if article.text else "the revision has no text of its own",
        )

    async def _query(self, **params: Any) -> mediawiki.Answer:
        return await mediawiki.query(self._http, self._service, f"{SITE}/w/api.php", **params)


def _link(title: str) -> str:
    return f"{SITE}/wiki/{quote(title.replace(' ', '_'), safe='(),:/')}"


def _in_time(revision: mediawiki.Revision) -> datetime | None:
    saved, bound = read_time(revision.timestamp), current().bound
    return saved if saved and (bound is None or saved <= bound) else None


def _newest(revisions: list[mediawiki.Revision]) -> _Text | None:
    for revision in revisions:
        if (saved := _in_time(revision)) and revision.content is not None:
            return _Text(revision.revid, saved, revision.content)
    return None


def _no_article() -> NotFound:
    """The same words whether or not the article came later: that too is news."""
    bound = current().bound
    when = f" as of {show(bound)}" if bound else ""
    return NotFound(f"Wikipedia has no article of that exact title{when}")
