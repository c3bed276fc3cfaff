"""An outside service's manners, and the pacing that keeps to them."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from engine.clock import Clock
from engine.failures import Skipped
from engine.scope import current
from engine.text import duration

FOLLOW_UP_PATIENCE = 12.0


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    calls: int = 10
    """At most this many requests in any `seconds`."""
    seconds: float = 1.0
    at_once: int = 8
    patience: float = 1.0
    """How long a command's first request waits for its turn before the service is skipped."""
    cooldown: float = 60.0
    """How long to stay away after being throttled, where the service does not say."""
    timeout: float | None = None
    """Time for one request, where the `upstream_seconds` setting does not suit."""
    built_in: bool = True
    """False for an address that the operator chose, which the mirror setting leaves alone."""
    timeless: bool = False
    """True if it reads nothing from the world, as a model does: no bound or rate limit applies."""
    advice: str = ""


class Pacer:
    def __init__(self, clock: Clock, enabled: bool) -> None:
        self._clock, self._enabled = clock, enabled
        self._starts: dict[str, deque[float]] = {}
        self._seats: dict[str, asyncio.Semaphore] = {}
        self._held_until: dict[str, float] = {}

    def hold(self, service: Service, asked_for: float | None = None) -> float | None:
        """Stay away for as long as the service asked, or else for its cooldown."""
        seconds = asked_for or (service.cooldown if self._enabled else None)
        if seconds:
            self._held_until[service.name] = self._clock.time() + seconds
        return seconds

    def held(self, name: str) -> float:
        return max(0.0, self._held_until.get(name, 0.0) - self._clock.time())

    def check(self, service: Service) -> None:
        if wait := self.held(service.name):
            raise Skipped(f"throttled; asked again in {duration(wait)}", retry_after=wait)

    @asynccontextmanager
    async def turn(self, service: Service) -> AsyncIterator[None]:
        """Wait briefly for the service's next slot, or raise Skipped."""
        self.check(service)
        if not self._enabled:
            yield
            return
        asked = current().tally.services
        patience = max(service.patience, FOLLOW_UP_PATIENCE * (service.name in asked))
        starts = self._starts.setdefault(service.name, deque(maxlen=service.calls))
        now = self._clock.time()
        wait = max(0.0, starts[0] + service.seconds - now) if len(starts) == service.calls else 0.0
        if wait > patience:
            message = f"it may be asked again in {duration(wait)}{service.advice}"
            raise Skipped(message, retry_after=wait)
        starts.append(now + wait)
        asked.add(service.name)
        if wait:
            await self._clock.sleep(wait)
        async with self._seats.setdefault(service.name, asyncio.Semaphore(service.at_once)):
            self.check(service)
            yield
