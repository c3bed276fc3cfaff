"""A job: the requests of one source call, under a deadline that pauses while they are queued."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Job:
    started: bool = False
    """Whether any of its requests has been let through a queue."""
    expected_at: float = 0.0
    """While it is queued: when its turn should come, on the monotonic clock."""
    on_end: list[Callable[[], None]] = field(default_factory=list)
    _deadline: asyncio.Timeout | None = None
    _outer: "Job | None" = None
    _pauses: int = 0
    _left: float = 0.0

    @asynccontextmanager
    async def running(self, seconds: float) -> AsyncIterator[None]:
        """Run the block as this job. Raises TimeoutError after `seconds`, not counting queueing."""
        self._outer = JOB.get()
        token = JOB.set(self)
        try:
            async with asyncio.timeout(seconds) as self._deadline:
                yield
        finally:
            self._deadline = None
            JOB.reset(token)
            for end in self.on_end:
                end()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time spent in here is not taken from the deadline."""
        self._pause(1)
        try:
            yield
        finally:
            self._pause(-1)

    def _pause(self, change: int) -> None:
        if self._outer:
            self._outer._pause(change)
        self._pauses += change
        if self._deadline is None or self._deadline.expired():
            return
        now, when = asyncio.get_running_loop().time(), self._deadline.when()
        if self._pauses and when is not None:
            self._left = when - now
            self._deadline.reschedule(None)
        elif not self._pauses:
            self._deadline.reschedule(now + self._left)


JOB: ContextVar[Job | None] = ContextVar("job", default=None)
