"""What every door has in common: how it starts and stops, and how many may connect."""

import asyncio
import socket
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context
from math import inf
from typing import Protocol

from engine.failures import RateLimited
from engine.observability.logs import log
from engine.settings import Settings


class Door(Protocol):
    """`Server.listen` opens each in order, and closes them in reverse."""

    async def open(self) -> None:
        """Begin to let people in, or raise SetupError."""

    async def close(self) -> None:
        """End its sessions. By now the dispatcher has given every command its reply."""


class OnFirstCall:
    """A door that is made when the first connection arrives, since its libraries are slow to load.

    The caller waits in the socket's backlog, and `make` runs in a thread.
    """

    def __init__(self, listener: socket.socket, make: Callable[[], Door]) -> None:
        self._listener, self._make = listener, make
        self._opening: asyncio.Task[None] | None = None
        self.door: Door | None = None

    async def open(self) -> None:
        asyncio.get_running_loop().add_reader(self._listener, self._called)

    async def close(self) -> None:
        if self._opening:
            await self._opening
        else:
            asyncio.get_running_loop().remove_reader(self._listener)
        if self.door:
            await self.door.close()

    def _called(self) -> None:
        asyncio.get_running_loop().remove_reader(self._listener)
        self._opening = asyncio.create_task(self._open(), context=Context())

    async def _open(self) -> None:
        try:
            door = await asyncio.to_thread(self._make)
            await door.open()
            self.door = door
        except Exception:
            log.exception("a door failed to open", port=self._listener.getsockname()[1])
            self._listener.close()  # Callers are refused, and not left waiting.


class ConnectionLimit:
    """The open connections of one port: from each address, and in all."""

    def __init__(self, settings: Settings, total: float = inf) -> None:
        self._each = settings.connections_per_address if settings.rate_limits else inf
        self._total, self._open = total, 0
        self._from: Counter[str] = Counter()

    @contextmanager
    def place(self, address: str, *, proxy: bool = False) -> Iterator[None]:
        """Count a connection while it lasts, or raise RateLimited. A proxy carries everyone's."""
        cause = None
        if self._open >= self._total:
            cause = f"to this server: the limit is {self._total}"
        elif self._from[address] >= self._each and not proxy:
            cause = f"from your address: the limit is {self._each}"
        if cause:
            log.warning("too many connections", address=address)
            raise RateLimited(f"Too many connections {cause}.", retry_after=1)
        self._open += 1
        self._from[address] += 1
        try:
            yield
        finally:
            self._open -= 1
            self._from[address] -= 1
            if not self._from[address]:
                del self._from[address]
