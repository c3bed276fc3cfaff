"""Letting a burst of requests in a few at a time, so that other doors are served in between."""

import asyncio

from starlette.types import ASGIApp, Receive, Scope, Send

REQUESTS_AT_ONCE = 3
"""How many begin in one pass of the event loop. Any number may be under way."""


class Paced:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self._places = app, asyncio.Semaphore(REQUESTS_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._places.acquire()
        asyncio.get_running_loop().call_soon(self._places.release)
        await self._app(scope, receive, send)
