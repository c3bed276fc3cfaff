"""The OAuth routes. The SDK loads, in a thread, with the first request to one of them."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Message

from toolrooms.gateways.http.responses import whole_body
from toolrooms.gateways.oauth.addresses import RESOURCE_METADATA
from toolrooms.world.world import World

if TYPE_CHECKING:
    from toolrooms.gateways.oauth.endpoints import Endpoints

MAX_BODY_BYTES = 16 * 1024
_ROUTES = {
    RESOURCE_METADATA + "{endpoint:path}": ("resource_metadata", ["GET"]),
    "/.well-known/oauth-authorization-server": ("server_metadata", ["GET"]),
    "/register": ("register", ["POST"]),
    "/authorize": ("authorize", ["GET", "POST"]),
    "/token": ("token", ["POST"]),
    "/revoke": ("revoke", ["POST"]),
}
"""For each path, the method of `Endpoints` that answers it."""


class OAuthRoutes:
    def __init__(self, world: World) -> None:
        self._world, self._loading = world, asyncio.Lock()
        self._endpoints: Endpoints | None = None
        self.routes = [
            Route(path, partial(self._serve, name), methods=methods)
            for path, (name, methods) in _ROUTES.items()
        ]

    async def _serve(self, name: str, request: Request) -> Response:
        async with self._loading:
            self._endpoints = self._endpoints or await asyncio.to_thread(self._load)
        response: Response = await getattr(self._endpoints, name)(await _limited(request))
        return response

    def _load(self) -> "Endpoints":
        from toolrooms.gateways.oauth.endpoints import Endpoints

        return Endpoints(self._world)


async def _limited(request: Request) -> Request:
    """The SDK's handlers would read a body of any size."""
    body = await whole_body(request, MAX_BODY_BYTES)

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    return Request(request.scope, receive)
