"""The HTTP client lent to the MCP SDK, which speaks httpx2: guarded, capped, with no proxy."""

import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import httpcore
import httpx2

from toolrooms.engine.failures import Failure, Rejected, TooLarge, Unreadable
from toolrooms.engine.web.connections import BROKEN, connection_pool, core_url
from toolrooms.engine.web.response import failure_for

RequestError = httpx2.RequestError
Rewrite = Callable[[bytes, bool], Awaitable[bytes]]
"""Transforms one message. Its second argument says whether that is a server-sent event."""

_EVENT_END = re.compile(rb"\n\r?\n|\r\r")
_ADVICE = {
    401: "try connect login, or connect auth",
    404: "there is no MCP server at that path",
    405: "there is no MCP server at that path",
    **dict.fromkeys(range(300, 400), "it redirects to another site"),  # The SDK follows the rest.
}


@cache
def tls_context() -> ssl.SSLContext:
    """Slow the first time, so call it in a thread."""
    return httpx2.create_ssl_context()


class McpTransport(httpx2.AsyncBaseTransport):
    def __init__(
        self, allowed: Collection[str] | None, max_bytes: int, rewrite: Rewrite | None = None
    ) -> None:
        """`max_bytes` is for one message: a body, or one event of a stream."""
        self._pool = connection_pool(tls_context(), allowed, max_connections=50, keepalive_expiry=2)
        self.max_bytes, self.rewrite = max_bytes, rewrite
        self.status = 0
        self.fault: Failure | None = None
        """The failure of the first request or the latest POST. The SDK's errors hide the cause."""
        self.on_stream_end: Callable[[], None] | None = None

    def client(self, headers: Mapping[str, str], auth: Any = None) -> httpx2.AsyncClient:
        """It has no timeouts of its own: the caller sets one deadline."""
        sent = httpx2.Headers(headers)
        sent["Accept-Encoding"] = "identity"  # A compressed body would slip past the cap.
        return httpx2.AsyncClient(
            transport=self, headers=sent, auth=auth, timeout=None, trust_env=False
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        sent = httpcore.Request(
            request.method,
            core_url(request.url),
            headers=request.headers.raw,
            content=request.stream,
            extensions=request.extensions,
        )
        with _as_request_errors():
            reply = await self._pool.handle_async_request(sent)
        headers = httpx2.Headers(reply.headers)
        if request.method == "POST" or not self.status:
            self.status, self.fault = reply.status, _fault(reply.status)
        if headers.get("content-encoding", "identity").lower() != "identity":
            await reply.aclose()
            raise Unreadable("its answer is compressed, which was not asked for")
        events = headers.get("content-type", "").lower().startswith("text/event-stream")
        body = _Messages(reply, self, events)
        return httpx2.Response(reply.status, headers=headers, stream=body)

    async def aclose(self) -> None:
        await self._pool.aclose()


@contextmanager
def _as_request_errors() -> Iterator[None]:
    """Convert network errors to httpx2's, which are the ones that the SDK handles."""
    try:
        yield
    except (*BROKEN, httpcore.UnsupportedProtocol) as error:
        raise httpx2.NetworkError(str(error) or type(error).__name__) from error


def _fault(status: int) -> Failure | None:
    if status < 300:
        return None
    failure = failure_for(status, keyed=True)
    if advice := _ADVICE.get(status):
        return type(failure)(f"{failure.message}; {advice}")
    # For other rejections, the server's own JSON-RPC error is more informative.
    return None if isinstance(failure, Rejected) else failure


class _Messages(httpx2.AsyncByteStream):
    """A body as whole messages, each capped and perhaps rewritten."""

    def __init__(self, reply: httpcore.Response, transport: McpTransport, events: bool) -> None:
        self._reply, self._transport, self._events = reply, transport, events

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held = bytearray()
        with _as_request_errors():
            async for chunk in self._reply.aiter_stream():
                searched = max(len(held) - 3, 0)
                held += chunk
                while self._events and (end := _EVENT_END.search(held, searched)):
                    event, searched = bytes(held[: end.end()]), 0
                    del held[: len(event)]
                    yield await self._message(event)
                self._check(len(held))
        if held:
            yield bytes(held) if self._events else await self._message(bytes(held))

    async def _message(self, message: bytes) -> bytes:
        self._check(len(message))
        rewrite = self._transport.rewrite
        return await rewrite(message, self._events) if rewrite else message

    def _check(self, size: int) -> None:
        if size > (limit := self._transport.max_bytes):
            self._transport.fault = TooLarge(f"its answer is over {limit // 2**20} MiB")
            raise self._transport.fault

    async def aclose(self) -> None:
        if self._events and self._transport.on_stream_end:
            self._transport.on_stream_end()
        await self._reply.aclose()
