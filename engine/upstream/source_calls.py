"""The one way to ask a source: cache, health, rate limit, sharing, span and deadline."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import count
from math import inf
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ValidationError

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import (
    Failure,
    NotFound,
    Outage,
    Rejected,
    Skipped,
    SourceFailure,
    Throttled,
    TimedOut,
    Trouble,
    Unreachable,
)
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.scope import current, within
from toolrooms.engine.storage.cache import HOURS_6
from toolrooms.engine.storage.store import StoreError
from toolrooms.engine.upstream.fair_queue import skipped
from toolrooms.engine.upstream.jobs import Job
from toolrooms.engine.upstream.queues import Queues
from toolrooms.engine.upstream.recording import Recorder
from toolrooms.engine.upstream.retries import retry_if_complete
from toolrooms.engine.validation import adapter

SHORT_WAIT = 3.0
"""Seconds to wait for a slow source once there are other hits, or for a shared, queued call."""
SOONEST_RETRY = 1.0
_PASSING = (Outage, Unreachable, TimedOut, Throttled)
_PASSING_KINDS = {failure.kind for failure in _PASSING}

T = TypeVar("T")


class _Ask(NamedTuple, Generic[T]):
    source: str
    key: str
    shape: type[T]
    fetch: Callable[[], Awaitable[T]]
    ttl: float | Callable[[T], float]
    watched: bool


@dataclass(slots=True)
class _SharedCall:
    job: Job
    task: "asyncio.Task[tuple[Any, list[Trouble]]]"
    complete: bool
    waiters: int = 0


class _Partial(SourceFailure):
    """Carries an incomplete answer through the retry loop, since a retry may complete it."""

    def __init__(self, value: Any, trouble: list[Trouble], wait: float) -> None:
        super().__init__("", retry_after=wait)
        self.value, self.noted = value, trouble


class SourceCalls:
    def __init__(
        self,
        clock: Clock,
        telemetry: Telemetry,
        queues: Queues,
        seconds: float,
        recorder: Recorder | None = None,
    ) -> None:
        self.recorder = recorder or Recorder()
        self._clock, self._telemetry, self._seconds = clock, telemetry, seconds
        self._under_way: dict[str, _SharedCall] = {}
        self._queues, self.health = queues, queues.health

    async def ask(
        self,
        source: str,
        question: str,
        shape: type[T],
        fetch: Callable[[], Awaitable[T]],
        *,
        ttl: float | Callable[[T], float] = HOURS_6,
        watched: bool = True,
    ) -> T:
        """The source's answer to a question under the scope's bound.

        An answer that came with trouble is partial: it is returned, but not cached. Nor is one
        whose `ttl` is 0. `watched=False` keeps a source of many sites out of the health records.
        """
        scope = current()
        key = f"{source}\n{question}\n{scope.bound or ''}{scope.lane}"
        ask = _Ask(source, key, shape, fetch, ttl, watched)
        return await self.recorder.answer(source, question, shape, partial(self._answer, ask))

    async def _answer(self, ask: _Ask[T]) -> T:
        scope, source = current(), ask.source
        attempts = count()

        async def attempt() -> T:
            if scope.cache and not scope.fresh and (entry := scope.cache.get(ask.key)):
                try:
                    value: T = adapter(ask.shape).validate_json(entry.value)
                except ValidationError:
                    pass  # Cached by a release whose shape differed.
                else:
                    scope.tally.hits += 1
                    scope.tally.expires = min(scope.tally.expires, entry.expires)
                    scope.tally.oldest = min(scope.tally.oldest, entry.stored or inf)
                    return value
            # However often one command asks, it counts once against the source's health.
            return await self._shared(ask, strike=not next(attempts))

        def worth(failure: Failure) -> bool:
            if not isinstance(failure, (*_PASSING, Skipped, _Partial)) or not failure.gap:
                return False
            if scope.tally.dollars != spent and not isinstance(failure, Skipped):
                return False  # Do not repeat a call that was billed.
            scope.progress(f"Waiting to ask {source} again: {failure.message or 'it broke off'}.")
            return True

        spent = scope.tally.dollars
        try:
            return await retry_if_complete(self._clock, attempt, worth)
        except _Partial as answer:
            scope.note(*answer.noted)
            value: T = answer.value
            return value

    async def _shared(self, ask: _Ask[T], strike: bool) -> T:
        """Join the in-flight call for this key, or start one, and cache its answer."""
        scope, source, key, ttl = current(), ask.source, ask.key, ask.ttl
        complete = scope.complete_by is not None
        call = self._under_way.get(key)
        if call is None or (call.task.done() and not _is_whole(call.task)):
            if self.health.held(source, scope.entity)[0]:
                with self._span(source):  # So that `trace` shows it.
                    self._queues.check_held(source)
            scope.reserve()
            job = Job()
            task = asyncio.create_task(self._fetch(ask, job, strike))
            call = self._under_way[key] = _SharedCall(job, task, complete)
        scope.tally.misses += 1
        call.waiters += 1
        try:
            if call.complete and not complete:
                await asyncio.wait([call.task], timeout=SHORT_WAIT)
                if call.job.expected_at and not (call.job.started or call.task.done()):
                    wait = call.job.expected_at - self._clock.monotonic()
                    raise skipped("", max(wait, SOONEST_RETRY))
            value: T
            value, trouble = await asyncio.shield(call.task)
            lifetime = 0.0 if trouble else ttl(value) if callable(ttl) else ttl
            expires = self._clock.time() + lifetime
            scope.tally.expires = min(scope.tally.expires, expires)
            if waits := [t.retry_after for t in trouble if t.gap and t.retry_after]:
                raise _Partial(value, trouble, max(waits))
            scope.note(*trouble)
            if scope.cache and lifetime:
                try:
                    await scope.cache.put(key, adapter(ask.shape).dump_json(value), expires)
                    if scope.fresh:  # Whole replies that were kept for reuse are now out of date.
                        scope.cache.clearings += 1
                except StoreError as error:
                    scope.note(error.trouble("cache").model_copy(update={"gap": False}))
            return value
        finally:
            # Keep the call listed until its answer is cached, or a new caller would ask again.
            call.waiters -= 1
            if not call.waiters:
                call.task.cancel()
                if self._under_way.get(key) is call:
                    del self._under_way[key]

    def _span(self, source: str) -> AbstractContextManager[object]:
        return self._telemetry.span(f"ask {source}", {"toolrooms.source": source})

    async def _fetch(self, ask: _Ask[T], job: Job, strike: bool) -> tuple[T, list[Trouble]]:
        """Every call of a source that is not answered from the cache passes through here."""
        source = ask.source
        seconds = max(self._seconds, current().wait_left(self._clock))
        with self._span(source), within(trouble=[], carry_on=None) as scope:
            try:
                try:
                    async with job.running(seconds):
                        value = await ask.fetch()
                except TimeoutError:
                    # Requests have their own timeouts, so a started job that runs long is not the
                    # service's fault.
                    strike = strike and not job.started
                    raise TimedOut(f"no answer within {seconds:g} s") from None
            except SourceFailure as failure:
                if not isinstance(failure, Skipped):
                    scope.tally.charged = True
                if ask.watched:
                    self.health.failed(source, failure, scope.entity, strike)
                self._set_retry_after(source, failure)
                raise
            except NotFound:
                self._answered(ask)
                raise
            self._answered(ask)
            return value, [self._with_retry_after(source, trouble) for trouble in scope.trouble]

    def _answered(self, ask: _Ask[T]) -> None:
        current().tally.charged = True
        if ask.watched:
            self.health.answered(ask.source)

    def _set_retry_after(self, source: str, failure: SourceFailure) -> None:
        """Set the failure's `retry_after`, if a retry may help."""
        held = self.health.held(source, current().entity)[0]
        if isinstance(failure, _PASSING) or (held and not isinstance(failure, Skipped | Rejected)):
            wait = self._queues.come_back(source)
            failure.retry_after = max(failure.retry_after or 0, wait, SOONEST_RETRY)

    def _with_retry_after(self, source: str, trouble: Trouble) -> Trouble:
        if trouble.source != source or trouble.kind not in _PASSING_KINDS:
            return trouble
        wait = max(trouble.retry_after or 0, self._queues.come_back(source), SOONEST_RETRY)
        return trouble.model_copy(update={"retry_after": wait})


def _is_whole(task: "asyncio.Task[tuple[Any, list[Trouble]]]") -> bool:
    return not (task.cancelled() or task.exception() or task.result()[1])
