"""Wikipedia: search, and articles as they stood at the bound."""

import unicodedata
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from toolrooms.engine.bounds import as_of, iso, read_time
from toolrooms.engine.failures import (
    NotFound,
    Rejected,
    SourceFailure,
    TimedOut,
    Unreachable,
    Unreadable,
)
from toolrooms.engine.operators import WORD_OPERATORS
from toolrooms.engine.reading import mediawiki
from toolrooms.engine.reading.page import MAX_VERSIONS, Page, PageVersion
from toolrooms.engine.reading.wiki_redirects import redirect_target
from toolrooms.engine.reading.wikipedia_addresses import Address, address_of
from toolrooms.engine.scope import current
from toolrooms.engine.search_providers.provider import MAX_HITS, Hit, Provider, Query, plain
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.web.client import Http
from toolrooms.engine.words import coverage, words
from toolrooms.engine.workers import Workers

if TYPE_CHECKING:
    from toolrooms.engine.reading.wikitext import Article

MAX_REDIRECTS = 3
HIDDEN_STEPS = 5
_CONTENT = {"prop": "revisions", "rvprop": "ids|timestamp|content", "rvslots": "main"}


class _Hidden(Rejected):
    """A page has revisions by the bound, but none of the last few can be read."""


class _Text(NamedTuple):
    revid: int
    saved: datetime
    content: str
    page: str
    """The page's title today, which may tell of later events: it is never shown."""
    stepped_back: bool = False

    def url(self, lang: str) -> str:
        return Address(lang, revid=str(self.revid)).url


class Wikipedia(Provider):
    name = "wikipedia"
    known = KnownAnswer("Python programming language", "2024-01-01", "python")
    category = "web"
    bound_rule = (
        "raw text of the last revision by the bound, with no template expanded; "
        "candidates come from today's index and titles, and pages deleted since are missing"
    )
    by_language = True
    operators = WORD_OPERATORS

    def __init__(self, settings: Settings, http: Http, workers: Workers) -> None:
        self._http, self._workers = http, workers
        self._service = mediawiki.wikimedia(settings)
        self._candidates = 8 if settings.contact else 4  # Each one costs a request.

    def unsuited(self, query: Query) -> str | None:
        return None if words(query.text) else "it needs a word to search for"

    async def search(self, query: Query, http: Http) -> list[Hit]:
        dates = [f"creationdate:<={query.bound:%Y-%m-%d}"] if query.bound else []
        if query.after:
            dates.append(f"lasteditdate:>={query.after:%Y-%m-%d}")
        follow_ups = self._candidates if query.bound else 0
        pages = []
        if dates:  # So that the few candidates are not pages made later.
            with suppress(Rejected):  # A site that lacks these keywords finds nothing, or refuses.
                pages, follow_ups = await self._matches(query, dates, follow_ups), 0
        pages = pages or await self._matches(query, [], follow_ups)
        if query.bound:
            return await self._as_they_stood(pages[: self._candidates], query)
        return [
            Hit(
                title=page.title,
                url=Address(query.lang or "en", page.title).url,
                snippet=plain(page.snippet),
                published=read_time(page.timestamp),
            )
            for page in pages
        ]

    async def _matches(
        self, query: Query, keywords: list[str], follow_ups: int
    ) -> list[mediawiki.WikiPage]:
        text = " ".join(words(query.text)).lower()[:240]  # Strips Wikipedia's search operators.
        # It searches today's text, whose words must not rule out the text at the bound.
        operators = [] if query.bound else query.word_operators()
        answer = await self._query(
            query.lang or "en",
            follow_ups=follow_ups,
            list="search",
            srsearch=" ".join([text, *operators, *keywords]),
            srnamespace=0,
            srlimit=self._candidates if query.bound else MAX_HITS,
            srprop="" if query.bound else "snippet|timestamp",
            **{"srsort": "last_edit_desc"} if query.by_date and not query.bound else {},
        )
        if answer.search is None:
            raise Unreadable("its reply has no search results")
        return answer.search

    async def _as_they_stood(self, pages: list[mediawiki.WikiPage], query: Query) -> list[Hit]:
        scored: list[tuple[float, int, Hit]] = []
        for page in pages:
            try:
                if found := await self._as_it_stood(page, query):
                    scored.append(found)
            except (NotFound, _Hidden):
                continue
            except SourceFailure as failure:
                if not scored:
                    raise
                current().note(failure.trouble(self.name))
                break
        return [hit for *_, hit in sorted(scored, key=lambda entry: entry[:2])]

    async def _as_it_stood(
        self, page: mediawiki.WikiPage, query: Query
    ) -> tuple[float, int, Hit] | None:
        """The sort keys and hit for a page, if its text at the bound matches the query."""
        from toolrooms.engine.reading import wikitext  # Not needed at start-up.

        lang = query.lang or "en"
        old = await self._revision(lang, pageids=page.pageid)
        if not old or redirect_target(old.content):
            return None
        found = await self._workers.run(wikitext.match, old.content, query.text, page.title)
        if not found:
            return None
        signed = query.required or query.forbidden
        if signed and not query.admits((await self._readable(old)).text):
            return None
        hit = Hit(
            title=found.name,
            url=old.url(lang),
            snippet=found.snippet,
            published=old.saved,
            unshown=query.text,  # Every word of it was found in the old text.
        )
        return -found.score, old.revid, hit

    def holds(self, url: str) -> bool:
        return address_of(url) is not None

    async def read(self, url: str) -> Page:
        address = address_of(url)
        assert address
        name, old = await self._text_at(address)
        return await self._page(address.lang, old, name, address.title)

    async def versions(self, url: str, after: datetime | None) -> list[PageVersion]:
        """The latest revisions up to the bound, and the one that was current at `after`."""
        address = address_of(url)
        assert address
        _, newest = await self._text_at(address)

        async def listed(until: datetime, limit: int) -> list[PageVersion]:
            asked = {"rvprop": "ids|timestamp|sha1", "rvstart": iso(until), "rvlimit": limit}
            answer = await self._query(
                address.lang, titles=newest.page, prop="revisions", rvdir="older", **asked
            )
            return [
                PageVersion(date=saved, url=Address(address.lang, revid=str(revision.revid)).url)
                for page in answer.pages
                for revision in page.revisions
                if (saved := _in_time(revision)) and saved <= until and not revision.sha1hidden
            ]

        found = await listed(newest.saved, 2 * MAX_VERSIONS)
        if after and found[MAX_VERSIONS:] and found[-1].date > after:
            found += await listed(after, HIDDEN_STEPS)
        return found[::-1]

    async def _text_at(self, address: Address) -> tuple[str, _Text]:
        """The revision that an address means, with the title that led to it, if any."""
        if address.title:
            return await self._article(address.lang, address.title)
        answer = await self._query(address.lang, revids=address.revid, **_CONTENT)
        for page in answer.pages:
            if old := _newest(page):
                return "", old
        raise _no_article()

    async def _article(self, lang: str, asked: str) -> tuple[str, _Text]:
        """The revision at the scope's bound, following redirects as they then were."""
        try:
            name, old = asked, await self._titled(lang, asked)
        except NotFound:
            name = await self._in_other_case(lang, asked)
            old = await self._titled(lang, name)
        for _ in range(MAX_REDIRECTS):
            if not (redirect := redirect_target(old.content)):
                break
            name = redirect
            old = await self._titled(lang, name)
        if redirect_target(old.content):
            raise Rejected(f"the title redirects more than {MAX_REDIRECTS} times")
        return name, old

    async def _titled(self, lang: str, title: str) -> _Text:
        if old := await self._revision(lang, titles=title):
            return old
        # Renaming a page moves its history, so the old title has no revisions of its own.
        old = await self._revision(lang, titles=title, redirects=1) if current().bound else None
        if old:
            # Today's redirect may reflect later knowledge, so the old text must mention the title.
            lead = (await self._readable(old)).lead
            if coverage(title, lead) == 1:
                return old
        raise _no_article()

    async def _in_other_case(self, lang: str, title: str) -> str:
        answer = await self._query(
            lang, list="search", srwhat="nearmatch", srsearch=title, srprop=""
        )
        for page in answer.search or ():
            # Accept only a change of case or accents: any other match reflects today's knowledge.
            if page.title != title and _letters(page.title) == _letters(title):
                return page.title
        raise _no_article()

    async def _revision(self, lang: str, **page: Any) -> _Text | None:
        """None for a page that has no revision by the bound."""
        bound = current().bound
        start = {"rvstart": iso(bound)} if bound else {}
        for limit in (1, HIDDEN_STEPS):
            answer = await self._query(
                lang, **page, **_CONTENT, **start, rvdir="older", rvlimit=limit
            )
            if not answer.pages or answer.pages[0].missing or answer.pages[0].invalid:
                raise _no_article()
            if not any(map(_in_time, answer.pages[0].revisions)):
                return None
            if old := _newest(answer.pages[0]):
                return old._replace(stepped_back=limit > 1)
        raise _Hidden("the text of that time is hidden or lost")

    async def _page(self, lang: str, old: _Text, title: str = "", asked: str = "") -> Page:
        article = await self._readable(old)
        notes = [f'"{title}" was read for "{asked}"'] if title != asked else []
        if old.stepped_back:
            notes.append("the revision of that time is hidden; this is an older one")
        return Page(
            status="read" if article.text else "empty",
            url=old.url(lang),
            title=title or article.name,
            text=article.text,
            published=old.saved,
            captured=old.saved,
            source=self.name,
            note="; ".join(notes) if article.text else "the revision has no text of its own",
        )

    async def _readable(self, old: _Text) -> "Article":
        from toolrooms.engine.reading import wikitext

        return await self._workers.run(wikitext.readable, old.content)

    async def _query(self, lang: str, **params: Any) -> mediawiki.WikiAnswer:
        host = f"{lang}.wikipedia.org"
        try:
            return await mediawiki.query(
                self._http, self._service, f"https://{host}/w/api.php", **params
            )
        except Unreachable as failure:
            if lang == "en" or isinstance(failure, TimedOut):
                raise
            # A mistyped language must not count against Wikipedia.
            raise Rejected(f"{host} cannot be reached; is {lang} a Wikipedia's language?") from None


def _letters(title: str) -> str:
    """Without case, accents or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", title.casefold())))


def _in_time(revision: mediawiki.Revision) -> datetime | None:
    saved, bound = read_time(revision.timestamp), current().bound
    return saved if saved and (bound is None or saved <= bound) else None


def _newest(page: mediawiki.WikiPage) -> _Text | None:
    for revision in page.revisions:
        if (saved := _in_time(revision)) and revision.content is not None:
            return _Text(revision.revid, saved, revision.content, page.title)
    return None


def _no_article() -> NotFound:
    """The same error whether or not the article was created later, which would itself leak."""
    return NotFound(f"Wikipedia has no article of that title{as_of(current().bound)}")
