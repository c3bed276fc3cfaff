"""One HTTP exchange over httpx: no redirects, no cookies, and a cap on the bytes kept."""

import asyncio
import ssl
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

import httpcore
import httpx

from engine.failures import Rejected, Unreachable, Unreadable
from engine.web.guard import connect_vetted
from engine.web.response import Response, inflate

ERROR_BODY_BYTES = 256 * 1024


class _GuardedNetwork(httpcore.AnyIOBackend):
    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        connect = partial(
            super().connect_tcp, local_address=local_address, socket_options=socket_options
        )
        failed = (httpcore.ConnectError, httpcore.ConnectTimeout)
        return await connect_vetted(host, port, self._allowed, connect, timeout, failed)


class _Pool(httpx.AsyncHTTPTransport):
    def __init__(self, tls: ssl.SSLContext, network: httpcore.AsyncNetworkBackend | None) -> None:
        self._pool = httpcore.AsyncConnectionPool(
            tls,
            max_connections=200,
            max_keepalive_connections=20,
            keepalive_expiry=5,
            network_backend=network,
        )


class Transport:
    def __init__(self, allowed: Collection[str], redact: Callable[[str], str]) -> None:
        tls = httpx.create_ssl_context()
        self._trusted = _Pool(tls, None)
        self._guarded = _Pool(tls, _GuardedNetwork(allowed))
        self._redact = redact

    async def send(
        self, method: str, url: str, *, guarded: bool, max_bytes: int, **content: Any
    ) -> Response:
        try:
            request = httpx.Request(method, url, **content)
            pool = self._guarded if guarded else self._trusted
            reply = await pool.handle_async_request(request)
            try:
                limit = max_bytes if reply.status_code < 300 else min(max_bytes, ERROR_BODY_BYTES)
                body, capped = await _read(reply, limit)
            finally:
                await reply.aclose()
        except (httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError):
            raise Rejected("that address or header cannot be sent") from None
        except (httpx.HTTPError, OSError) as error:
            cause = self._redact(str(error))[:120] or type(error).__name__
            raise Unreachable(f"the connection failed ({cause})") from None
        return Response(url, reply.status_code, reply.headers, body, capped, self._redact)

    async def close(self) -> None:
        await self._trusted.aclose()
        await self._guarded.aclose()


async def _read(reply: httpx.Response, limit: int) -> tuple[bytes, bool]:
    raw = bytearray()
    async for chunk in reply.aiter_raw():  # aiter_bytes() would inflate without limit.
        raw += chunk
        if len(raw) > limit:
            break
    body, capped = bytes(raw[:limit]), len(raw) > limit
    codings = {c.strip() for c in reply.headers.get("content-encoding", "").lower().split(",")}
    if body and codings & {"gzip", "x-gzip", "deflate"}:
        body, more = await asyncio.to_thread(inflate, body, limit)
        return body, capped or more
    if body and (unknown := codings & {"br", "zstd", "compress"}):
        raise Unreadable(f"its body is compressed with {unknown.pop()}, which was not asked for")
    return body, capped
