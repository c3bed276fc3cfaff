"""The one way to ask a source: cache, health, rate limit, shared flight, span and deadline."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from engine.clock import Clock
from engine.failures import (
    Failure,
    NotFound,
    RateLimited,
    SourceFailure,
    SpendCap,
    TimedOut,
    Trouble,
    Unconfigured,
)
from engine.observability.tracing import Telemetry
from engine.scope import current, within
from engine.storage.cache import HOURS_6
from engine.storage.store import StoreError
from engine.upstream.availability import Health

T = TypeVar("T")


adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass(slots=True)
class _Flight:
    task: "asyncio.Task[tuple[Any, list[Trouble]]]"
    waiters: int = 0


class SourceCalls:
    def __init__(self, clock: Clock, telemetry: Telemetry, seconds: float) -> None:
        self._clock, self._telemetry, self._seconds = clock, telemetry, seconds
        self._flights: dict[str, _Flight] = {}
        self.health = Health(clock)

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
        if scope.cache and (entry := scope.cache.get(key)):
            try:
                value: T = adapter(shape).validate_json(entry[1])
            except ValidationError:
                pass  # Cached by a release whose shape differed.
            else:
                scope.tally.hits += 1
                scope.tally.expires = min(scope.tally.expires, entry[0])
                return value

        flight = self._flights.get(key)
        if flight is None:
            self.health.check(source)
            scope.charge()
            flight = _Flight(asyncio.create_task(self._fly(source, fetch, watched)))
            self._flights[key] = flight
        scope.tally.misses += 1
        flight.waiters += 1
        try:
            value, trouble = await asyncio.shield(flight.task)
            scope.note(*trouble)
            lifetime = 0.0 if trouble else ttl(value) if callable(ttl) else ttl
            expires = self._clock.time() + lifetime
            scope.tally.expires = min(scope.tally.expires, expires)
            if scope.cache and lifetime:
                try:
                    await scope.cache.put(key, adapter(shape).dump_json(value), expires)
                except StoreError as error:
                    scope.note(error.trouble("cache"))
            return value
        finally:
            # The flight stays until its answer is in the cache, so no asker falls between them.
            flight.waiters -= 1
            if not flight.waiters:
                flight.task.cancel()
                del self._flights[key]

    async def _fly(
        self, source: str, fetch: Callable[[], Awaitable[T]], watched: bool
    ) -> tuple[T, list[Trouble]]:
        span = self._telemetry.span(f"ask {source}", {"toolrooms.source": source})
        try:
            with span, within(trouble=[]) as scope:
                try:
                    async with asyncio.timeout(self._seconds):
                        value = await fetch()
                except TimeoutError:
                    raise TimedOut(f"no answer within {self._seconds:g} s") from None
        except SourceFailure as failure:
            if watched:
                self.health.failed(source, failure)
            raise
        except NotFound:
            if watched:
                self.health.answered(source)
            raise
        if watched:
            self.health.answered(source)
        return value, scope.trouble


async def gather(asks: Mapping[str, Awaitable[T]]) -> dict[str, T | Failure]:
    """Run asks side by side. A Failure is an outcome, except that a rate limit stops them all."""

    async def outcome(ask: Awaitable[T]) -> T | Failure:
        try:
            return await ask
        except Failure as failure:
            return failure

    outcomes = await asyncio.gather(*map(outcome, asks.values()))
    for result in outcomes:
        if isinstance(result, RateLimited):
            raise result
    return dict(zip(asks, outcomes, strict=True))


def answers(outcomes: Mapping[str, T | Failure]) -> dict[str, T]:
    """The sources that answered. The rest are noted as trouble; if none answered, that fails."""
    failures = {name: out for name, out in outcomes.items() if isinstance(out, Failure)}
    current().note(*(failure.trouble(name) for name, failure in failures.items()))
    if len(failures) < len(outcomes):
        return {name: out for name, out in outcomes.items() if not isinstance(out, Failure)}
    reasons = "; ".join(f"{name}: {failure.message}" for name, failure in failures.items())
    waits = [failure.retry_after for failure in failures.values() if failure.retry_after]
    kinds = {failure.kind for failure in failures.values()}
    asked = not kinds <= {"skipped", "unconfigured", "spend_cap"}
    message = f"No source {'answered' if asked else 'could be asked'}. {reasons}"
    if kinds == {"unconfigured"}:
        raise Unconfigured(message)
    if "spend_cap" in kinds and not asked:
        raise SpendCap(message, retry_after=min(waits, default=None))
    raise SourceFailure(message, retry_after=min(waits, default=None))


async def sole(source: str, ask: Awaitable[T]) -> T:
    """The answer of a command's only source, which is named in the trouble if it fails."""
    try:
        return await ask
    except SourceFailure as failure:
        return answers({source: failure})[source]
