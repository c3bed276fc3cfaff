"""The HTTP door. Its libraries load when the first connection arrives, to keep start-up short."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Sequence
from contextvars import Context
from typing import TYPE_CHECKING

from engine.logs import log
from world.dispatcher import Dispatcher
from world.tokens import Tokens

if TYPE_CHECKING:
    from starlette.routing import BaseRoute

    from gateways.http.site import Site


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
        self._site: Site | None = None
        self._woken, self._closing = asyncio.Event(), False
        self._serving = asyncio.create_task(self._serve(listener, tls), context=Context())

    async def close(self) -> None:
        self._closing = True
        self._woken.set()
        if self._site:
            self._site.stop()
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
                self._site = await asyncio.to_thread(self._load, tls)
            if self._site and not self._closing:
                await self._site.serve(listener)
        except Exception:
            log.exception("the HTTP door failed")
            listener.close()  # Callers are refused, and not left waiting.

    def _load(self, tls: ssl.SSLContext | None) -> "Site":
        from gateways.http.site import Site

        return Site(self._dispatcher, self._tokens, self._routes(), tls)
