"""Reading a page from its own site, now."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from toolrooms.engine.failures import Unreadable
from toolrooms.engine.reading.conversion import Conversion, page_of
from toolrooms.engine.reading.extraction import Extract
from toolrooms.engine.reading.page import Page
from toolrooms.engine.reading.robots import SiteRules
from toolrooms.engine.settings import Settings
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response

ACCEPT = "text/html,application/xhtml+xml,application/pdf,text/plain,application/json,*/*;q=0.5"
WALL_STATUSES = (401, 403, 405, 429, 503)
_NAMES_ONE_PAGE = re.compile(r"\w+[-_]\w+[-_]\w+|\d{5}")


class Live:
    def __init__(
        self, settings: Settings, http: Http, sites: SiteRules, conversion: Conversion
    ) -> None:
        self._settings, self._http = settings, http
        self._sites, self._conversion = sites, conversion

    async def read(self, url: str) -> Page:
        response = await self._http.fetch(
            url,
            headers={"Accept": ACCEPT},
            max_bytes=self._settings.fetch_bytes,
            before_hop=self._sites.approach,
        )
        # These vendors name their interstitials in a header.
        if "cf-mitigated" in response.headers or "x-amzn-waf-action" in response.headers:
            return page_of(response.url, Extract("", ""), "wall")
        if not 200 <= response.status < 300:
            return await self._refusal(response)
        if sent_home(url, response.url):
            return page_of(response.url, Extract("", ""), "soft_404")
        return await self._page(response)

    async def _refusal(self, response: Response) -> Page:
        wait = self._sites.back_off(response) if response.status in (429, 503) else None
        page = None
        if response.status in WALL_STATUSES and b"<" in response.body[:64]:
            with suppress(Unreadable):
                page = await self._page(response)
        return refusal(response.url, response.status, page).model_copy(update={"retry_after": wait})

    async def _page(self, response: Response) -> Page:
        kind = response.headers.get("content-type", "")
        return await self._conversion.page(response.body, kind, response.url, response.capped)


def refusal(url: str, status: int, shown: Page | None = None) -> Page:
    """The Page for an error status. A bot wall or captcha is reported as a stub instead."""
    if shown and shown.reason in ("wall", "captcha") and status in WALL_STATUSES:
        return shown.model_copy(update={"note": f"{shown.note} (HTTP {status})"})
    note = f"the site answered HTTP {status}"
    return Page(status="refused", url=url, reason=f"http_{status}", note=note)


def sent_home(asked: str, reached: str) -> bool:
    """Whether the address of one article was redirected to its own site's front page."""
    start, end = urlsplit(asked), urlsplit(reached)
    hosts = {parts.netloc.lower().removeprefix("www.") for parts in (start, end)}
    at_home = len(hosts) == 1 and end.path in ("", "/") and not end.query
    return at_home and bool(_NAMES_ONE_PAGE.search(start.path))
