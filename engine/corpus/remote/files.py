"""A file on a server, and the client that asks about it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self, TypeVar

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import Failure, Outage, Throttled, Unreachable
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.retries import retry
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response

RETRIES = 6
PAUSE_SECONDS = 1.0
"""Before the first retry, and doubled for each further one. Common Crawl asks for no less."""
PATIENCE_SECONDS = 600.0
UNENCODED = {"Accept-Encoding": "identity"}
_FOR_WORKERS = {"upstream_base", "upstream_pacing", "upstream_seconds", "fetch_allow", "contact"}

T = TypeVar("T")


@dataclass(frozen=True)
class RemoteFile:
    """A file to fetch. Its `repr` is hashed, so it holds all that decides content, and no key."""

    url: str
    name: str
    """As it is shown: without a query, which may hold a signature."""
    service: Service = field(repr=False)
    size: int | None = None
    version: str = ""
    """A mark that changes when the content does. Without one, a download cannot resume."""
    sha256: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    likely_size: int = field(default=0, repr=False)
    """An estimate, where the size was not asked for."""
    matched: bool = False
    """Found by a pattern or in a folder, so it may be a manifest rather than documents."""
    period: tuple[datetime, datetime] | None = None
    """Only documents from the first instant and before the second are wanted."""

    @property
    def weight(self) -> int:
        return self.size or self.likely_size


@dataclass(frozen=True)
class FileClient:
    http: Http

    @classmethod
    @asynccontextmanager
    async def open(cls, http_settings: Mapping[str, Any]) -> AsyncIterator[Self]:
        with closing(Telemetry()) as telemetry:
            http = Http(Settings(**http_settings), Clock(), telemetry)
            try:
                yield cls(http)
            finally:
                await http.close()

    async def ask(
        self, service: Service, url: str, method: str = "GET", headers: Mapping[str, str] = {}
    ) -> Response:
        """Fetch a listing or a file's headers, retrying faults that may be temporary."""

        async def attempt() -> Response:
            sent = {**UNENCODED, **headers}
            response = await self.http.download(service, url, method=method, headers=sent)
            failure = self.failure(response)
            if failure and may_pass(failure) and response.status != 501:
                raise failure
            return response

        return await self.retrying(attempt)

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        return await retry(
            self.http.clock,
            attempt,
            times=RETRIES,
            pause=PAUSE_SECONDS,
            worth=may_pass,
            seconds=PATIENCE_SECONDS,
        )

    def failure(self, response: Response) -> Failure | None:
        if failure := response.failure():
            failure.retry_after = response.retry_after(self.http.clock.now())
        return failure


def may_pass(failure: Failure) -> bool:
    return isinstance(failure, Outage | Unreachable | Throttled)


def http_settings(settings: Settings) -> dict[str, Any]:
    """What a worker needs to fetch files. The other settings hold keys, so they stay here."""
    return settings.model_dump(include=_FOR_WORKERS)


def length_of(response: Response) -> int | None:
    length = response.headers.get("content-length", "")
    return int(length) if length.isdecimal() else None


def version_of(response: Response) -> str:
    """A value for `If-Range`: a strong ETag, or else Last-Modified."""
    etag = response.headers.get("etag", "")
    return etag if etag.startswith('"') else response.headers.get("last-modified", "")
