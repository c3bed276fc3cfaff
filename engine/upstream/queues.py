"""One fair queue for each service.

Entities are served in turn, a job each. A job's further requests go before any new job. An entity
that cannot wait is told when to come back, and keeps its place in the meantime.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf

from engine.clock import Clock
from engine.failures import Skipped
from engine.scope import Scope, current
from engine.text import duration
from engine.upstream.availability import THROTTLED, Health
from engine.upstream.jobs import JOB, Job
from engine.upstream.service import Service

MAX_PLACES = 500
MAX_JOBS_EACH = 32
PLACE_KEPT_SECONDS = 600.0
LATE_SECONDS = 3.0
"""An entity that is this late keeps its place, but others are no longer held back for it."""
SAME_COMMAND_PATIENCE = 12.0
PROMISED_PATIENCE = 30.0
"""For an entity that came back when it was told to, and for a job that began at another service."""
FOLLOW_UP_PATIENCE = 120.0
_IDLE_QUEUES_KEPT = 256
_LOOK_SECONDS = 1.0
_REPORT_SECONDS = 5.0
_MEAN_OF = 50
_STALL = 8
"""Times the median."""
_MARGIN = 1.05
"""On a service's speed. Without it, chance delays add up and those who come on time wait long."""


@dataclass(eq=False, slots=True)
class _Waiter:
    job: Job
    entity: str
    follow_ups: int
    number: int = 0
    """Its place in the queue, as last shown."""
    woken: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(slots=True)
class _Place:
    waiters: list[_Waiter] = field(default_factory=list)
    due: float | None = None
    """When the entity was told to come back."""
    patience: float = 0.0
    """How long it may then wait: the further off a promise, the less exact it is."""
    follow_ups: int = 0


@dataclass(slots=True)
class _Started:
    follow_ups: int
    sent: int = 0


class _Mean:
    """Of the recent values. A stall counts for only so much, or one would put everyone off."""

    def __init__(self) -> None:
        self.value = 0.0
        self._recent: deque[float] = deque(maxlen=_MEAN_OF)

    def add(self, latest: float) -> None:
        self._recent.append(latest)
        most = _STALL * sorted(self._recent)[(len(self._recent) - 1) // 2]
        self.value = sum(min(value, most) for value in self._recent) / len(self._recent)


class Queue:
    def __init__(self, service: Service, clock: Clock, health: Health) -> None:
        self.service, self._now, self._sleep = service, clock.monotonic, clock.sleep
        self._health = health
        self._places: dict[str, _Place] = {}
        """By entity, in the order of service."""
        self._following: list[_Waiter] = []
        self._started: dict[Job, _Started] = {}
        self._starts = deque([-inf] * service.calls, maxlen=service.calls)
        self._in_flight = 0
        self._latency = _Mean()
        self._usual_requests: dict[int, _Mean] = {}
        """What a job really sends, by the follow-ups that it declares."""

    def idle(self) -> bool:
        self._forget_absent()
        return not (self._places or self._started or self._pace(1) > 0)

    @asynccontextmanager
    async def turn(self, job: Job, follow_ups: int) -> AsyncIterator[None]:
        scope = current()
        waiter = _Waiter(job, scope.entity, follow_ups)
        try:
            patience = self._join(waiter, scope)
            with job.paused():
                await self._wait(waiter, scope, patience)
            self._grant(waiter)
        finally:
            self._leave(waiter)
        scope.tally.services.add(self.service.name)
        began = self._now()
        try:
            yield
        finally:
            self._in_flight -= 1
            self._latency.add(self._now() - began)
            self._wake()

    def promise(self, entity: str, follow_ups: int | None = None) -> float:
        """Keep a place for the entity, and say in how many seconds it will be served."""
        self._forget_absent()
        kept = entity in self._places or len(self._places) < MAX_PLACES
        place = self._places.setdefault(entity, _Place()) if kept else _Place()
        if follow_ups is not None:
            place.follow_ups = follow_ups
        wait = self._estimate(entity, len(place.waiters), place.follow_ups)
        held = self._health.held(self.service.owner, entity)[0]
        wait = max(wait, held)
        place.due = self._now() + wait
        place.patience = min(PROMISED_PATIENCE + wait / 3, FOLLOW_UP_PATIENCE)
        if kept:
            self._move_up(entity, place.due)
        return wait

    def _move_up(self, entity: str, due: float) -> None:
        """An entity that was fitted into a gap goes before those who are due later."""
        names = list(self._places)
        for number, name in enumerate(names[: names.index(entity)]):
            other = self._places[name]
            if not other.waiters and (other.due or 0.0) > due + LATE_SECONDS:
                names.insert(number, entity)
                self._places = {name: self._places[name] for name in names}
                return

    def _join(self, waiter: _Waiter, scope: Scope) -> float:
        """Line up, and say how long the waiter may wait."""
        patience = self.service.patience
        if waiter.job in self._started:
            self._following.append(waiter)
            patience = FOLLOW_UP_PATIENCE
        else:
            self._forget_absent()
            place = self._places.get(waiter.entity)
            if len(place.waiters) >= MAX_JOBS_EACH if place else len(self._places) >= MAX_PLACES:
                raise self._refusal(waiter, scope, "its queue is full")
            place = self._places.setdefault(waiter.entity, _Place())
            place.waiters.append(waiter)
            if place.due is not None and place.due <= self._now() + patience:
                patience = max(patience, place.patience)
            elif waiter.job.started:
                patience = max(patience, PROMISED_PATIENCE)
            elif self.service.name in scope.tally.services:
                patience = max(patience, SAME_COMMAND_PATIENCE)
        if scope.complete_by is not None:
            return max(patience, scope.complete_by - self._now())
        return patience

    async def _wait(self, waiter: _Waiter, scope: Scope, patience: float) -> None:
        give_up, report_at = self._now() + patience, -inf
        if self._expected(waiter) > patience:
            raise self._refusal(waiter, scope)
        while True:
            held = self._health.held(self.service.owner, waiter.entity)[0]
            delay = max(held, self._delay(waiter)) if self._first() is waiter else inf
            if delay <= 1e-6:
                return
            if self._now() + held > give_up + _LOOK_SECONDS or self._held_alone(waiter):
                raise self._refusal(waiter, scope)
            if self._now() >= report_at:
                report_at = self._now() + _REPORT_SECONDS
                self._report(waiter, scope)
            if delay < inf:  # In short steps, since a job that ends early frees its requests.
                await self._sleep(min(delay, _LOOK_SECONDS))
            else:
                waiter.woken.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await waiter.woken.wait()

    def _held_alone(self, waiter: _Waiter) -> bool:
        """A hold on one entity is not waited out in line, where it would stop the others."""
        held = partial(self._health.held, self.service.owner)
        return held(waiter.entity)[0] > held(None)[0] + _LOOK_SECONDS

    def _first(self) -> _Waiter | None:
        """Who goes next, if there is room for another request."""
        if self._in_flight >= self.service.at_once:
            return None
        lined_up = (place.waiters[0] for place in self._places.values() if place.waiters)
        return self._following[0] if self._following else next(lined_up, None)

    def _wake(self) -> None:
        if first := self._first():
            first.woken.set()

    def _delay(self, waiter: _Waiter) -> float:
        """A job starts only when the pace allows its follow-ups, and those of started jobs."""
        if waiter.job in self._started:
            return self._pace(1)
        reserved = sum(max(0, 1 + job.follow_ups - job.sent) for job in self._started.values())
        last = self._pace(min(self.service.calls, reserved + 1 + waiter.follow_ups))
        return max(self._pace(1), last - waiter.follow_ups * self._latency.value)

    def _pace(self, requests: float, after: float = 0.0) -> float:
        """Seconds until the pace has allowed so many more requests, with none before `after`."""
        rounds, slot = divmod(max(0, round(requests) - 1), len(self._starts))
        free_in = self._starts[slot] + self.service.seconds - self._now()
        return max(after, free_in) + rounds * self.service.seconds

    def _grant(self, waiter: _Waiter) -> None:
        job = waiter.job
        if job not in self._started:
            self._started[job], job.started = _Started(waiter.follow_ups), True
            job.on_end.append(partial(self._end, job))
            place = self._places.pop(waiter.entity)
            self._following += [other for other in place.waiters if other.job is job]
            if others := [other for other in place.waiters if other.job is not job]:
                self._places[waiter.entity] = _Place(others)
        self._started[job].sent += 1
        self._starts.append(self._now())
        self._in_flight += 1

    def _leave(self, waiter: _Waiter) -> None:
        place = self._places.get(waiter.entity)
        for waiters in (self._following, place.waiters if place else []):
            if waiter in waiters:
                waiters.remove(waiter)
        if place and not place.waiters and place.due is None:
            del self._places[waiter.entity]
        self._wake()

    def _end(self, job: Job) -> None:
        done = self._started.pop(job)
        self._usual_requests.setdefault(done.follow_ups, _Mean()).add(done.sent)

    def _forget_absent(self) -> None:
        oldest = self._now() - PLACE_KEPT_SECONDS
        for entity, place in list(self._places.items()):
            if not place.waiters and place.due is not None and place.due < oldest:
                del self._places[entity]

    def _requests(self, follow_ups: int) -> float:
        usual = self._usual_requests.get(follow_ups)
        return usual.value if usual else 1 + follow_ups

    def _ahead(self, entity: str, rank: int) -> tuple[list[int], list[tuple[float, int]]]:
        """The jobs before the entity's, which has `rank` of its own before it.

        First the follow-ups of each that waits, then the same of each that is due, with its time.
        """
        now, rounds, waiting, due = self._now(), rank + 1, list[int](), []
        for name, place in self._places.items():
            if name == entity:
                rounds = rank
            if place.waiters:
                waiting += (waiter.follow_ups for waiter in place.waiters[:rounds])
            elif rounds and place.due is not None and place.due >= now - LATE_SECONDS:
                due.append((place.due - now, place.follow_ups))
        return waiting, sorted(due)

    def _estimate(self, entity: str, rank: int, follow_ups: int, present: bool = False) -> float:
        """Seconds until a job's turn: the first moment at which nobody ahead needs the service."""
        service, held = self.service, self._health.held(self.service.owner)[0]
        owed = sum(max(0, self._requests(j.follow_ups) - j.sent) for j in self._started.values())
        owed = max(owed, len(self._following))
        # A waiter can slip in between a started job's requests, but that is not promised.
        seated = self._in_flight + (len(self._following) if present else owed)

        def after(requests: float) -> float:
            paced = self._pace(requests + owed + min(service.calls, 1 + follow_ups), held)
            rounds = max(0, requests + seated + 1 - service.at_once) / service.at_once
            return max(paced, held + rounds * self._latency.value * _MARGIN)

        waiting, due = self._ahead(entity, rank)
        ahead = sum(map(self._requests, waiting))
        for seconds, theirs in due:
            if seconds > after(ahead) + LATE_SECONDS:
                break
            ahead += self._requests(theirs)
        return after(ahead)

    def _expected(self, waiter: _Waiter) -> float:
        """Seconds until a waiter's turn."""
        if waiter in self._following:
            held = self._health.held(self.service.owner)[0]
            return self._pace(self._following.index(waiter) + 1, held)
        rank = self._places[waiter.entity].waiters.index(waiter)
        return self._estimate(waiter.entity, rank, waiter.follow_ups, present=True)

    def _report(self, waiter: _Waiter, scope: Scope) -> None:
        wait = self._expected(waiter)
        waiter.job.expected_at = self._now() + wait
        if scope.complete_by is not None and waiter not in self._following:
            rank = self._places[waiter.entity].waiters.index(waiter)
            number = 1 + len(self._ahead(waiter.entity, rank)[0])
            about = f", about {duration(wait)}" if wait else ""
            if number != waiter.number:
                waiter.number, source = number, self.service.owner
                scope.progress(f"Waiting for {source}: place {number} in its queue{about}.")

    def _refusal(self, waiter: _Waiter, scope: Scope, cause: str = "") -> Skipped:
        place = self._places.get(waiter.entity)
        if place and waiter in place.waiters:
            place.waiters.remove(waiter)
        if scope.optional:
            wait = self._estimate(waiter.entity, 0, waiter.follow_ups)
        else:
            wait = self.promise(waiter.entity, waiter.follow_ups)
        cause = cause or self._health.held(self.service.owner, waiter.entity)[1]
        return skipped(cause, wait or _LOOK_SECONDS, self.service.advice)


class Queues:
    """Every service's queue, and the holds that they obey. Without pacing only the holds apply."""

    def __init__(self, clock: Clock, pacing: bool) -> None:
        self._clock, self._pacing = clock, pacing
        self.health = Health(clock)
        self._queues: dict[str, Queue] = {}

    @asynccontextmanager
    async def turn(self, service: Service, follow_ups: int = 0) -> AsyncIterator[None]:
        """Lasts for one request. Raises Skipped, with a time to come back, if that is far off."""
        if not self._pacing:
            self.check_held(service.owner)
            if job := JOB.get():
                job.started = True
            yield
        elif job := JOB.get():
            async with self._queue(service).turn(job, follow_ups):
                yield
        else:
            job = Job()
            async with job.running(inf), self._queue(service).turn(job, follow_ups):
                yield

    def hold(self, service: Service, asked_for: float | None = None) -> float | None:
        """Stay away for as long as the service asked, or else for its cooldown."""
        seconds = asked_for or (service.cooldown if self._pacing else None)
        if seconds:
            self.health.hold(service.owner, seconds, THROTTLED)
        return seconds

    def check_held(self, source: str) -> None:
        """Raise Skipped if the source is being left alone."""
        if cause := self.health.held(source, current().entity)[1]:
            raise skipped(cause, self.come_back(source))

    def come_back(self, source: str) -> float:
        """In how many seconds the present caller can ask the source again. Its place is kept."""
        scope, queue = current(), self._queues.get(source)
        if queue and not scope.optional:
            return queue.promise(scope.entity)
        return self.health.held(source, scope.entity)[0]

    def _queue(self, service: Service) -> Queue:
        if service.name not in self._queues:
            if len(self._queues) >= _IDLE_QUEUES_KEPT:  # Each site that is read has one.
                self._queues = {name: q for name, q in self._queues.items() if not q.idle()}
            self._queues[service.name] = Queue(service, self._clock, self.health)
        queue = self._queues[service.name]
        queue.service = service  # A site's crawl delay can change.
        return queue


def skipped(cause: str, wait: float, advice: str = "") -> Skipped:
    when = f"{cause}; asked again" if cause else "it may be asked again"
    return Skipped(f"{when} in {duration(wait)}{advice}", retry_after=wait)
