"""The opt-in prober: it tries SearXNG's engines one by one, and the reader on known pages.

It asks no other backend, and leaves the health records to real calls.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from datetime import datetime
from itertools import count
from typing import TYPE_CHECKING

from pydantic import BaseModel

from toolrooms.engine.failures import Failure
from toolrooms.engine.hosts import on_site
from toolrooms.engine.observability.logs import log
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.search.families import DEPTH
from toolrooms.engine.search.orchestrator import Orchestrator
from toolrooms.engine.search.pool import LEAST_PROBES
from toolrooms.engine.settings import Settings
from toolrooms.engine.web.client import Http

if TYPE_CHECKING:
    from toolrooms.engine.reading.reader import Reader

PROBES = (
    ("python asyncio documentation", "python.org"),
    ("mdn css grid layout", "mozilla.org"),
    ("sqlite write-ahead logging", "sqlite.org"),
    ("nasa james webb space telescope", "nasa.gov"),
    ("postgresql create index documentation", "postgresql.org"),
    ("world health organization malaria fact sheet", "who.int"),
    ("the rust programming language book", "rust-lang.org"),
    ("project gutenberg pride and prejudice", "gutenberg.org"),
    ("debian package management reference", "debian.org"),
    ("w3c web content accessibility guidelines", "w3.org"),
    ("nobel prize in physics laureates", "nobelprize.org"),
)
REFERENCE_PAGES = (
    ("https://example.com/", "domain"),
    ("https://www.gnu.org/licenses/gpl-3.0.html", "copyleft"),
    ("https://www.rfc-editor.org/rfc/rfc2119.txt", "key words"),
    # These two do not exist: the first says so with a status, the second only in its page.
    ("https://www.python.org/toolrooms-no-such-page", None),
    ("https://www.youtube.com/watch?v=00000000000", None),
)
PAGES_EVERY_SECONDS = 6 * 3600.0


class ReferencePage(BaseModel, frozen=True, defer_build=True):
    url: str
    exists: bool
    status: str
    passed: bool
    note: str
    at: datetime


class Prober:
    def __init__(
        self, settings: Settings, http: Http, search: Orchestrator, reader: "Reader"
    ) -> None:
        self._settings, self._http, self._search, self._reader = settings, http, search, reader
        self.references: list[ReferencePage] = []
        self.fault = ""
        """Why the last round of probes was cut short, if it was."""
        # From the clock, so that a restart need not begin with the same query.
        self._rounds = count(int(http.clock.time()))

    async def run(self) -> None:
        pause = self._settings.search_probe_seconds
        await asyncio.gather(
            _repeat(lambda: self.probe_engines(pause), pause),
            _repeat(self.read_references, PAGES_EVERY_SECONDS),
        )

    async def probe_engines(self, pause: float = 0.0) -> None:
        """One round: the same query to each engine in turn, so that their links can be compared."""
        from toolrooms.engine.search_providers.searxng import Searxng  # Not needed at start-up.

        search, http = self._search, self._http
        instance = Searxng(self._settings, search.pool.members)
        if instance.missing:
            return
        text, domain = PROBES[next(self._rounds) % len(PROBES)]
        try:
            engines = await instance.candidates(http)
            for number, engine in enumerate(engines):
                await asyncio.sleep(pause if number else 0)
                hits = (await instance.alone(engine, text, http))[:DEPTH]
                search.families.observe(f"probe {text}", {"searxng": hits})
                await search.pool.record(engine, any(on_site(hit.url, [domain]) for hit in hits))
            await search.pool.review(engines)
            self.fault = ""
        except Failure as failure:  # The instance's fault, so no engine is marked down for it.
            self.fault = failure.message

    async def read_references(self) -> None:
        self.references = [await self._read(url, words) for url, words in REFERENCE_PAGES]

    async def _read(self, url: str, words: str | None) -> ReferencePage:
        # The reader does not apply `upstream_base` to any URL, so apply it here.
        mirror = self._settings.upstream_base
        page = await self._reader.read(f"{mirror}/{url.partition('://')[2]}" if mirror else url)
        note = page.note
        if words is None:
            passed = page.status in ("refused", "stub", "empty")
            note = "a missing page was read as a real one" if page.status == "read" else note
        else:
            passed = page.status == "read" and words in " ".join(page.text.lower().split())
            note = "its text is not the known one" if page.status == "read" and not passed else note
        now, exists = self._http.clock.now(), words is not None
        return ReferencePage(
            url=url, exists=exists, status=page.status, passed=passed, note=note, at=now
        )

    def checks(self) -> Iterator[Check]:
        if not self._settings.search_probe:
            yield Check(name="prober", state="off", fix="Set TOOLROOMS_SEARCH_PROBE=on.")
            return
        every = f"every {self._settings.search_probe_seconds:g} s"
        yield Check(name="prober", state="ok", detail=every)
        if self._settings.searxng_url:
            if self.fault:
                fix = "Check SEARXNG_URL and the instance."
                yield Check(name="searxng pool", state="degraded", detail=self.fault, fix=fix)
            elif members := self._search.pool.members():
                yield Check(name="searxng pool", state="ok", detail=", ".join(members))
            else:
                detail = "too little data, so the instance's own list is used"
                fix = f"Wait for {LEAST_PROBES} rounds of probes."
                yield Check(name="searxng pool", state="degraded", detail=detail, fix=fix)
        if failed := [page for page in self.references if not page.passed]:
            detail = "; ".join(f"{page.url} ({page.note or page.status})" for page in failed)
            fix = "Open them with `web fetch`; if the sites are well, upgrade Toolrooms."
            yield Check(name="reference pages", state="degraded", detail=detail, fix=fix)
        elif self.references:
            yield Check(name="reference pages", state="ok", detail="all read as expected")


async def _repeat(job: Callable[[], Awaitable[None]], pause: float) -> None:
    while True:
        try:
            await job()
        except Exception:
            log.exception("probe failed")
        await asyncio.sleep(pause)
