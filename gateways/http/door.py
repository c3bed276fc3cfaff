"""The HTTP door. Its libraries load when the first connection arrives, to keep start-up short."""

import asyncio
import socket
import ssl
from contextvars import Context
from typing import TYPE_CHECKING

from engine.observability.logs import log
from world.dispatch.dispatcher import Dispatcher
from world.runs.runs import Runs

if TYPE_CHECKING:
    from gateways.http.app import HttpApp


class HttpDoor:
    def __init__(
        self,
        dispatcher: Dispatcher,
        runs: Runs,
        listener: socket.socket,
        tls: ssl.SSLContext | None,
    ) -> None:
        self._dispatcher, self._listener, self._tls = dispatcher, listener, tls
        self._runs = runs

    async def open(self) -> None:
        self._app: HttpApp | None = None
        self._woken, self._closing = asyncio.Event(), False
        self._serving = asyncio.create_task(self._serve(self._listener), context=Context())

    async def close(self) -> None:
        self._closing = True
        self._woken.set()
        if self._app:
            self._app.stop()
        await self._serving

    async def _serve(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        loop.add_reader(listener, self._woken.set)  # The caller waits in the socket's backlog.
        try:
            await self._woken.wait()
        finally:
            loop.remove_reader(listener)
        try:
            if not self._closing:
                self._app = await asyncio.to_thread(self._load)
            if self._app and not self._closing:
                await self._app.serve(listener)
        except Exception:
            log.exception("the HTTP door failed")
            listener.close()  # Callers are refused, and not left waiting.

    def _load(self) -> "HttpApp":
        from gateways.http.app import HttpApp

        return HttpApp(self._dispatcher, self._runs, self._tls)
