"""Runs jobs every so often: watches and rooms' timed scripts alike."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from contextvars import Context
from dataclasses import dataclass, replace

from toolrooms.engine.clock import Clock
from toolrooms.engine.observability.logs import log
from toolrooms.engine.storage.store import Key, Store
from toolrooms.engine.tasks import end_all
from toolrooms.world.call import CommandPath
from toolrooms.world.plugin import Plugin
from toolrooms.world.reply import Event
from toolrooms.world.session import Session
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.records import fields_of, versioned
from toolrooms.world.world import World

TICK_SECONDS = 1.0
MAX_RUNNING = 4
CATCH_UP_SECONDS = 10.0
"""The gap between catch-up runs of the jobs that fell due while the server was down."""
PATIENCE_SECONDS = 60.0
"""How long a job waits for its owner's rate limit."""
_TABLE = "schedule"


class Unattended(Session):
    """A scheduled job's session. It is never attached, so it is invisible and gets no events."""

    door = "schedule"
    json = True
    scheduled = True

    def deliver(self, event: Event) -> None:
        pass


def acting_for(owner: Entity, room: str) -> Unattended:
    """A session for a copy of the owner, with the same rights and limits, placed in `room`.

    Using a copy means that the owner is not moved or blocked, and keeps their last search.
    """
    return Unattended(replace(owner, room=room))


@dataclass(slots=True)
class TimedJob:
    owner: str
    """One owner's jobs run one at a time."""
    seconds: float
    run: Callable[[], Awaitable[object]]
    due: float = 0.0


class Scheduler:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._stored = {key[1:]: fields_of(key, one)["due"] for key, one in store.items((_TABLE,))}
        self.jobs: dict[Key, TimedJob] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._ticking: asyncio.Task[None] | None = None
        self._late = 0

    def add(self, key: Key, job: TimedJob) -> None:
        """Add or replace a job. A known job keeps its due time; missed runs become one run."""
        now = self._clock.time()
        job.due = self.jobs[key].due if key in self.jobs else self._stored.pop(key, 0.0)
        if not job.due:
            job.due = now + job.seconds
            record = versioned({"due": job.due})
            self._store.submit(lambda txn: txn.put((_TABLE, *key), record))
        elif job.due <= now and key not in self.jobs:
            self._late += 1
            job.due = now + (self._late * CATCH_UP_SECONDS - 1) % job.seconds + 1
        self.jobs[key] = job
        self._ticking = self._ticking or asyncio.create_task(self._tick(), context=Context())

    def remove(self, key: Key) -> None:
        del self.jobs[key]
        self._store.submit(lambda txn: txn.delete((_TABLE, *key)))

    def set_jobs(self, kind: str, wanted: Mapping[Key, TimedJob]) -> None:
        """Make these the only jobs whose key begins with `kind`."""
        for key in [key for key in self.jobs if key[0] == kind and key not in wanted]:
            self.remove(key)
        for key, job in wanted.items():
            self.add(key, job)

    async def run_due(self) -> None:
        """Run whatever is due now, to its end."""
        self._start_due()
        while self._running:
            await asyncio.wait(self._running.values())

    async def aclose(self) -> None:
        self.jobs.clear()
        await end_all([*self._running.values(), *filter(None, [self._ticking])])

    async def _tick(self) -> None:
        # Jobs are due by the wall clock, which can jump, so poll it instead of sleeping until then.
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._start_due()

    def _start_due(self) -> None:
        now = self._clock.time()
        for job in self.jobs.values():
            job.due = min(job.due, now + job.seconds)  # The date may have been set back.
        for _, key in sorted((job.due, key) for key, job in self.jobs.items() if job.due <= now):
            job = self.jobs[key]
            if job.owner not in self._running and len(self._running) < MAX_RUNNING:
                job.due = now + job.seconds
                task = asyncio.create_task(self._run(key, job), context=Context())
                self._running[job.owner] = task

    async def _run(self, key: Key, job: TimedJob) -> None:
        try:
            if key in self.jobs:
                # Store the next due time first, so that a crash does not rerun the job at each
                # start.
                await self._store.put((_TABLE, *key), versioned({"due": job.due}))
                await job.run()
        except Exception:
            log.exception("scheduled job failed", job="/".join(key))
        finally:
            del self._running[job.owner]
        self._start_due()


class SchedulerPlugin(Plugin):
    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        async with aclosing(Scheduler(world.store, world.clock)) as scheduler:
            yield [scheduler]
