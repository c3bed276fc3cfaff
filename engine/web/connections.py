"""The connections under both HTTP transports: ours, and the one lent to the MCP SDK."""

import ssl
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import httpcore

from toolrooms.engine.web.guard import vetted_addresses

NEXT_ADDRESS_SECONDS = 5
BROKEN = (httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException, OSError)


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
        """Connect to the addresses that were checked, so that DNS rebinding cannot change them."""
        *others, last = await vetted_addresses(host, port, self._allowed)
        local = (local_address, socket_options)
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await super().connect_tcp(address, port, NEXT_ADDRESS_SECONDS, *local)
        return await super().connect_tcp(last, port, timeout, *local)


def connection_pool(
    tls: ssl.SSLContext, allowed: Collection[str] | None = None, **options: Any
) -> httpcore.AsyncConnectionPool:
    """`allowed` lists the private addresses that pass the guard; None means no guard."""
    network = None if allowed is None else _GuardedNetwork(allowed)
    return httpcore.AsyncConnectionPool(tls, network_backend=network, **options)


def core_url(url: Any) -> httpcore.URL:
    """Convert an httpx or httpx2 URL."""
    return httpcore.URL(scheme=url.scheme, host=url.raw_host, port=url.port, target=url.raw_path)
