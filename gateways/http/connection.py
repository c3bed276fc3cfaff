"""One HTTP connection: uvicorn's, with limits on their number and on stalling."""

import asyncio
from contextlib import ExitStack
from typing import Any

from engine.failures import RateLimited
from engine.observability.logs import log
from engine.settings import Settings
from gateways.door import ConnectionLimit
from gateways.http.parsing import Parsing
from gateways.http.responses import refusal

LINGER_SECONDS = 2


class Connection(Parsing):
    def __init__(self, settings: Settings, limit: ConnectionLimit, **uvicorn: Any) -> None:
        super().__init__(**uvicorn)
        self._settings, self._limit = settings, limit
        self._place = ExitStack()
        self._timer: asyncio.TimerHandle | None = None
        self._refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        self._address = address = str((transport.get_extra_info("peername") or [""])[0])
        proxy = address in self._settings.http_proxies
        try:
            self._place.enter_context(self._limit.place(address, proxy=proxy))
        except RateLimited as failure:
            self._refuse(failure)
        else:
            super().connection_made(transport)
            self._watch(None)

    def data_received(self, data: bytes) -> None:
        if not self._refused:
            super().data_received(data)
            if self._transport.get_protocol() is not self:  # A WebSocket takes its own place.
                self._place.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._place.close()
        if self._timer:
            self._timer.cancel()
        if not self._refused:
            super().connection_lost(exc)

    def _refuse(self, failure: RateLimited) -> None:
        self._refused = True
        response = refusal(failure, headers={"Connection": "close"})
        head = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
        self._transport.write(b"HTTP/1.1 429 Too Many Requests\r\n%s\r\n%s" % (head, response.body))
        # Closing on an unread request would reset the connection, and the answer with it.
        self._timer = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._transport.abort)

    def _watch(self, before: object) -> None:
        """Cut off a client that we were waiting for, at the same point, at two checks running."""
        if self._transport.get_protocol() is not self:
            self._place.close()
            return
        cycle, unsent = self.answering, self._transport.get_write_buffer_size()
        ours = cycle and not (cycle.more_body or cycle.response_complete or unsent)
        now = None if ours else (cycle, cycle and cycle.response_complete, unsent)
        if now and now == before:
            if unsent:
                log.warning("client does not read", address=self._address)
            self._transport.abort()
        else:
            self._timer = asyncio.get_running_loop().call_later(
                self._settings.request_seconds, self._watch, now
            )
