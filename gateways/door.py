"""What every door has in common: how it starts and stops, and how many may connect."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import Protocol

from toolrooms.engine.failures import RateLimited
from toolrooms.engine.observability.logs import log
from toolrooms.engine.settings import Settings


class Door(Protocol):
    """`Server.listen` opens each in order, and closes them in reverse."""

    async def open(self) -> None:
        """Begin to let people in, or raise SetupError."""

    async def close(self) -> None:
        """End its sessions. By now the dispatcher has given every command its reply."""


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
