"""One HTTP exchange: no redirects, no cookies, and a cap on the bytes kept."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any
from urllib.request import getproxies, proxy_bypass

import anyio
import httpcore
import httpx

from engine.failures import Rejected, Unreachable, UnreadableContent
from engine.web.compression import CODINGS, decompress
from engine.web.guard import connect_vetted, is_loopback
from engine.web.response import Response

ERROR_BODY_BYTES = 256 * 1024
_UNSENDABLE = (
    httpx.InvalidURL,
    httpcore.LocalProtocolError,
    httpcore.UnsupportedProtocol,
    UnicodeError,
)
_BROKEN = (httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException, OSError)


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


class Transport:
    """Slow to make, so make it in a thread."""

    def __init__(self, allowed: Collection[str], redact: Callable[[str], str]) -> None:
        anyio.run(anyio.sleep, 0)  # Its backend would otherwise be imported on the loop.
        self._pool = partial(
            httpcore.AsyncConnectionPool,
            httpx.create_ssl_context(),
            max_connections=200,
            max_keepalive_connections=20,
            keepalive_expiry=5,
            http2=True,
        )
        self._guarded = self._pool(network_backend=_GuardedNetwork(allowed))
        self._trusted = {"": self._pool()}
        """By proxy."""
        self._proxies, self._redact = getproxies(), redact

    async def send(
        self, method: str, url: str, *, guarded: bool, max_bytes: int, **content: Any
    ) -> Response:
        proxy = ""
        try:
            request = httpx.Request(method, url, **content)
            # A proxy would look the name up itself, out of the guard's sight.
            proxy = "" if guarded else self._proxy_for(request.url)
            pool = self._guarded if guarded else self._through(proxy)
            async with pool.stream(
                method, _plain(request.url), headers=request.headers.raw, content=request.content
            ) as reply:
                limit = max_bytes if reply.status < 300 else min(max_bytes, ERROR_BODY_BYTES)
                raw = bytearray()
                async for chunk in reply.aiter_stream():
                    raw += chunk
                    if len(raw) > limit:
                        break
        except _UNSENDABLE:
            raise Rejected("that address or header cannot be sent") from None
        except (*_BROKEN, httpcore.ProxyError) as error:
            cause = self._redact(str(error))[:120] or type(error).__name__
            way = " through the proxy" if proxy else ""
            raise Unreachable(f"the connection{way} failed ({cause})") from None
        headers = httpx.Headers(reply.headers)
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
            through = httpcore.Proxy(_plain(proxy.url), auth=proxy.raw_auth)
            self._trusted[address] = self._pool(proxy=through)
        return self._trusted[address]

    async def close(self) -> None:
        for pool in (self._guarded, *self._trusted.values()):
            await pool.aclose()


def _plain(url: httpx.URL) -> httpcore.URL:
    return httpcore.URL(scheme=url.scheme, host=url.raw_host, port=url.port, target=url.raw_path)


async def _decoded(body: bytes, headers: httpx.Headers, limit: int) -> tuple[bytes, bool]:
    """httpx would decompress without a limit."""
    codings = [coding.lower() for coding in headers.get_list("content-encoding", split_commas=True)]
    if body and "compress" in codings:
        raise UnreadableContent("its body is compressed with compress, which was not asked for")
    if body and (known := [coding for coding in codings if coding in CODINGS]):
        return await asyncio.to_thread(decompress, body, known[-1], limit)
    return body, False
