"""One HTTP connection: limits on their number and on stalling, in front of uvicorn's protocol."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toolrooms.engine.failures import RateLimited
from toolrooms.engine.observability.logs import log
from toolrooms.engine.settings import Settings
from toolrooms.gateways.door import ConnectionLimit
from toolrooms.gateways.http.responses import refusal
from toolrooms.world.accounts.accounts import is_loopback

LINGER_SECONDS = 2
MAX_HEAD_BYTES = 64 * 1024


class HttpConnection(asyncio.Protocol):
    def __init__(
        self,
        settings: Settings,
        limit: ConnectionLimit,
        make_protocol: Callable[..., asyncio.Protocol],
        **uvicorn: Any,
    ) -> None:
        # uvicorn copies this state into each request's scope, where `Progress` finds it.
        self._inner = make_protocol(**uvicorn | {"app_state": {"connection": self}})
        self._settings, self._limit = settings, limit
        self._place = ExitStack()
        self._timer: asyncio.TimerHandle | None = None
        self._refused = False
        self.steps = 0
        """How many requests have begun, and how many have been answered."""
        self.working = False
        """Whether a request is being answered, and is not waiting for its body."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        self._address = address = str((transport.get_extra_info("peername") or [""])[0])
        settings = self._settings
        # A trainer's rollouts all come from loopback, which is limited only if the operator says.
        local = is_loopback(address) and "connections_per_address" not in settings.model_fields_set
        proxy = address in settings.http_proxies
        try:
            self._place.enter_context(self._limit.place(address, proxy=proxy or local))
        except RateLimited as failure:
            self._refuse(failure)
        else:
            self._inner.connection_made(transport)
            self._watch(None)

    def data_received(self, data: bytes) -> None:
        if not self._refused:
            self._inner.data_received(data)
            # After an upgrade, the WebSocket counts against the connection limit by itself.
            if self._transport.get_protocol() is not self:
                self._place.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._place.close()
        if self._timer:
            self._timer.cancel()
        if not self._refused:
            self._inner.connection_lost(exc)

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()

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
        unsent = self._transport.get_write_buffer_size()
        now = None if self.working and not unsent else (self.steps, unsent)
        if now and now == before:
            if unsent:
                log.warning("client does not read", address=self._address)
            self._transport.abort()
        else:
            self._timer = asyncio.get_running_loop().call_later(
                self._settings.request_seconds, self._watch, now
            )


class RequestProgress:
    """Tells each request's `Connection` whether the server or the client is being waited for."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        connection: HttpConnection = scope["state"]["connection"]
        more_body = True

        async def receiving() -> Message:
            nonlocal more_body
            if not more_body:
                return await receive()
            connection.working = False
            message = await receive()
            connection.working = not (more_body := message.get("more_body", False))
            return message

        connection.steps += 1
        connection.working, step = True, connection.steps
        try:
            return await self._app(scope, receiving, send)
        finally:
            if connection.steps == step:  # Else the next request has begun already.
                connection.steps, connection.working = step + 1, False
