"""An update: read what a corpus follows, capture the new and changed pages, and index them."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from toolrooms.engine.corpus.following.follow_file import Followed, FollowFile, KnownAddress
from toolrooms.engine.corpus.following.visits import SiteVisits
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.failures import Failure, Forbidden, SetupError, Unreadable, UnreadableContent
from toolrooms.engine.reading.robots import Disallowed
from toolrooms.engine.scope import within
from toolrooms.engine.storage.disk import try_lock
from toolrooms.engine.workers import Workers

MAX_PAGES = 500
MAX_LISTINGS = 50
"""The most pages and listings read for one source in one update. The rest wait."""
MAX_DEPTH = 3
"""How deeply sitemaps may list other sitemaps."""
SITES_AT_ONCE = 8
MAX_TRIES = 10
"""Tries of a failing page. The second is at the next update; then the pauses double."""
RETRY_SECONDS = 600.0
RECHECK_SECONDS = 86400.0
MAX_OUTAGES = 5
"""After this many outages in a row, a source's other pages wait for the next update."""
INDEXING_SECONDS = 6 * 3600.0
_OUTAGES = ("outage", "unreachable", "timeout")


@dataclass
class Updated:
    """What one update did."""

    captured: int = 0
    """Pages that were new or had changed."""
    unchanged: int = 0
    waiting: int = 0
    """Addresses that are left for the next update."""
    unread: dict[str, str] = field(default_factory=dict)
    """Each listed address that could not be read, and why."""
    failed: dict[str, str] = field(default_factory=dict)
    """Each followed address that could not be read, and why."""
    embedded: int = 0
    """How many vectors were made."""


class CorpusUpdate:
    def __init__(self, file: FollowFile, visits: SiteVisits, report: Reporter) -> None:
        self._file, self._visits, self._report = file, visits, report
        self._clock, self._done = visits.http.clock, Updated()
        self._read_pages: set[str] = set()
        self._sites, self._saving = asyncio.Semaphore(SITES_AT_ONCE), asyncio.Lock()
        self._visited = 0

    async def run(self, sources: Sequence[Followed]) -> Updated:
        """Update the sources. Captures are saved at once, so an interrupted run loses none."""
        by_site: dict[str, list[Followed]] = {}
        for source in sources:
            by_site.setdefault(urlsplit(source.url).netloc, []).append(source)
        # As an entity of its own, the update gets one fair share of the site and parser queues.
        with _only_update(self._file), within(entity=f"corpus {self._file.name}"):
            await asyncio.to_thread(self._file.forget_if_deleted)
            try:
                async with asyncio.TaskGroup() as tasks:
                    for of_site in by_site.values():
                        tasks.create_task(self._site(of_site))
            except* SetupError as errors:
                raise errors.exceptions[0] from None
            if await asyncio.to_thread(self._file.has_captures):
                await self._index()
        return self._done

    async def _site(self, sources: list[Followed]) -> None:
        async with self._sites:
            for source in sources:
                await asyncio.to_thread(self._file.save_source, await self._source(source))

    async def _source(self, source: Followed) -> Followed:
        now = self._clock.now()
        source = source._replace(checked=now)
        own = await asyncio.to_thread(self._file.own_address, source.url, now.timestamp())
        if own is None:
            self._done.failed[source.url] = "its site has asked us to stay away for now"
            return source
        try:
            kind = await self._visit(own)
        except Failure as failure:
            error = self._done.failed[source.url] = _cause(failure)
            return source._replace(failures=source.failures + 1, error=error)
        source = source._replace(kind=kind or source.kind, answered=now, failures=0)
        tried: set[str] = set()
        for _ in range(MAX_DEPTH):
            due = await self._due(source, now.timestamp(), listings=True)
            due = [one for one in due if one.url not in tried][: MAX_LISTINGS - len(tried)]
            tried.update(one.url for one in due)
            source = await self._listed(source, due)
        source = await self._listed(source, await self._due(source, self._clock.time()))
        self._done.waiting += await asyncio.to_thread(self._file.waiting, source.url)
        return source if source.unread else source._replace(error="")

    async def _due(
        self, source: Followed, now: float, listings: bool = False
    ) -> list[KnownAddress]:
        limit = MAX_LISTINGS if listings else MAX_PAGES
        return await asyncio.to_thread(
            self._file.due, source.url, now, listings=listings, limit=limit
        )

    async def _listed(self, source: Followed, addresses: list[KnownAddress]) -> Followed:
        outages = 0
        for address in addresses:
            try:
                await self._visit(address)
            except Failure as failure:
                error = self._done.unread[address.url] = _cause(failure)
                source = source._replace(unread=source.unread + 1, error=error)
                outages = outages + 1 if failure.kind in _OUTAGES or failure.retry_after else 0
                if outages == MAX_OUTAGES:
                    break
            else:
                outages = 0
                source = source if address.is_listing else source._replace(unread=0)
        return source

    async def _visit(self, address: KnownAddress) -> str:
        """Visit an address and save the result. Returns its kind, or "" if nothing was fetched."""
        save, now = self._file.save_visit, self._clock.time()
        if address.depth and address.url in self._read_pages:  # Another source lists it too.
            await asyncio.to_thread(save, address, None)
            return ""
        self._visited += 1
        self._report.progress("Capturing", self._visited, None)
        try:
            found = await self._visits.visit(address)
        except Failure as failure:
            address = address._replace(tries=address.tries + (not failure.retry_after))
            await asyncio.to_thread(save, address, _next_try(address, failure, now))
            raise
        address, capture = found.address._replace(tries=0), found.capture
        listed = [one for one in found.listed if not one.is_listing or address.depth < MAX_DEPTH]
        async with self._saving:
            is_new = await asyncio.to_thread(self._file.is_new, capture) if capture else False
            if is_new:
                address = address._replace(changed=now)
                self._done.captured += 1
            elif not address.is_listing:
                address, capture = address._replace(changed=address.changed or now), None
                self._done.unchanged += 1
            await asyncio.to_thread(save, address, _next_visit(address, now), listed, capture)
        if not address.is_listing:
            self._read_pages.add(address.url)
        return found.kind

    async def _index(self) -> None:
        """Index the captures in another process, so that a server's commands are not held up."""
        try:
            with closing(Workers(1, INDEXING_SECONDS)) as process:
                await process.run(_index_captures, self._file)
        except Failure as failure:
            with suppress(SetupError):  # The disk may be full.
                await asyncio.to_thread(self._file.save_indexing_fault, failure.message)
            raise SetupError(
                f"{failure.message}\nThe captures are kept, and the next update adds them."
            ) from None


def _index_captures(file: FollowFile) -> None:
    from toolrooms.engine.corpus.inputs.pipeline import BuildRequest, ingest

    try:
        request = BuildRequest(
            [(capture._asdict() for capture in file.captures())],
            label="followed addresses",
            append=file.corpus.exists(),
            work_name="captures",
        )
        ingest(file.corpus, request, Reporter())
        file.indexed()
    except SetupError as error:
        raise Unreadable(str(error)) from None  # Only a Failure keeps its message on the way back.


def _next_visit(address: KnownAddress, now: float) -> float | None:
    """When to read an address again, or None to wait until its listing's stamp changes.

    A page with no stamp waits for as long as it has gone unchanged, and at least a day.
    """
    if not address.depth:
        return 0.0
    if address.stamp:
        return None
    if address.is_listing:
        return now
    return now + max(RECHECK_SECONDS, now - (address.changed or now))


def _next_try(address: KnownAddress, failure: Failure, now: float) -> float | None:
    if failure.retry_after:
        return now + failure.retry_after
    if not address.depth:
        return 0.0
    hopeless = isinstance(failure, Forbidden | Disallowed | UnreadableContent)
    if not address.is_listing and (hopeless or address.tries >= MAX_TRIES):
        return None
    return now + RETRY_SECONDS * (2.0 ** (min(address.tries, MAX_TRIES) - 1) - 1)


def _cause(failure: Failure) -> str:
    private = failure.message.endswith("is not a public address")
    return f"{failure.message}; TOOLROOMS_FETCH_ALLOW can allow it" if private else failure.message


@contextmanager
def _only_update(file: FollowFile) -> Iterator[None]:
    try:
        lock = file.path.with_name(f".{file.path.name}-lock").open("a")
    except OSError as error:
        raise SetupError(f"Cannot write in {file.path.parent}: {error.strerror}.") from None
    with lock:
        if not try_lock(lock):
            raise SetupError(f"Another update of {file.name} is running.")
        yield
