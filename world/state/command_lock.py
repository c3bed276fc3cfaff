"""An entity's commands run one at a time, so none can move it during another."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

Holder = asyncio.Task[Any]


class CommandLock:
    """A lock that knows which task holds it."""

    __slots__ = ("_lock", "holder")

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self.holder: Holder | None = None

    async def take(self, task: Holder) -> None:
        await self._lock.acquire()
        self.holder = task

    def release(self, task: Holder) -> None:
        """Release the lock, if this task holds it. A cancelled task may never have got it."""
        if self.holder is task:
            self.holder = None
            self._lock.release()

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Hold it across several commands."""
        task = _current()
        await self.take(task)
        try:
            yield
        finally:
            self.release(task)

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """Let other commands run meanwhile, as while a person thinks about a question."""
        task = _current()
        held = self.holder is task
        self.release(task)
        yield
        if held:
            await self.take(task)


def _current() -> Holder:
    task = asyncio.current_task()
    assert task
    return task
