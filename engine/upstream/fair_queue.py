"""One service's queue.

Entities are served round-robin, one job each. A started job's further requests ("follow-ups") go
before any new job. An entity that cannot wait is promised a time to come back, and keeps its place
until then. "Patience" is how many seconds a caller will wait in line.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import Skipped
from toolrooms.engine.scope import Scope, current
from toolrooms.engine.text import duration
from toolrooms.engine.upstream.availability import Health
from toolrooms.engine.upstream.jobs import Job
from toolrooms.engine.upstream.pace import Pace
from toolrooms.engine.upstream.service import Service

MAX_PLACES = 500
MAX_JOBS_EACH = 32
PLACE_KEPT_SECONDS = 600.0
LATE_SECONDS = 3.0
"""An entity that is this late keeps its place, but others are no longer held back for it."""
SAME_COMMAND_PATIENCE = 12.0
PROMISED_PATIENCE = 30.0
"""Patience for an entity that came back on time, and for a job started at another service."""
FOLLOW_UP_PATIENCE = 120.0
_STEP_SECONDS = 1.0
_REPORT_SECONDS = 5.0
_MARGIN = 1.05
"""A safety factor on estimated latency. Without it, delays add up and promised times slip."""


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
    """How long it may wait when it comes back. A distant promise is less exact, so gets more."""
    follow_ups: int = 0


@dataclass(slots=True)
class _Started:
    follow_ups: int
    sent: int = 0


class FairQueue:
    def __init__(self, service: Service, clock: Clock, health: Health) -> None:
        self.pace, self._health = Pace(service, clock), health
        self._now, self._sleep = clock.monotonic, clock.sleep
        self._places: dict[str, _Place] = {}
        """Keyed by entity, in the order in which they will be served."""
        self._following: list[_Waiter] = []
        self._started: dict[Job, _Started] = {}

    @property
    def service(self) -> Service:
        return self.pace.service

    def idle(self) -> bool:
        self._forget_absent()
        return not (self._places or self._started or self.pace.wait(1) > 0)

    @asynccontextmanager
    async def slot(self, job: Job, follow_ups: int) -> AsyncIterator[Callable[[], None]]:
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
        try:
            with self.pace.request() as sent:
                yield sent
        finally:
            self._wake()

    def promise(self, entity: str, follow_ups: int | None = None) -> float:
        """Keep a place for the entity, and say in how many seconds it will be served."""
        self._forget_absent()
        kept = entity in self._places or len(self._places) < MAX_PLACES
        place = self._places.setdefault(entity, _Place()) if kept else _Place()
        if follow_ups is not None:
            place.follow_ups = follow_ups
        wait = self._estimate(entity, len(place.waiters), place.follow_ups)
        wait = max(wait, self._held(entity))
        place.due = self._now() + wait
        place.patience = min(PROMISED_PATIENCE + wait / 3, FOLLOW_UP_PATIENCE)
        if kept:
            self._move_up(entity, place.due)
        return wait

    def _move_up(self, entity: str, due: float) -> None:
        """Move the entity ahead of absent entities whose promised time is later than its own."""
        names = list(self._places)
        for number, name in enumerate(names[: names.index(entity)]):
            other = self._places[name]
            if not other.waiters and (other.due or 0.0) > due + LATE_SECONDS:
                names.insert(number, entity)
                self._places = {name: self._places[name] for name in names}
                return

    def _join(self, waiter: _Waiter, scope: Scope) -> float:
        """Add the waiter to the queue, and return its patience in seconds."""
        patience = self.service.patience
        if waiter.job in self._started:
            self._following.append(waiter)
            patience = FOLLOW_UP_PATIENCE
        else:
            self._forget_absent()
            place = self._places.get(waiter.entity)
            full = len(place.waiters) >= MAX_JOBS_EACH if place else len(self._places) >= MAX_PLACES
            if full:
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
            held = self._held(waiter.entity)
            delay = max(held, self._delay(waiter)) if self._first() is waiter else inf
            if delay <= 1e-6:
                return
            # If the hold is on this entity alone, refuse: waiting at the front would block the
            # rest.
            held_alone = held > self._held() + _STEP_SECONDS
            if held_alone or self._now() + held > give_up + _STEP_SECONDS:
                raise self._refusal(waiter, scope)
            if self._now() >= report_at:
                report_at = self._now() + _REPORT_SECONDS
                self._report(waiter, scope)
            if delay < inf:  # In short steps, since a job that ends early frees its requests.
                await self._sleep(min(delay, _STEP_SECONDS))
            else:
                waiter.woken.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_STEP_SECONDS):
                        await waiter.woken.wait()

    def _held(self, entity: str | None = None) -> float:
        return self._health.held(self.service.owner, entity)[0]

    def _first(self) -> _Waiter | None:
        """Who goes next, if there is room for another request."""
        if self.pace.in_flight >= self.service.at_once:
            return None
        lined_up = (place.waiters[0] for place in self._places.values() if place.waiters)
        return self._following[0] if self._following else next(lined_up, None)

    def _wake(self) -> None:
        if first := self._first():
            first.woken.set()

    def _delay(self, waiter: _Waiter) -> float:
        """Seconds until the rate limit has room for this job's requests and for started jobs'."""
        if waiter.job in self._started:
            return self.pace.wait(1)
        reserved = sum(max(0, 1 + job.follow_ups - job.sent) for job in self._started.values())
        last = self.pace.wait(min(self.service.calls, reserved + 1 + waiter.follow_ups))
        return max(self.pace.wait(1), last - waiter.follow_ups * self.pace.latency.value)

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
        self.pace.job_ended(done.follow_ups, done.sent)

    def _forget_absent(self) -> None:
        oldest = self._now() - PLACE_KEPT_SECONDS
        for entity, place in list(self._places.items()):
            if not place.waiters and place.due is not None and place.due < oldest:
                del self._places[entity]

    def _ahead(self, entity: str, rank: int) -> tuple[list[int], list[tuple[float, int]]]:
        """The jobs ahead of the entity's job, which has `rank` of the entity's own ahead of it.

        Returns the follow-up count of each waiting job, and (seconds until due, follow-up count)
        for each entity that was promised a time.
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
        service, pace, held = self.service, self.pace, self._held()
        owed = sum(max(0, pace.job_size(j.follow_ups) - j.sent) for j in self._started.values())
        owed = max(owed, len(self._following))
        # A present waiter can go between a started job's requests. An absent one cannot count on
        # it.
        seated = self.pace.in_flight + (len(self._following) if present else owed)

        def after(requests: float) -> float:
            paced = self.pace.wait(requests + owed + min(service.calls, 1 + follow_ups), held)
            rounds = max(0, requests + seated + 1 - service.at_once) / service.at_once
            return max(paced, held + rounds * self.pace.latency.value * _MARGIN)

        waiting, due = self._ahead(entity, rank)
        ahead = sum(map(self.pace.job_size, waiting))
        for seconds, theirs in due:
            if seconds > after(ahead) + LATE_SECONDS:
                break
            ahead += self.pace.job_size(theirs)
        return after(ahead)

    def _expected(self, waiter: _Waiter) -> float:
        """Seconds until a waiter's turn."""
        if waiter in self._following:
            return self.pace.wait(self._following.index(waiter) + 1, self._held())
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
        return skipped(cause, wait or _STEP_SECONDS, self.service.advice)


def skipped(cause: str, wait: float, advice: str = "") -> Skipped:
    when = f"{cause}; asked again" if cause else "it may be asked again"
    return Skipped(f"{when} in {duration(wait)}{advice}", retry_after=wait)
