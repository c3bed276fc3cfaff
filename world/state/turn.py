"""An entity's turn: its commands run one at a time, so none can move it during another."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any


class Turn:
    """A lock that knows which task holds it."""

    __slots__ = ("_lock", "holder")

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self.holder: asyncio.Task[Any] | None = None

    async def take(self) -> None:
        await self._lock.acquire()
        self.holder = asyncio.current_task()

    def release(self) -> None:
        """It does nothing in a task that was cancelled before it had the turn, or had it back."""
        if self.holder is asyncio.current_task():
            self.holder = None
            self._lock.release()

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """Let other commands run meanwhile, as while a person thinks about a question."""
        held = self.holder is asyncio.current_task()
        self.release()
        yield
        if held:
            await self.take()
