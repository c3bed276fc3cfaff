"""The HTTP door: its routes, put together and served by uvicorn."""

import asyncio
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
from starlette.routing import BaseRoute, Router

from toolrooms.gateways.browser.routes import browser_routes
from toolrooms.gateways.door import ConnectionLimit
from toolrooms.gateways.http.api import CommandRoutes
from toolrooms.gateways.http.bearer import Bearers
from toolrooms.gateways.http.connection import MAX_HEAD_BYTES, HttpConnection, RequestProgress
from toolrooms.gateways.http.origins import OriginCheck
from toolrooms.gateways.http.pacing import Paced
from toolrooms.gateways.http.responses import MAX_BODY_BYTES, Refusing
from toolrooms.gateways.http.runs import RunRoutes
from toolrooms.gateways.mcp.routes import McpRoutes
from toolrooms.gateways.oauth.routes import OAuthRoutes
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.runs.runs import Runs

STOP_SECONDS = 2


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the process, which stops every door in order."""
        yield


class HttpDoor:
    def __init__(
        self,
        dispatcher: Dispatcher,
        runs: Runs,
        listener: socket.socket,
        tls: ssl.SSLContext | None,
        *,
        runs_only: bool = False,
    ) -> None:
        """With `runs_only`, it has only the routes that a run's token opens."""
        self._listener = listener
        settings, bearers = dispatcher.world.settings, Bearers(dispatcher, runs)
        limit = ConnectionLimit(settings, settings.http_connections)
        self._api = CommandRoutes(dispatcher, bearers)
        self._mcp = McpRoutes(dispatcher, bearers)
        routes: list[BaseRoute] = [*self._api.command_routes, *self._mcp.routes]
        if not runs_only:
            routes = [
                *self._api.routes,
                *RunRoutes(runs, bearers).routes,
                *self._mcp.routes,
                *OAuthRoutes(dispatcher.world).routes,
                *browser_routes(dispatcher, limit),
            ]
        router = Router(routes)
        config = uvicorn.Config(
            RequestProgress(Paced(OriginCheck(Refusing(router), settings))),
            http="h11",
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
            ws="websockets-sansio",
            ws_max_size=MAX_BODY_BYTES,
            ws_per_message_deflate=False,  # It works on the loop, at 50 ms a megabyte of picture.
            ssl_context_factory=(lambda config, default: tls) if tls else None,
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=bool(settings.http_proxies),
            forwarded_allow_ips=list(settings.http_proxies),
            server_header=False,
            date_header=False,  # A run's visitor could read it on any route, even with no token.
            reset_contextvars=True,
            timeout_keep_alive=max(1, round(settings.request_seconds)),
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        config.load()
        limited = partial(HttpConnection, settings, limit, config.http_protocol_class)
        config.http_protocol_class = limited  # type: ignore[assignment]
        self._server = _Server(config)

    async def open(self) -> None:
        self._serving = asyncio.create_task(self._server.serve([self._listener]))

    async def close(self) -> None:
        self._server.should_exit = True
        self._api.end_streams()
        self._mcp.end_calls()
        try:
            await self._serving
        finally:
            await self._mcp.close()
            self._api.presence.close()
