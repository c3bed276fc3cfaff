"""Rate limits: a token bucket per key, and each entity's queries of outside services."""

from collections.abc import Callable
from functools import partial
from math import inf

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import RateLimited
from toolrooms.engine.storage.store import Store
from toolrooms.engine.text import duration

UPSTREAM_SECONDS = 3.0


class Buckets:
    """A token bucket for each key: `burst` uses at once, then one every `interval` seconds."""

    def __init__(self, clock: Clock, interval: float, burst: float, enabled: bool = True) -> None:
        self._clock, self._interval, self._enabled = clock, interval, enabled
        self._slack = interval * (max(burst, 1) - 1)
        self._full_at: dict[str, float] = {}
        self._sweep_at = 1024

    def wait(self, key: str) -> float:
        """Seconds until the key may be used."""
        full_at = self._full_at.get(key)
        return max(0.0, full_at - self._slack - self._clock.monotonic()) if full_at else 0.0

    def take(self, key: str) -> float:
        """Take a token and return 0; or, if there is none, return the seconds to wait."""
        if not self._enabled:
            return 0.0
        if wait := self.wait(key):
            return wait
        now = self._clock.monotonic()
        self._full_at[key] = max(self._full_at.get(key, now), now) + self._interval
        if len(self._full_at) > self._sweep_at:
            self._full_at = {key: at for key, at in self._full_at.items() if at > now}
            self._sweep_at = 2 * len(self._full_at) + 1024
        return 0.0

    def refund(self, key: str) -> None:
        if key in self._full_at:
            self._full_at[key] -= self._interval


class TooSoon(RateLimited):
    """The entity queried too recently, so its command has sent nothing."""


class QueryLimit:
    """One upstream query per entity in each interval, across doors and restarts."""

    def __init__(self, store: Store | None, clock: Clock, enabled: bool) -> None:
        self._store, self._clock, self._enabled = store, clock, enabled
        self._last: dict[str, float] = {}

    def wait(self, entity: str, interval: float) -> float:
        """Seconds until the entity may query again."""
        if not self._enabled:
            return 0.0
        now = self._clock.monotonic()
        # Monotonic time does not survive a restart, so the wall time is stored.
        if entity not in self._last:
            stored = self._store.get(("turn", entity), 0.0) if self._store else 0.0
            ago = self._clock.time() - stored
            self._last[entity] = now - ago if ago >= 0 else -inf
        return max(0.0, self._last[entity] + interval - now)

    def take(self, entity: str, interval: float) -> Callable[[], None]:
        """Count one query or raise TooSoon. Calling the result refunds the query."""
        if not self._enabled:
            return lambda: None
        if wait := self.wait(entity, interval):
            message = f"One query every {interval:g} s here. Try again in {duration(wait)}."
            raise TooSoon(message, retry_after=wait)
        before = self._last[entity]
        self._set(entity, self._clock.monotonic())
        return partial(self._set, entity, before)

    def _set(self, entity: str, last: float) -> None:
        self._last[entity] = last
        date = max(0.0, self._clock.time() - (self._clock.monotonic() - last))
        if self._store:
            self._store.submit(lambda txn: txn.put(("turn", entity), date))
