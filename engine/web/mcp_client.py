"""The HTTP client lent to the MCP SDK, which speaks httpx2: guarded, capped, with no proxy."""

import ssl
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from functools import cache, partial
from typing import Any

import httpcore2
import httpx2

from engine.failures import (
    BadKey,
    Failure,
    Outage,
    OutOfCredit,
    Rejected,
    Throttled,
    TooLarge,
    Unreadable,
)
from engine.web.guard import connect_vetted

_REFUSALS: dict[int, tuple[type[Failure], str]] = {
    401: (BadKey, "it wants a key, or refused ours"),
    402: (OutOfCredit, "it wants payment"),
    403: (BadKey, "it wants a key, or refused ours"),
    404: (Rejected, "there is no MCP server at that path"),
    405: (Rejected, "that is no Streamable HTTP endpoint"),
    429: (Throttled, "it is throttling us"),
}


@cache
def tls_context() -> ssl.SSLContext:
    """Slow the first time, so call it in a thread."""
    return httpx2.create_ssl_context()


class _GuardedNetwork(httpcore2.AnyIOBackend):
    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        connect = partial(
            super().connect_tcp, local_address=local_address, socket_options=socket_options
        )
        failed = (httpcore2.ConnectError, httpcore2.ConnectTimeout)
        return await connect_vetted(host, port, self._allowed, connect, timeout, failed)


class McpTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, allowed: Collection[str] | None, max_bytes: int) -> None:
        """`allowed` lists the private addresses that pass the guard; None means no guard."""
        network = None if allowed is None else _GuardedNetwork(allowed)
        self._pool = httpcore2.AsyncConnectionPool(
            tls_context(), max_connections=50, keepalive_expiry=2, network_backend=network
        )
        self.max_bytes = max_bytes
        self.status = 0
        self.fault: Failure | None = None
        """What was wrong with the latest POST. The SDK reports every status alike."""

    def client(self, headers: Mapping[str, str]) -> httpx2.AsyncClient:
        """It has no timeouts of its own: the caller sets one deadline."""
        sent = httpx2.Headers(headers)
        sent["Accept-Encoding"] = "identity"  # A compressed body would slip past the cap.
        return httpx2.AsyncClient(transport=self, headers=sent, timeout=None, trust_env=False)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await super().handle_async_request(request)
        if request.method == "POST":
            self.status, self.fault = response.status_code, _fault(response.status_code)
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            await response.aclose()
            raise Unreadable("its answer is compressed, which was not asked for")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Capped(response.stream, self)
        return response


def _fault(status: int) -> Failure | None:
    if status >= 500:
        return Outage(f"it is failing (HTTP {status})")
    if status in _REFUSALS:
        kind, cause = _REFUSALS[status]
        return kind(f"{cause} (HTTP {status})")
    # The SDK follows a redirect within the origin, and its own message would quote the address.
    return Rejected(f"it redirects to another site (HTTP {status})") if status // 100 == 3 else None


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, transport: McpTransport) -> None:
        self._stream, self._transport = stream, transport

    async def __aiter__(self) -> AsyncIterator[bytes]:
        limit, size = self._transport.max_bytes, 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > limit:
                self._transport.fault = TooLarge(f"its answer is over {limit // 2**20} MiB")
                raise self._transport.fault
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
