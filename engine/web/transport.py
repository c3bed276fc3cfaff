"""One HTTP exchange: no redirects, no cookies, and a cap on the bytes kept."""

import asyncio
from collections.abc import Callable, Collection
from functools import partial
from typing import Any
from urllib.request import getproxies, proxy_bypass

import anyio
import httpcore
import httpx

from toolrooms.engine.failures import Rejected, Unreachable, UnreadableContent
from toolrooms.engine.web.compression import CODINGS, decompress
from toolrooms.engine.web.connections import BROKEN, connection_pool, core_url
from toolrooms.engine.web.guard import is_loopback
from toolrooms.engine.web.response import Receiver, Response

ERROR_BODY_BYTES = 256 * 1024
_UNSENDABLE = (
    httpx.InvalidURL,
    httpcore.LocalProtocolError,
    httpcore.UnsupportedProtocol,
    UnicodeError,
)


class Transport:
    """The connection pools. Creating one is slow, so do that in a thread."""

    def __init__(self, allowed: Collection[str], redact: Callable[[str], str]) -> None:
        anyio.run(anyio.sleep, 0)  # Its backend would otherwise be imported on the loop.
        self._pool = partial(
            connection_pool,
            httpx.create_ssl_context(),
            max_connections=200,
            max_keepalive_connections=20,
            keepalive_expiry=5,
            http2=True,
        )
        self._guarded = self._pool(allowed)
        self._trusted = {"": self._pool()}
        """The unguarded pools, keyed by proxy address; "" is a direct connection."""
        self._proxies, self._redact = getproxies(), redact

    async def send(
        self,
        method: str,
        url: str,
        *,
        guarded: bool,
        max_bytes: int,
        on_sent: Callable[[], None] | None = None,
        receiver: Receiver | None = None,
        **content: Any,
    ) -> Response:
        async def trace(event: str, details: object) -> None:
            if on_sent and event.endswith("send_request_headers.complete"):
                on_sent()

        proxy = ""
        try:
            request = httpx.Request(method, url, **content)
            # A proxy would look the name up itself, out of the guard's sight.
            proxy = "" if guarded else self._proxy_for(request.url)
            pool = self._guarded if guarded else self._through(proxy)
            async with pool.stream(
                method,
                core_url(request.url),
                headers=request.headers.raw,
                content=request.content,
                extensions={"trace": trace},
            ) as reply:
                headers = httpx.Headers(reply.headers)
                if receiver and reply.status < 300:
                    head = Response(url, reply.status, headers, b"", False, self._redact)
                    take = receiver(head)
                    async for chunk in reply.aiter_stream():
                        take(chunk)
                    return head
                limit = max_bytes if reply.status < 300 else min(max_bytes, ERROR_BODY_BYTES)
                raw = bytearray()
                async for chunk in reply.aiter_stream():
                    raw += chunk
                    if len(raw) > limit:
                        break
        except _UNSENDABLE:
            raise Rejected("that address or header cannot be sent") from None
        except (*BROKEN, httpcore.ProxyError) as error:
            cause = self._redact(str(error))[:120] or type(error).__name__
            way = " through the proxy" if proxy else ""
            raise Unreachable(f"the connection{way} failed ({cause})") from None
        body, more = await _decoded(bytes(raw[:limit]), headers, limit)
        return Response(url, reply.status, headers, body, more or len(raw) > limit, self._redact)

    def _proxy_for(self, url: httpx.URL) -> str:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all", "")
        direct = not proxy or is_loopback(url.host) or proxy_bypass(url.netloc.decode())
        return "" if direct else proxy

    def _through(self, address: str) -> httpcore.AsyncConnectionPool:
        if address not in self._trusted:
            try:
                proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
                if proxy.url.scheme not in ("http", "https"):
                    raise ValueError
            except (ValueError, httpx.InvalidURL):
                raise Unreachable("HTTPS_PROXY must be an http:// or https:// address") from None
            through = httpcore.Proxy(core_url(proxy.url), auth=proxy.raw_auth)
            self._trusted[address] = self._pool(proxy=through)
        return self._trusted[address]

    async def close(self) -> None:
        for pool in (self._guarded, *self._trusted.values()):
            await pool.aclose()


async def _decoded(body: bytes, headers: httpx.Headers, limit: int) -> tuple[bytes, bool]:
    """Decompress the body ourselves, since httpx would do so without a size limit."""
    codings = [coding.lower() for coding in headers.get_list("content-encoding", split_commas=True)]
    if body and "compress" in codings:
        raise UnreadableContent("its body is compressed with compress, which was not asked for")
    if body and (known := [coding for coding in codings if coding in CODINGS]):
        return await asyncio.to_thread(decompress, body, known[-1], limit)
    return body, False
