"""The HTTP listener."""

import asyncio
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from world.dispatcher import Dispatcher


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the process, which stops every door in order."""
        yield


class HttpDoor:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._world = dispatcher.world

    async def open(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        app = Starlette(routes=[Route("/healthz", self._health)])
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
        config.load()
        config.ssl = tls
        self._server = _Server(config)
        self._serving = asyncio.create_task(self._server.serve([listener]))

    async def close(self) -> None:
        self._server.should_exit = True
        await self._serving

    async def _health(self, request: Request) -> JSONResponse:
        return JSONResponse({"ok": True, "world": self._world.layout.spec.name})
