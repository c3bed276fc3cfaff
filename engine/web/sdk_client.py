"""An HTTP client for a vendor's SDK, whose requests all leave through our own client."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2

from toolrooms.engine.web.response import Response

Post = Callable[[str, dict[str, str], Any], Awaitable[Response]]
"""Given an address, headers and a JSON body."""
_SET_BY_US = ("host", "connection", "content-length", "accept-encoding", "user-agent")
_ABOUT_THIS_MACHINE = "x-stainless-"
_NO_LONGER_TRUE = ("content-encoding", "content-length", "transfer-encoding")


class _Forwarding(httpx2.AsyncBaseTransport):
    def __init__(self, post: Post) -> None:
        self._post = post

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        sent = {
            name: value
            for name, value in request.headers.items()
            if name not in _SET_BY_US and not name.startswith(_ABOUT_THIS_MACHINE)
        }
        response = await self._post(str(request.url), sent, json.loads(await request.aread()))
        # The body is already whole and decompressed.
        kept = {
            name: value
            for name, value in response.headers.items()
            if name not in _NO_LONGER_TRUE and value.isascii()
        }
        return httpx2.Response(response.status, headers=kept, content=response.body)


def sdk_client(post: Post, seconds: float) -> httpx2.AsyncClient:
    """It opens no connection of its own, so it needs no closing."""
    return httpx2.AsyncClient(transport=_Forwarding(post), timeout=seconds, trust_env=False)
