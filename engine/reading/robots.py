"""Politeness towards the sites that users name: the no-fetch list, robots.txt and pacing."""

import asyncio
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf
from urllib.parse import urlsplit

from toolrooms.engine.failures import Forbidden, Rejected, Unreadable
from toolrooms.engine.hosts import host_name
from toolrooms.engine.reading.wayback_addresses import original_url
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import web_text
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.guard import web_url
from toolrooms.engine.web.response import Response
from toolrooms.engine.workers import Workers

AGENT = "Toolrooms"
ROBOTS_BYTES = 512 * 1024
ROBOTS_SECONDS = 10.0
ROBOTS_LIFETIME = 3600.0
MAX_CRAWL_DELAY = 60.0
PATIENCE = 20.0
MAX_SITES = 128


class OnNoFetchList(Forbidden):
    kind = "no_fetch"


class Disallowed(Rejected):
    kind = "robots"


@dataclass(slots=True)
class _RobotsFile:
    body: bytes = b""
    expires: float = -inf
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)


class SiteRules:
    def __init__(self, settings: Settings, http: Http, workers: Workers) -> None:
        self._settings, self._http, self._workers = settings, http, workers
        self._robots_file = lru_cache(MAX_SITES)(lambda origin: _RobotsFile())

    def check_host(self, host: str) -> None:
        """Raise OnNoFetchList for a host on the no-fetch list, or below one."""
        name = host_name(host)
        for listed in self._settings.no_fetch:
            if f".{name}".endswith(f".{listed}"):
                raise OnNoFetchList(f"{listed} is on this server's no-fetch list")

    def check_listed(self, url: str) -> None:
        """`check_host` for a URL and, if it is an archive capture, for the original URL too."""
        if self._settings.no_fetch:
            self.check_host(urlsplit(web_url(url)).hostname or "")
            if (captured := original_url(url)) != url:
                self.check_listed(captured)

    async def check(self, url: str) -> float:
        """Raise if the address may not be read; else return the site's crawl delay."""
        self.check_listed(url)
        if not self._settings.robots or urlsplit(url).path == "/robots.txt":
            return 0.0
        if not (robots := await self._robots(url)):
            return 0.0
        allowed, delay = await self._workers.run(consult, robots, url)
        if not allowed:
            raise Disallowed("the site's robots.txt does not allow reading it")
        return min(delay, MAX_CRAWL_DELAY)

    async def approach(self, url: str, came_from: str = "") -> None:
        """Check the address and wait for a slot in the site's queue. Its redirects need none."""
        # First, so as not to fetch robots.txt from a site on hold.
        self._http.queues.check_held(_origin(url))
        delay = await self.check(url)
        if _origin(came_from) != _origin(url):
            async with self._http.queues.slot(self._service(url, delay)):
                pass

    def back_off(self, response: Response) -> float | None:
        """Put a site that has throttled us on hold, and return for how long."""
        asked_for = response.retry_after(self._http.clock.now())
        if asked_for or response.status == 429:
            return self._http.hold(self._service(response.url), asked_for)
        return None

    def _service(self, url: str, delay: float = 0.0) -> Service:
        seconds = max(delay, self._settings.site_seconds)
        return Service(_origin(url), calls=1, seconds=seconds, patience=PATIENCE)

    async def _robots(self, url: str) -> bytes:
        file = self._robots_file(_origin(url))
        async with file.reading:
            if file.expires <= self._http.clock.monotonic():
                file.body = await self._fetch_robots(f"{_origin(url)}/robots.txt")
                file.expires = self._http.clock.monotonic() + ROBOTS_LIFETIME
        return file.body

    async def _fetch_robots(self, url: str) -> bytes:
        """Fetch robots.txt. By RFC 9309, a missing file allows everything, and a 5xx nothing."""

        async def unlisted(onward: str, came_from: str) -> None:
            self.check_listed(onward)

        try:
            response = await self._http.fetch(
                url,
                max_bytes=ROBOTS_BYTES,
                seconds=min(ROBOTS_SECONDS, self._settings.upstream_seconds),
                before_hop=unlisted,
            )
        except (Forbidden, Rejected, Unreadable):
            return b""  # If the site itself is private, the guard refuses the page too.
        if response.status >= 500:
            raise Rejected(f"the site answered HTTP {response.status} for its robots.txt")
        return response.body if response.status < 300 else b""


def consult(robots: bytes, url: str) -> tuple[bool, float]:
    """Whether the rules allow the address, and their crawl delay. Runs in a worker process."""
    from protego import Protego

    rules = Protego.parse(web_text(robots))
    return rules.can_fetch(url, AGENT), rules.crawl_delay(AGENT) or 0.0


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"
