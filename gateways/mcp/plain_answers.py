"""Watching over a stateless call that is answered in plain JSON, once it has proved slow.

The SDK watches every call, with two task groups that cost more than a quick command does.
"""

import asyncio
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

SLOW_SECONDS = 0.25
_HEAD = {
    "type": "http.response.start",
    "status": 200,
    "headers": [(b"content-type", b"application/json"), (b"x-accel-buffering", b"no")],
}
_BLANK = {"type": "http.response.body", "body": b"\n", "more_body": True}


class PlainAnswer:
    """It ends the call if the client hangs up, and keeps a proxy from giving up on it."""

    def __init__(self, receive: Receive, send: Send, keep_alive: float) -> None:
        self._receive, self._send, self._keep_alive = receive, send, keep_alive
        self._watcher: asyncio.Task[None] | None = None
        self._begun = False

    async def serve(self, app: ASGIApp, scope: Scope, receive: Receive) -> None:
        """`receive` gives the request's body, which has been read from the client."""
        self._timer = asyncio.get_running_loop().call_later(SLOW_SECONDS, self._begin_watching)
        try:
            async with asyncio.timeout(None) as self._deadline:
                await app(scope, receive, self._answer)
        except TimeoutError:
            if not self._deadline.expired():
                raise
        finally:
            self._stop_watching()

    async def _answer(self, message: Message) -> None:
        self._stop_watching()
        if not (self._begun and message["type"] == _HEAD["type"]):
            await self._send(message)

    def _begin_watching(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    def _stop_watching(self) -> None:
        self._timer.cancel()
        if self._watcher:
            self._watcher.cancel()
            self._watcher = None  # Its traceback would lead back here, in a cycle.

    async def _watch(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._keep_alive):
                    await self._receive()  # After the body, only a hang-up can come.
                return self._deadline.reschedule(0)
            if not self._begun:
                await self._send(_HEAD)
                self._begun = True
            await self._send(_BLANK)  # JSON may begin with blanks.
