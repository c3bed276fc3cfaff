"""Screenshots: a picture and the text of one visit, under the reader's rules."""

import asyncio
from importlib import import_module

from engine.asker import Asker
from engine.bounds import show
from engine.cache import MINUTES_10
from engine.failures import Forbidden, SourceFailure, TimeLocked, Trouble, Unconfigured
from engine.scope import current
from engine.settings import Settings
from engine.web.checks import browser_fix, find_chromium
from engine.web.client import Http
from engine.web.documents import Documents
from engine.web.gate import Gate
from engine.web.guard import destination, vetted_addresses, web_url
from engine.web.live import refusal
from engine.web.page import Shot
from engine.web.reader import failed
from engine.web.sites import Sites

AT_ONCE = 2
SOURCE = "browser"


class Camera:
    def __init__(
        self, settings: Settings, http: Http, asker: Asker, sites: Sites, documents: Documents
    ) -> None:
        self._settings, self._http, self._asker = settings, http, asker
        self._sites, self._documents = sites, documents
        self._seats = asyncio.Semaphore(AT_ONCE)

    async def shoot(self, url: str, *, full_page: bool = False) -> Shot:
        """A failed visit is a Shot too. Raises TimeLocked under a bound, and Unconfigured."""
        if bound := current().bound:
            raise TimeLocked(f"A screenshot shows today, so there is none as of {show(bound)}.")
        if fix := browser_fix(self._settings):
            raise Unconfigured(f"Screenshots need a browser: {fix}.")
        try:
            self._sites.check_listed(url := web_url(url))
            return await self._asker.ask(
                SOURCE,
                f"{full_page} {url}",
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
        await asyncio.to_thread(import_module, "engine.web.browser")
        from engine.web.browser import visit

        async with self._seats, Gate(self._admit) as gate:
            program = find_chromium(settings) or ""
            seen = await visit(settings, program, gate, url, full_page, self._http.user_agent)
        reached = seen.hops[-1]
        await self._sites.check(reached)
        html = seen.html.encode(errors="replace")
        capped = gate.capped or len(seen.html) > settings.fetch_bytes
        page = await self._documents.page(html, "text/html; charset=utf-8", reached, capped)
        if seen.status >= 400:
            page = refusal(reached, seen.status, page)
        elif page.reason in ("no_text", "shell"):  # It was drawn, and the picture is the answer.
            drawn = {"status": "read", "reason": "", "note": "the page shows little or no text"}
            page = page.model_copy(update=drawn)
        if barred := [f.message for f in gate.failures.values() if isinstance(f, Forbidden)]:
            message = f"some of the page's requests were not sent: {barred[0]}"
            current().note(Trouble(source=SOURCE, kind="forbidden", message=message))
        page = page.model_copy(update={"source": SOURCE})
        return Shot(page=page, image=seen.image, width=seen.width, height=seen.height)

    async def _admit(self, host: str, port: int) -> list[str]:
        self._sites.check_host(host)
        return await vetted_addresses(host, port, self._settings.fetch_allow)
