"""The queues of all services, and the holds (cooldowns) on them."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from math import inf

from toolrooms.engine.clock import Clock
from toolrooms.engine.scope import current
from toolrooms.engine.upstream.availability import THROTTLED, Health
from toolrooms.engine.upstream.fair_queue import FairQueue, skipped
from toolrooms.engine.upstream.jobs import JOB, Job
from toolrooms.engine.upstream.service import Service

_IDLE_QUEUES_KEPT = 256


class Queues:
    """With `pacing` off, nothing is queued, but holds still apply."""

    def __init__(self, clock: Clock, pacing: bool) -> None:
        self._clock, self._pacing = clock, pacing
        self.health = Health(clock)
        self._queues: dict[str, FairQueue] = {}

    @asynccontextmanager
    async def slot(
        self, service: Service, follow_ups: int = 0
    ) -> AsyncIterator[Callable[[], None]]:
        """Wait for a turn to send one request.

        Raises Skipped, with `retry_after`, if it is far off.

        Call the yielded function once the request is sent, since pacing counts from then.
        """
        job = JOB.get()
        if not self._pacing:
            self.check_held(service.owner)
            if job:
                job.started = True
            yield lambda: None
        elif job:
            async with self._queue(service).slot(job, follow_ups) as sent:
                yield sent
        else:
            job = Job()
            async with job.running(inf), self._queue(service).slot(job, follow_ups) as sent:
                yield sent

    def hold(self, service: Service, asked_for: float | None = None) -> float | None:
        """Put the service on hold for the time that it asked for, or else for its cooldown."""
        seconds = asked_for or (service.cooldown if self._pacing else None)
        if seconds:
            self.health.hold(service.owner, seconds, THROTTLED)
        return seconds

    def check_held(self, source: str) -> None:
        """Raise Skipped if the source is on hold."""
        if cause := self.health.held(source, current().entity)[1]:
            raise skipped(cause, self.come_back(source))

    def come_back(self, source: str) -> float:
        """Seconds until the current entity can ask the source again. This reserves its place."""
        scope, queue = current(), self._queues.get(source)
        if queue and not scope.optional:
            return queue.promise(scope.entity)
        return self.health.held(source, scope.entity)[0]

    def _queue(self, service: Service) -> FairQueue:
        if service.name not in self._queues:
            if len(self._queues) >= _IDLE_QUEUES_KEPT:  # Each site that is read has one.
                self._queues = {name: q for name, q in self._queues.items() if not q.idle()}
            self._queues[service.name] = FairQueue(service, self._clock, self.health)
        queue = self._queues[service.name]
        queue.pace.service = service  # A site's crawl delay can change.
        return queue
