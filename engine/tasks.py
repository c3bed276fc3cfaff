"""Background tasks: keeping track of them, cancelling them and shielding them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterable
from contextvars import Context
from functools import wraps
from time import perf_counter
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")
Work = Coroutine[Any, Any, T]
PASSES_BETWEEN = 4
"""About as many passes of the event loop as a player's command takes."""
SECONDS_BETWEEN_PAUSES = 0.001


class Tasks(set[asyncio.Task[Any]]):
    """The running tasks of one component. Each task removes itself when it ends."""

    def start(self, work: Work[T], context: Context | None = None) -> asyncio.Task[T]:
        """Start a task. Without a `context`, it does not inherit the caller's scope or trace."""
        task = asyncio.create_task(work, context=Context() if context is None else context)
        self.add(task)
        task.add_done_callback(self.discard)
        return task

    def cancel(self) -> None:
        for task in self:
            task.cancel()


async def end_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel the tasks, and wait until they have cleaned up."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def side_by_side(work: Callable[[], Work[None]], count: int) -> None:
    """Run `count` copies of `work`. The first error cancels the rest and is raised as it is."""
    workers = [asyncio.create_task(work()) for _ in range(count)]
    try:
        await asyncio.gather(*workers)
    finally:
        await end_all(workers)


def shielded(function: Callable[P, Work[T]]) -> Callable[P, Work[T]]:
    """Decorate a coroutine so that it finishes even if its caller is cancelled.

    Use it where a write to the store must be followed by an update in memory.
    """

    @wraps(function)
    async def run(*args: P.args, **options: P.kwargs) -> T:
        return await asyncio.shield(function(*args, **options))

    return run


class GiveWay:
    """Await this before a CPU-heavy step, so that other commands get to run between such steps."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def __call__(self) -> None:
        async with self._lock:
            for _ in range(PASSES_BETWEEN):
                await asyncio.sleep(0)


async def with_pauses(items: Iterable[T]) -> AsyncIterator[T]:
    """For a long loop on the event loop: other tasks get to run every millisecond or so."""
    due = perf_counter() + SECONDS_BETWEEN_PAUSES
    for item in items:
        yield item
        if perf_counter() > due:
            await asyncio.sleep(0)
            due = perf_counter() + SECONDS_BETWEEN_PAUSES
