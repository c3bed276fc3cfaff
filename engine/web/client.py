"""The one HTTP client. Under a time bound it refuses any request not marked as dated."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urljoin, urlsplit

from opentelemetry.trace import SpanKind
from pydantic import SecretStr

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import Failure, Outage, Rejected, Throttled, TimedOut, Unreachable
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.scope import current, refuse_if_bound
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import duration
from toolrooms.engine.upstream.jobs import JOB
from toolrooms.engine.upstream.queues import Queues
from toolrooms.engine.upstream.recording import Recorder, Unrecorded
from toolrooms.engine.upstream.retries import MAX_PAUSE, retry
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.guard import check_name, destination, web_url
from toolrooms.engine.web.response import Receiver, Response

if TYPE_CHECKING:
    from toolrooms.engine.web.transport import Transport

MAX_BYTES = 8 * 2**20
MAX_REDIRECTS = 5
REDIRECTS = (301, 302, 303, 307, 308)
_CONDITIONS = ("If-None-Match", "If-Modified-Since")
_FOR_REPLIES = ("tenacity", "w3lib.encoding", "defusedxml.ElementTree", "dateutil.parser")
"""Modules that reply parsing imports lazily. `_open` preloads them, off the event loop."""

T = TypeVar("T")


class _ServerError(Outage):
    def __init__(self, response: Response, retry_after: float | None) -> None:
        super().__init__(f"HTTP {response.status}", retry_after=retry_after)
        self.response = response


class Http:
    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        telemetry: Telemetry,
        recorder: Recorder | None = None,
    ) -> None:
        self.recorder = recorder or Recorder()
        self._settings, self._telemetry = settings, telemetry
        self.clock = clock
        self.queues = Queues(clock, settings.upstream_pacing)
        self._transport: Transport | None = None
        self._opening = asyncio.Lock()
        self.stand_in: Callable[[str, str, Mapping[str, Any] | None], Response] | None = None
        """A hook that answers in place of the network, given the method, URL and query."""

    @cached_property
    def user_agent(self) -> str:
        contact = f" ({self._settings.contact})" if self._settings.contact else ""
        return f"Toolrooms/{version('toolrooms')}{contact}"

    async def request(
        self,
        service: Service,
        url: str,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        form: Mapping[str, str] | None = None,
        dated: bool = False,
        throttling: bool = True,
        max_bytes: int = MAX_BYTES,
        follow_ups: int = 0,
        method: str | None = None,
        shown: str | None = None,
        guarded: bool = False,
    ) -> Response:
        """GET from a service, or POST if there is a body. Any status is returned, except 429.

        `dated=True` is the caller's word that it lets nothing later than the bound through.
        `throttling=False` returns a 429 too, for a service at which it has other meanings.
        `follow_ups` is how many more requests the answer will lead to: it waits until they fit.
        `shown` is the address for traces, if the path holds a secret. `guarded` refuses a
        private address.
        """
        if not service.timeless:
            admit(service.name, dated or current().date_strict)
        target = self._mirrored(service, url)
        seconds = service.timeout or self._settings.upstream_seconds
        # Open before queueing, or the time would count as the service's latency.
        if self._transport is None:
            await self._open()

        async def attempt() -> Response:
            async with self.queues.slot(service, follow_ups) as sent:
                if not service.timeless:
                    current().charge()
                response = await self._send(
                    method or ("GET" if json is None and form is None else "POST"),
                    target,
                    shown=shown or url,
                    seconds=seconds,
                    guarded=guarded,
                    max_bytes=max_bytes,
                    headers=headers,
                    params=params,
                    json=json,
                    data=form,
                    on_sent=sent,
                )
                if "memento-datetime" in response.headers:
                    return response  # The status is part of an archived page.
                if throttling and response.status in service.throttled_by:
                    raise self.throttled(service, response)
            if response.status >= 500:
                raise _ServerError(response, response.retry_after(self.clock.now()))
            return response

        def worth(failure: Failure) -> bool:
            soon = (failure.retry_after or 0) <= MAX_PAUSE
            return soon and isinstance(failure, Outage | Unreachable)

        # A service with its own timeout or retries is exempt from the job's deadline.
        job = JOB.get() if service.timeout or service.retries else None
        limit = max(2 * seconds, current().wait_left(self.clock))
        try:
            with job.paused() if job else nullcontext():
                return await retry(
                    self.clock,
                    attempt,
                    times=service.retries,
                    pause=service.pause,
                    worth=worth,
                    seconds=limit,
                )
        except _ServerError as error:
            if error.retry_after and throttling:
                self.hold(service, error.retry_after)
            return error.response

    async def json(self, service: Service, url: str, into: type[T], *at: str, **options: Any) -> T:
        response = await self.request(service, url, **options)
        response.check()
        return response.parse(into, *at)

    def hold(self, service: Service, seconds: float | None = None) -> float | None:
        """Put a service on hold for `seconds`, or else for its cooldown. Returns the time."""
        return self.queues.hold(service, seconds)

    def throttled(self, service: Service, response: Response) -> Throttled:
        """Put a service that has throttled us on hold, and return the failure to raise."""
        wait = self.hold(service, response.retry_after(self.clock.now()))
        again = f"; asked again in {duration(wait)}" if wait else ""
        return Throttled(f"throttled{again}{service.advice}", retry_after=wait)

    async def fetch(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        max_bytes: int = MAX_BYTES,
        seconds: float | None = None,
        before_hop: Callable[[str, str], Awaitable[None]] | None = None,
    ) -> Response:
        """GET a URL that a user chose, with the guard applied at every hop.

        `before_hop(url, came_from)` may wait or refuse; its time is not taken from `seconds`.
        """
        url = web_url(url)
        admit("a live page")
        now = asyncio.get_running_loop().time
        left, came_from = seconds or self._settings.upstream_seconds, ""
        for _ in range(MAX_REDIRECTS + 1):
            check_name(*destination(url), self._settings.fetch_allow)
            if before_hop:
                await before_hop(url, came_from)
            current().charge()
            began = now()
            response = await self._send(
                "GET",
                url,
                shown=url,
                seconds=left,
                guarded=True,
                max_bytes=max_bytes,
                headers=headers,
            )
            if response.status not in REDIRECTS or "location" not in response.headers:
                return response
            onward = _redirected(url, response)
            if urlsplit(onward)[:2] != urlsplit(url)[:2]:
                # Send only the conditional headers to another site: the rest may be credentials.
                headers = {
                    name: value for name, value in (headers or {}).items() if name in _CONDITIONS
                }
            url, came_from, left = onward, url, left - (now() - began)
        raise Rejected(f"it redirects more than {MAX_REDIRECTS} times")

    async def download(
        self,
        service: Service,
        url: str,
        receiver: Receiver | None = None,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        """Ask once for a file that the operator chose, and follow its redirects.

        With a `receiver` the body may have any size, and the timeout applies between chunks. The
        operator's address may be private, but another that it redirects to may not.
        """
        admit(service.name)
        chosen, sent = urlsplit(self._mirrored(service, url))[:2], dict(headers or {})
        for _ in range(MAX_REDIRECTS + 1):
            secure = url.startswith("https:")
            target = self._mirrored(service, url) if secure else url
            trusted = urlsplit(target)[:2] == chosen or (service.built_in and secure)
            async with self.queues.slot(service) as on_sent:
                response = await self._send(
                    method,
                    target,
                    shown=url,
                    seconds=service.timeout or self._settings.upstream_seconds,
                    guarded=not trusted,
                    max_bytes=MAX_BYTES,
                    headers=sent,
                    on_sent=on_sent,
                    receiver=receiver,
                )
            if response.status not in REDIRECTS or "location" not in response.headers:
                return response
            onward = _redirected(url, response)
            if urlsplit(onward)[:2] != urlsplit(url)[:2]:
                sent.pop("Authorization", None)
            url = onward
        raise Rejected(f"it redirects more than {MAX_REDIRECTS} times")

    def _mirrored(self, service: Service, url: str) -> str:
        base = self._settings.upstream_base
        return f"{base}/{url.partition('://')[2]}" if base and service.built_in else url

    async def _send(
        self,
        method: str,
        url: str,
        *,
        shown: str,
        seconds: float,
        headers: Mapping[str, str] | None,
        receiver: Receiver | None = None,
        **options: Any,
    ) -> Response:
        """Every request passes through here. `shown` is its address without the mirror."""
        if self.recorder.offline:
            raise Unrecorded()
        if self.stand_in:
            return self.stand_in(method, shown, options.get("params"))
        transport = self._transport or await self._open()
        own = {name.lower() for name in headers or ()}
        usual = {"User-Agent": self.user_agent, "Accept": "*/*", "Accept-Encoding": "gzip"}
        ours = {name: value for name, value in usual.items() if name.lower() not in own}
        attributes = {"http.request.method": method, **self._address(shown)}
        name = f"{method} {attributes['server.address']}"
        with self._telemetry.span(name, attributes, SpanKind.CLIENT) as span:
            try:
                async with asyncio.timeout(seconds) as deadline:
                    if receiver:
                        options["receiver"] = _postponing(deadline, seconds, receiver)
                    response = await transport.send(
                        method, url, headers=ours | dict(headers or {}), **options
                    )
            except TimeoutError:
                raise TimedOut(f"no answer within {duration(seconds)}") from None
            span.set_attribute("http.response.status_code", response.status)
            if response.status >= 400:
                self._telemetry.fail(str(response.status))
            return response

    def _address(self, url: str) -> dict[str, Any]:
        """A URL as span attributes, without its user, password and query: keys travel in those."""
        parts = urlsplit(url)
        # A path often holds an argument.
        shown = parts.path if self._settings.log_arguments else "/REDACTED"
        path = self._settings.redact(shown)[:200]
        full = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        return {
            "server.address": parts.hostname or "",
            "server.port": destination(url)[1],
            "url.path": path,
            "url.full": f"{full}?REDACTED" if parts.query else full,
        }

    async def _open(self) -> "Transport":
        def load() -> "Transport":  # Importing httpx and reading certificates would stall the loop.
            from toolrooms.engine.web.transport import Transport

            for module in _FOR_REPLIES:
                import_module(module)
            return Transport(self._settings.fetch_allow, self._settings.redact)

        async with self._opening:
            self._transport = self._transport or await asyncio.to_thread(load)
        return self._transport

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()


def _redirected(url: str, response: Response) -> str:
    try:
        return web_url(urljoin(url, response.headers["location"]))
    except ValueError:
        raise Rejected("it redirects to an invalid address") from None


def _postponing(deadline: asyncio.Timeout, seconds: float, receiver: Receiver) -> Receiver:
    """Wrap a receiver so that each chunk resets the deadline."""

    def begin(response: Response) -> Callable[[bytes], None]:
        take = receiver(response)

        def take_and_postpone(chunk: bytes) -> None:
            take(chunk)
            if not deadline.expired():
                deadline.reschedule(asyncio.get_running_loop().time() + seconds)

        return take_and_postpone

    return begin


def bearer(key: SecretStr | str | None) -> dict[str, str]:
    """The header that carries a key, if there is one."""
    text = key.get_secret_value() if isinstance(key, SecretStr) else key
    return {"Authorization": f"Bearer {text}"} if text else {}


def admit(what: str, dated: bool = False) -> None:
    """Refuse a live read under a bound, and count the query against the entity's rate limit."""
    if not dated:
        refuse_if_bound(what)
    current().reserve()
