"""One HTTP connection: uvicorn's, with limits on their number and on stalling."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from engine.failures import RateLimited
from engine.observability.logs import log
from engine.settings import Settings
from gateways.http.responses import refusal

MAX_CONNECTIONS = 4096
LINGER_SECONDS = 2


class Connection(H11Protocol):
    def __init__(self, settings: Settings, **uvicorn: Any) -> None:
        super().__init__(**uvicorn)
        self._settings = settings
        self._timer: asyncio.TimerHandle | None = None
        self._refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if cause := self._too_many():
            self._refuse(cause)
        else:
            self._watch(None)

    def data_received(self, data: bytes) -> None:
        if not self._refused:
            super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    @property
    def _address(self) -> str:
        return self.client[0] if self.client else ""

    def _too_many(self) -> str | None:
        # uvicorn's set, which also holds the connections that became WebSockets.
        everyone, limit = self.connections, self._settings.connections_per_address
        if len(everyone) > MAX_CONNECTIONS:
            return f"Too many connections to this server: the limit is {MAX_CONNECTIONS}."
        if self._address in self._settings.http_proxies:
            return None  # It carries everyone's connections.
        if self._settings.rate_limits and len(everyone) > limit:
            peers = (getattr(each, "client", None) for each in everyone)
            if sum(peer[0] == self._address for peer in peers if peer) > limit:
                return f"Too many connections from your address: the limit is {limit}."
        return None

    def _refuse(self, cause: str) -> None:
        log.warning("too many connections", address=self._address)
        self._refused = True
        self.connections.discard(self)
        response = refusal(RateLimited(cause, retry_after=1), headers={"Connection": "close"})
        head = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
        self.transport.write(b"HTTP/1.1 429 Too Many Requests\r\n%s\r\n%s" % (head, response.body))
        # Closing on an unread request would reset the connection, and the answer with it.
        self._timer = self.loop.call_later(LINGER_SECONDS, self.transport.abort)

    def _watch(self, before: object) -> None:
        """Cut off a client that we were waiting for, at the same point, at two checks running."""
        if self.transport.get_protocol() is not self:
            return
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        ours = cycle and not (cycle.more_body or cycle.response_complete or unsent)
        now = None if ours else (cycle, cycle and cycle.response_complete, unsent)
        if now and now == before:
            if unsent:
                log.warning("client does not read", address=self._address)
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(self._settings.request_seconds, self._watch, now)
