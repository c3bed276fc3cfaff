"""Work that goes on beside its caller, or after it."""

import asyncio
from collections.abc import Callable, Collection, Coroutine
from contextvars import Context
from functools import wraps
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")
Work = Coroutine[Any, Any, T]
PASSES_BETWEEN = 4
"""About as many passes of the event loop as a player's command takes."""


class Tasks(set[asyncio.Task[Any]]):
    """Those that one part has running. Each leaves the set when it ends."""

    def start(self, work: Work[T], context: Context | None = None) -> asyncio.Task[T]:
        """Without a `context`, it is outside the scope and the trace of whoever starts it."""
        task = asyncio.create_task(work, context=Context() if context is None else context)
        self.add(task)
        task.add_done_callback(self.discard)
        return task

    def cancel(self) -> None:
        for task in self:
            task.cancel()


async def end_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel them, and wait until they have cleaned up."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def side_by_side(work: Callable[[], Work[None]], count: int) -> None:
    """Run so many of `work`. A fault in one ends the rest, and is raised in no ExceptionGroup."""
    workers = [asyncio.create_task(work()) for _ in range(count)]
    try:
        await asyncio.gather(*workers)
    finally:
        await end_all(workers)


def shielded(function: Callable[P, Work[T]]) -> Callable[P, Work[T]]:
    """It runs to its end even if its caller is cancelled, so that memory follows the store."""

    @wraps(function)
    async def run(*args: P.args, **options: P.kwargs) -> T:
        return await asyncio.shield(function(*args, **options))

    return run


class GiveWay:
    """Await it before a step that takes much CPU. The steps then begin one at a time, in order."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def __call__(self) -> None:
        async with self._lock:
            for _ in range(PASSES_BETWEEN):
                await asyncio.sleep(0)
