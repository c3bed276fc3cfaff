"""Output that a client has not taken yet. One that keeps reading is never disconnected."""

import asyncio
from collections.abc import Callable
from contextvars import Context

from toolrooms.world.reply import Event

CHECK_SECONDS = 0.05
STALLED_CHECKS = 40  # Counted, not timed, so that a busy server does not blame its clients.
FULL_AT = 4  # Times the limit.


def missed(count: int) -> Event:
    return Event("missed", f"{count} earlier events were dropped unread.", {"count": count})


class Backlog:
    def __init__(self, limit: int, unsent: Callable[[], int], drop: Callable[[str], None]) -> None:
        """`drop` is called, with the reason, for a client that is over the limit and stalls."""
        self._limit, self._unsent, self._drop = limit, unsent, drop
        self._written = 0
        self._under = asyncio.Event()
        self.over = False
        self.full = False
        """Events are to be left out, and counted in `skipped`, until the client catches up."""
        self.skipped = 0
        self.on_caught_up: Callable[[Event | None], None] = lambda missed: None

    def wrote(self, size: int) -> None:
        self._written += size
        if (unsent := self._unsent()) > self._limit:
            self.full = unsent > FULL_AT * self._limit
            if not self.over:
                self.over = True
                self._under.clear()
                self._check(-1, 0)

    async def caught_up(self) -> None:
        """Wait until it is under the limit, or has been dropped."""
        if self.over:
            await self._under.wait()

    def close(self) -> None:
        """Let go of the connection, which has ended."""
        self._unsent, self._drop = lambda: 0, lambda reason: None
        self.on_caught_up = lambda missed: None

    def _check(self, taken_before: int, stalled: int) -> None:
        unsent = self._unsent()
        taken = self._written - unsent
        stalled = stalled + 1 if taken <= taken_before else 0
        if unsent <= self._limit:
            skipped, self.skipped = self.skipped, 0
            self.over = self.full = False
            self._under.set()
            self.on_caught_up(missed(skipped) if skipped else None)
        elif stalled >= STALLED_CHECKS:
            self._under.set()
            self._drop(f"over {self._limit} bytes of output unread")
        else:
            loop = asyncio.get_running_loop()
            loop.call_later(CHECK_SECONDS, self._check, taken, stalled, context=Context())
