"""Screenshots: a picture and the text of one visit, under the reader's rules."""

import asyncio
from importlib import import_module

from toolrooms.engine.failures import Forbidden, SourceFailure, Trouble, Unconfigured
from toolrooms.engine.reading.browser_proxy import BrowserProxy
from toolrooms.engine.reading.checks import browser_fix
from toolrooms.engine.reading.conversion import Conversion
from toolrooms.engine.reading.live import refusal
from toolrooms.engine.reading.page import TEXT_FORM, Shot
from toolrooms.engine.reading.reader import failed
from toolrooms.engine.reading.robots import SiteRules
from toolrooms.engine.scope import current, refuse_if_bound
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.cache import MINUTES_10
from toolrooms.engine.upstream.source_calls import SourceCalls
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.guard import destination, vetted_addresses, web_url

AT_ONCE = 2
SOURCE = "browser"


class Screenshots:
    def __init__(
        self,
        settings: Settings,
        http: Http,
        source_calls: SourceCalls,
        sites: SiteRules,
        conversion: Conversion,
    ) -> None:
        self._settings, self._http, self._source_calls = settings, http, source_calls
        self._sites, self._conversion = sites, conversion
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def shoot(self, url: str, *, full_page: bool = False) -> Shot:
        """A failed visit is a Shot too. Raises TimeLocked under a bound, and Unconfigured."""
        refuse_if_bound("A screenshot")
        if fix := browser_fix(self._settings):
            raise Unconfigured(f"Screenshots need a browser: {fix}.")
        try:
            self._sites.check_listed(url := web_url(url))
            return await self._source_calls.ask(
                SOURCE,
                f"shot/{TEXT_FORM} {full_page} {url}",
                Shot,
                lambda: self._shoot(url, full_page),
                ttl=lambda shot: MINUTES_10 if shot.page.status == "read" else 0,
                watched=False,
            )
        except (Forbidden, SourceFailure) as failure:
            return Shot(page=failed(url[:200], SOURCE, failure))

    async def _shoot(self, url: str, full_page: bool) -> Shot:
        settings = self._settings
        await vetted_addresses(*destination(url), settings.fetch_allow)
        await self._sites.approach(url)
        await asyncio.to_thread(import_module, "toolrooms.engine.reading.browser")
        from toolrooms.engine.reading.browser import visit

        async with self._slots, BrowserProxy(self._admit) as proxy:
            seen = await visit(settings, proxy, url, full_page, self._http.user_agent)
        reached = seen.hops[-1]
        await self._sites.check(reached)
        html = seen.html.encode(errors="replace")
        capped = proxy.capped or len(seen.html) > settings.fetch_bytes
        page = await self._conversion.page(html, "text/html; charset=utf-8", reached, capped)
        if seen.status >= 400:
            page = refusal(reached, seen.status, page)
        elif page.reason in ("no_text", "shell"):  # It was drawn, and the picture is the answer.
            drawn = {"status": "read", "reason": "", "note": "the page shows little or no text"}
            page = page.model_copy(update=drawn)
        if barred := [f.message for f in proxy.failures.values() if isinstance(f, Forbidden)]:
            message = f"some of the page's requests were not sent: {barred[0]}"
            current().note(Trouble(source=SOURCE, kind="forbidden", message=message))
        page = page.model_copy(update={"source": SOURCE})
        return Shot(page=page, image=seen.image, width=seen.width, height=seen.height)

    async def _admit(self, host: str, port: int) -> list[str]:
        self._sites.check_host(host)
        return await vetted_addresses(host, port, self._settings.fetch_allow)
