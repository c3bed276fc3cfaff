"""Reading a URL: live, or as it stood at the scope's bound."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from engine.asker import Asker
from engine.cache import HOURS_6
from engine.failures import Forbidden, NotFound, Rejected, SourceFailure, Unreadable
from engine.scope import current
from engine.web.client import Http
from engine.web.extract import extract
from engine.web.guard import web_url
from engine.web.page import Page, Status
from engine.workers import Workers


class Shelf(Protocol):
    """A source that can give the text behind some URLs, and keeps to the bound in doing so."""

    name: str

    def holds(self, url: str) -> bool: ...

    async def read(self, url: str) -> Page: ...


class Reader:
    def __init__(
        self, http: Http, asker: Asker, workers: Workers, archive: Shelf, shelves: Sequence[Shelf]
    ) -> None:
        self._http, self._asker, self._workers = http, asker, workers
        self._archive, self._shelves = archive, shelves
        self.schemes: dict[str, Callable[[str], Awaitable[Page]]] = {}
        """For `SCHEME://...` addresses on this machine: what reads one, with no cache or guard."""

    def is_local(self, url: str) -> bool:
        return url.partition("://")[0].lower() in self.schemes

    async def read(self, url: str, *, archived: bool = False) -> Page:
        """Never the live page under a bound, or if `archived`. A failed read is a Page too."""
        if self.is_local(url):
            return await self.schemes[url.partition("://")[0].lower()](url)
        try:
            url = web_url(url)
        except Forbidden as failure:
            return Page(status="forbidden", url=url[:200], note=failure.message)
        shelf = next((shelf for shelf in self._shelves if shelf.holds(url)), None)
        if shelf is None and (archived or current().bound):
            shelf = self._archive
        if shelf is None:
            return await self.through("web", url, lambda: self._live(url))
        return await self.through(shelf.name, url, lambda: shelf.read(url))

    async def through(self, source: str, url: str, read: Callable[[], Awaitable[Page]]) -> Page:
        """One source's page, cached if it was read, with any failure turned into a status."""
        status: Status
        try:
            return await self._asker.ask(
                source,
                f"read {url}",
                Page,
                read,
                ttl=lambda page: HOURS_6 if page.status == "read" else 0,
                watched=source != "web",
            )
        except NotFound as failure:
            return Page(status="empty", url=url, source=source, note=failure.message)
        except (Forbidden, SourceFailure) as failure:
            current().note(failure.trouble(source))
            if isinstance(failure, Forbidden):
                status = "forbidden"
            elif isinstance(failure, Rejected | Unreadable):
                status = "refused"
            else:
                status = "unreachable"
            return Page(status=status, url=url, source=source, note=failure.message)

    async def _live(self, url: str) -> Page:
        response = await self._http.fetch(url)
        if not 200 <= response.status < 300:
            raise Rejected(f"the site answered HTTP {response.status}")
        kind = response.headers.get("content-type", "")
        found = await self._workers.run(extract, response.body, kind, response.url)
        return Page(
            status="read" if found.text else "empty",
            url=response.url,
            capped=response.capped,
            note="" if found.text else "the page has no text",
            **found._asdict(),
        )
