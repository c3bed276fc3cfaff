"""A SOCKS5 proxy on loopback: the only way out for a browser, with the guard at each connection.

A browser's own hooks miss redirects, workers and WebSockets, and leave it to resolve a name again.
"""

import asyncio
import ipaddress
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

from toolrooms.engine.failures import Failure, Forbidden, Unreachable
from toolrooms.engine.tasks import end_all

MAX_CONNECTIONS = 300
MAX_BYTES = 48 * 2**20
CONNECT_SECONDS = 10.0
_GRANTED, _REFUSED = (b"\5" + code + b"\0\1" + bytes(6) for code in (b"\0", b"\2"))

Vet = Callable[[str, int], Awaitable[list[str]]]
"""From a host and port to the addresses to connect to. Raises a Failure for none."""


class BrowserProxy:
    """A proxy that connects only where `vet` allows. With no `vet`, it allows nothing."""

    def __init__(self, vet: Vet | None = None) -> None:
        self._vet = vet
        self._tasks: set[asyncio.Task[None]] = set()
        self._connections = self._bytes = 0
        self.failures: dict[tuple[str, int], Failure] = {}

    @property
    def capped(self) -> bool:
        return self._bytes > MAX_BYTES or self._connections > MAX_CONNECTIONS

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *error: object) -> None:
        self._server.close()
        await end_all(self._tasks)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections += 1
        if self._vet is None or self.capped:
            writer.close()
            return
        task = asyncio.create_task(self._serve(self._vet, reader, writer))
        self._tasks.add(task)
        task.add_done_callback(
            lambda _: writer.transport.abort() if task.cancelled() else writer.close()
        )

    async def _serve(
        self, vet: Vet, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        with suppress(OSError, EOFError, ValueError):
            host, port = await _destination(reader, writer)
            try:
                far_reader, far_writer = await _connect(await vet(host, port), port)
            except (Forbidden, Unreachable) as failure:
                self.failures[host, port] = failure
                writer.write(_REFUSED)
                return
            try:
                writer.write(_GRANTED)
                await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))
            finally:
                far_writer.transport.abort()

    async def _copy(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while self._bytes <= MAX_BYTES and (data := await source.read(65536)):
                self._bytes += len(data)
                sink.write(data)
                await sink.drain()
        sink.close()


async def _destination(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> tuple[str, int]:
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(b"\5\0")
    version, command, _, form = await reader.readexactly(4)
    if (version, command) != (5, 1):
        raise ValueError("not a SOCKS5 CONNECT")
    if form == 3:
        host = (await reader.readexactly((await reader.readexactly(1))[0])).decode().strip("[]")
    else:
        host = str(ipaddress.ip_address(await reader.readexactly(4 if form == 1 else 16)))
    return host, struct.unpack(">H", await reader.readexactly(2))[0]


async def _connect(
    addresses: list[str], port: int
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for address in addresses:
        with suppress(OSError):
            async with asyncio.timeout(CONNECT_SECONDS):
                return await asyncio.open_connection(address, port)
    raise Unreachable("the connection failed")
