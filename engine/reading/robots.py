"""Manners towards the sites that users name: the no-fetch list, robots.txt and pacing."""

import asyncio
import re
from collections import OrderedDict
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from engine.failures import Forbidden, Rejected, Skipped, Unreadable
from engine.settings import Settings
from engine.text import duration, web_text
from engine.web.client import Http
from engine.web.guard import host_name, web_url
from engine.web.response import Response
from engine.workers import Workers

AGENT = "Toolrooms"
ROBOTS_BYTES = 512 * 1024
ROBOTS_SECONDS = 10.0
ROBOTS_LIFETIME = 3600.0
MAX_CRAWL_DELAY = 60.0
PATIENCE = 20.0
COOLDOWN = 60.0
MAX_SITES = 128
_CAPTURE = re.compile(r"https?://web\.archive\.org/web/[^/]+/(.+)", re.IGNORECASE)


class Listed(Forbidden):
    kind = "no_fetch"


class Disallowed(Rejected):
    kind = "robots"


@dataclass(slots=True)
class _Site:
    robots: bytes = b""
    robots_expire: float = 0.0
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    next_turn: float = 0.0
    held_until: float = 0.0


class SiteRules:
    def __init__(self, settings: Settings, http: Http, workers: Workers) -> None:
        self._settings, self._http, self._workers = settings, http, workers
        self._sites: OrderedDict[str, _Site] = OrderedDict()

    def check_host(self, host: str) -> None:
        """Raise Listed for a host on the no-fetch list, or below one."""
        name = host_name(host)
        for listed in self._settings.no_fetch:
            if f".{name}".endswith(f".{listed}"):
                raise Listed(f"{listed} is on this server's no-fetch list")

    def check_listed(self, url: str) -> None:
        """The same for an address, or for the one that it is a capture of."""
        if self._settings.no_fetch:
            self.check_host(urlsplit(web_url(url)).hostname or "")
            if capture := _CAPTURE.fullmatch(url):
                self.check_listed(capture[1])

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
        """Check the address and wait for the site's turn. A site's own redirect needs no turn."""
        site, clock = self._site(url), self._http.clock
        if (wait := site.held_until - clock.time()) > 0:
            message = f"the site has throttled us; asked again in {duration(wait)}"
            raise Skipped(message, retry_after=wait)
        delay = await self.check(url)
        if not self._settings.upstream_pacing or _origin(came_from) == _origin(url):
            return
        wait = max(0.0, site.next_turn - clock.time())
        if wait > PATIENCE:
            raise Skipped(f"the site may be asked again in {duration(wait)}", retry_after=wait)
        site.next_turn = clock.time() + wait + max(delay, self._settings.site_seconds)
        if wait:
            await clock.sleep(wait)

    def back_off(self, response: Response) -> float | None:
        """Keep away from a site that has throttled us, and say for how long."""
        clock = self._http.clock
        usual = COOLDOWN if self._settings.upstream_pacing and response.status == 429 else None
        if wait := response.retry_after(clock.now()) or usual:
            self._site(response.url).held_until = clock.time() + wait
        return wait

    async def _robots(self, url: str) -> bytes:
        site = self._site(url)
        async with site.reading:
            if site.robots_expire <= self._http.clock.time():
                site.robots = await self._fetch_robots(f"{_origin(url)}/robots.txt")
                site.robots_expire = self._http.clock.time() + ROBOTS_LIFETIME
        return site.robots

    async def _fetch_robots(self, url: str) -> bytes:
        """As RFC 9309 has it: no file allows everything, and a failing server nothing."""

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

    def _site(self, url: str) -> _Site:
        origin = _origin(url)
        site = self._sites.setdefault(origin, _Site())
        self._sites.move_to_end(origin)
        if len(self._sites) > MAX_SITES:
            self._sites.popitem(last=False)
        return site


def consult(robots: bytes, url: str) -> tuple[bool, float]:
    """Whether the rules allow the address, and their crawl delay. Runs in a worker process."""
    from protego import Protego

    rules = Protego.parse(web_text(robots))
    return rules.can_fetch(url, AGENT), rules.crawl_delay(AGENT) or 0.0


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"
