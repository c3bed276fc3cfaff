"""Reading a URL: live, through a fetcher, or as it stood at the scope's bound."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol

from toolrooms.engine.failures import (
    Denied,
    Failure,
    Forbidden,
    NotFound,
    Rejected,
    SourceFailure,
    SpendCap,
    Trouble,
    Unconfigured,
    Unreachable,
    Unreadable,
)
from toolrooms.engine.reading.checks import fetchers_in_use
from toolrooms.engine.reading.conversion import Conversion
from toolrooms.engine.reading.fetchers import (
    AlphaXivFetcher,
    EndpointFetcher,
    Fetcher,
    JinaFetcher,
    paper_id,
)
from toolrooms.engine.reading.live import Live
from toolrooms.engine.reading.page import TEXT_FORM, Page, Status
from toolrooms.engine.reading.robots import SiteRules
from toolrooms.engine.scope import current, refuse_if_bound
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.cache import HOURS_6
from toolrooms.engine.upstream.source_calls import SourceCalls
from toolrooms.engine.upstream.spend import Ledger
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.guard import destination, vetted_addresses, web_url
from toolrooms.engine.workers import Workers

# Failures that a third-party fetcher may get past. A missing page, robots.txt and a request to slow
# down are not among them.
_WORTH_A_FETCHER = ("wall", "captcha", "shell", "no_text", "too_large", "unconfigured", "http_403")


class PageSource(Protocol):
    """A source that can give the text behind some URLs, and keeps to the bound in doing so."""

    name: str

    def holds(self, url: str) -> bool: ...

    async def read(self, url: str) -> Page: ...


class Reader:
    def __init__(
        self,
        settings: Settings,
        http: Http,
        source_calls: SourceCalls,
        workers: Workers,
        ledger: Ledger,
        conversion: Conversion,
        archive: PageSource,
        sources: Sequence[PageSource],
        schemes: Mapping[str, Callable[[str], Awaitable[Page]]],
        own_copy: Callable[[str, str | None], Awaitable[Page | None]],
    ) -> None:
        """`schemes` read `SCHEME://...` addresses on this machine, with no cache or guard.

        `own_copy` (`CorpusReader.capture`) is tried for a past page before any outside service.
        """
        self._schemes, self._own_copy = schemes, own_copy
        self._settings, self._source_calls = settings, source_calls
        self._archive, self._sources = archive, sources
        self.sites = SiteRules(settings, http, workers)
        self._live = Live(settings, http, self.sites, conversion)
        self._fetchers: dict[str, Fetcher] = {
            "alphaxiv": AlphaXivFetcher(http),
            "endpoint": EndpointFetcher(settings, http, workers),
            "jina": JinaFetcher(settings, http, workers, ledger),
        }

    def is_local(self, url: str) -> bool:
        return url.partition("://")[0].lower() in self._schemes

    async def read(self, url: str, *, archived: bool = False, via: str | None = None) -> Page:
        """Read a URL. Under a bound, or if `archived`, never the live page. Failures are Pages too.

        `via` names the only fetcher to use, or is "direct" for none.
        """
        if self.is_local(url):
            return await self._schemes[url.partition("://")[0].lower()](url)
        try:
            self.sites.check_listed(url := web_url(url))
            page = await self._route(url, archived, via)
            # An archive or a fetcher may have followed a redirect.
            self.sites.check_listed(page.url)
        except Forbidden as failure:
            return failed(url[:200], "web", failure)
        return page

    async def through(self, source: str, url: str, read: Callable[[], Awaitable[Page]]) -> Page:
        """One source's page, cached if it was read, with any failure turned into a status."""

        async def noted() -> Page:
            page = await read()
            if page.status in ("stub", "refused"):
                # A wall or a missing page is the site's answer. A busy site has not answered.
                busy = page.reason.startswith(("http_429", "http_5"))
                kind, wait = page.reason, page.retry_after
                current().note(
                    Trouble(source=source, kind=kind, message=page.note, retry_after=wait, gap=busy)
                )
            return page

        try:
            return await self._source_calls.ask(
                source,
                f"read/{TEXT_FORM} {url}",
                Page,
                noted,
                ttl=lambda page: HOURS_6 if page.status == "read" else 0,
                watched=source != "web",
            )
        except (NotFound, Forbidden, SourceFailure, SpendCap) as failure:
            return failed(url, source, failure)

    async def _route(self, url: str, archived: bool, via: str | None) -> Page:
        if via and via != "direct":
            return await self._fetched(self._named(via), url)
        source = next((source for source in self._sources if source.holds(url)), None)
        if archived or current().bound:
            source = source or self._archive
            if page := await self._own_copy(url, source.name if archived else None):
                return page
            return await self.through(source.name, url, partial(source.read, url))
        helpers = [] if via else fetchers_in_use(self._settings)
        if "alphaxiv" in helpers and paper_id(url):
            page = await self._fetched(self._fetchers["alphaxiv"], url)
            if page.status == "read":
                return page
        if source:
            return await self.through(source.name, url, partial(source.read, url))
        page = await self.through("web", url, partial(self._live.read, url))
        for fetcher in self._fallbacks(helpers) if page.reason in _WORTH_A_FETCHER else ():
            if (other := await self._fetched(fetcher, url)).status == "read":
                current().cover([self._fetchers[name].source for name in helpers])
                return other
        return page

    def _fallbacks(self, names: Sequence[str]) -> Iterator[Fetcher]:
        for fetcher in (self._fetchers[name] for name in names if name != "alphaxiv"):
            if fetcher.missing:
                current().note(Unconfigured(f"set {fetcher.missing}").trouble(fetcher.source))
            else:
                yield fetcher

    def _named(self, name: str) -> Fetcher:
        refuse_if_bound(name)
        if self._settings.fetchers and name not in self._settings.fetchers:
            raise Denied(f"{name} is not among this server's {Settings.variable('fetchers')}.")
        if missing := self._fetchers[name].missing:
            raise Unconfigured(f"The {name} fetcher needs {missing}.")
        return self._fetchers[name]

    async def _fetched(self, fetcher: Fetcher, url: str) -> Page:
        async def read() -> Page:
            # Apply the guard and robots.txt to fetchers too, but let them try sites that we cannot
            # reach.
            if not isinstance(fetcher, AlphaXivFetcher):
                with suppress(Unreachable):
                    await vetted_addresses(*destination(url), self._settings.fetch_allow)
                    await self.sites.check(url)
            return (await fetcher.read(url)).model_copy(update={"source": fetcher.source})

        return await self.through(fetcher.source, url, read)


def failed(url: str, source: str, failure: Failure) -> Page:
    """A Page that describes a failure. Any failure but NotFound is also noted as trouble."""
    status: Status = "unreachable"
    if isinstance(failure, NotFound):
        status = "empty"
    elif isinstance(failure, Forbidden):
        status = "forbidden"
    elif isinstance(failure, Rejected | Unreadable | SpendCap):
        status = "refused"
    if status != "empty":
        current().note(failure.trouble(source))
    named = isinstance(failure, SourceFailure) and source != "web"
    return Page(
        status=status,
        url=url,
        source=source,
        note=f"{source}: {failure.message}" if named else failure.message,
        reason=failure.kind,
        retry_after=failure.retry_after,
    )
