"""One open stream of server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator

from engine.observability.logs import log
from world.reply import Event

PING_SECONDS = 15


class Stream:
    def __init__(self, name: str, unread_limit: int) -> None:
        self._name, self._limit = name, unread_limit
        self._unsent = bytearray(b": open\n\n")
        self._stirred = asyncio.Event()
        self._begun = self._ended = False

    def hear(self, event: Event) -> None:
        if self._ended:
            return
        if "sse" not in event.rendered:
            event.rendered["sse"] = f"data: {json.dumps(event.wire())}\n\n".encode()
        self._unsent += event.rendered["sse"]
        self._stirred.set()
        if self._begun and len(self._unsent) > self._limit:
            log.warning("client does not read", name=self._name, limit=self._limit)
            self.end()

    def end(self) -> None:
        self._ended = True
        self._stirred.set()

    async def chunks(self) -> AsyncIterator[bytes]:
        self._begun = True  # What waited for the stream does not count against its reader.
        while self._unsent or not self._ended:
            if self._unsent:
                chunk, self._unsent = bytes(self._unsent), bytearray()
                yield chunk
                continue
            self._stirred.clear()
            try:
                async with asyncio.timeout(PING_SECONDS):
                    await self._stirred.wait()
            except TimeoutError:
                self._unsent += b": ping\n\n"  # Keeps proxies from closing a quiet stream.
