"""One open stream of server-sent events."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator

from toolrooms.engine.observability.logs import log
from toolrooms.gateways.backlog import Backlog
from toolrooms.world.reply import Event
from toolrooms.world.state.mail import Letter

PING_SECONDS = 15
LATER_SECONDS = 2


class Stream:
    def __init__(self, name: str, unread_limit: int) -> None:
        self._name = name
        self._queue: deque[tuple[bytes, Event | None]] = deque([(b": open\n\n", None)])
        self._unsent = 0
        self._backlog = Backlog(unread_limit, lambda: self._unsent, self._drop)
        self._backlog.on_caught_up = self._caught_up
        self._stirred = asyncio.Event()
        self._begun = self._ended = False

    def hear(self, event: Event) -> None:
        if self._ended:
            return
        # Never skip mail, or events from before the stream began: both have their own limits.
        if self._backlog.full and self._begun and not isinstance(event, Letter):
            self._backlog.skipped += 1
            return
        data = b"data: %s\n\n" % event.json()
        self._queue.append((data, event))
        self._unsent += len(data)
        self._backlog.wrote(len(data))
        self._stirred.set()

    def hear_later(self, event: Event) -> None:
        """So that the stream still opens with what a client of the first release expects."""
        asyncio.get_running_loop().call_later(LATER_SECONDS, self.hear, event)

    def end(self) -> None:
        self._ended = True
        self._stirred.set()

    def _caught_up(self, missed: Event | None) -> None:
        if missed:
            self.hear(missed)

    def _drop(self, reason: str) -> None:
        if not self._ended:
            log.warning("client does not read", name=self._name, reason=reason)
        self._queue.clear()
        self.end()

    async def chunks(self) -> AsyncIterator[bytes]:
        self._begun = True
        while self._queue or not self._ended:
            if self._queue:
                data, event = self._queue.popleft()
                if event:
                    self._unsent -= len(data)
                yield data
                if isinstance(event, Letter):
                    event.sent()
                continue
            self._stirred.clear()
            try:
                async with asyncio.timeout(PING_SECONDS):
                    await self._stirred.wait()
            except TimeoutError:
                yield b": ping\n\n"  # Keeps proxies from closing a quiet stream.
