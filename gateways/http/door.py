"""The HTTP door. Its libraries load when the first connection arrives, to keep start-up short."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Sequence
from contextvars import Context
from typing import TYPE_CHECKING

from engine.observability.logs import log
from world.accounts.tokens import Tokens
from world.dispatch.dispatcher import Dispatcher

if TYPE_CHECKING:
    from starlette.routing import BaseRoute

    from gateways.http.app import HttpApp


class HttpDoor:
    def __init__(
        self,
        dispatcher: Dispatcher,
        tokens: Tokens | None = None,
        routes: Callable[[], Sequence["BaseRoute"]] = tuple,
    ) -> None:
        """`routes` makes further routes. It runs once, in a thread, so it may import Starlette.

        They get the Host and Origin checks and the connection limits, WebSockets too.
        """
        self._dispatcher, self._routes = dispatcher, routes
        self._tokens = tokens or dispatcher.world.accounts.tokens

    async def open(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        self._app: HttpApp | None = None
        self._woken, self._closing = asyncio.Event(), False
        self._serving = asyncio.create_task(self._serve(listener, tls), context=Context())

    async def close(self) -> None:
        self._closing = True
        self._woken.set()
        if self._app:
            self._app.stop()
        await self._serving

    async def _serve(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        loop = asyncio.get_running_loop()
        loop.add_reader(listener, self._woken.set)  # The caller waits in the socket's backlog.
        try:
            await self._woken.wait()
        finally:
            loop.remove_reader(listener)
        try:
            if not self._closing:
                self._app = await asyncio.to_thread(self._load, tls)
            if self._app and not self._closing:
                await self._app.serve(listener)
        except Exception:
            log.exception("the HTTP door failed")
            listener.close()  # Callers are refused, and not left waiting.

    def _load(self, tls: ssl.SSLContext | None) -> "HttpApp":
        from gateways.http.app import HttpApp

        return HttpApp(self._dispatcher, self._tokens, self._routes(), tls)
