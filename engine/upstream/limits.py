"""Rate limits: a token bucket per key, and each entity's turn at the upstream."""

from engine.clock import Clock
from engine.failures import RateLimited
from engine.storage.store import Store
from engine.text import duration

UPSTREAM_SECONDS = 3.0


class Buckets:
    """`burst` uses at once for each key, then one every `interval` seconds."""

    def __init__(self, clock: Clock, interval: float, burst: float, enabled: bool = True) -> None:
        self._clock, self._interval, self._enabled = clock, interval, enabled
        self._slack = interval * (max(burst, 1) - 1)
        self._full_at: dict[str, float] = {}
        self._sweep_at = 1024

    def wait(self, key: str) -> float:
        """Seconds until the key may be used."""
        full_at = self._full_at.get(key)
        return max(0.0, full_at - self._slack - self._clock.time()) if full_at else 0.0

    def take(self, key: str) -> float:
        """Use the key once and return 0; or leave it and return the seconds to wait."""
        if not self._enabled:
            return 0.0
        if wait := self.wait(key):
            return wait
        now = self._clock.time()
        self._full_at[key] = max(self._full_at.get(key, now), now) + self._interval
        if len(self._full_at) > self._sweep_at:
            self._full_at = {key: at for key, at in self._full_at.items() if at > now}
            self._sweep_at = 2 * len(self._full_at) + 1024
        return 0.0

    def refund(self, key: str) -> None:
        if key in self._full_at:
            self._full_at[key] -= self._interval


class Turns:
    """One upstream query per entity in each interval, across doors and restarts."""

    def __init__(self, store: Store, clock: Clock, enabled: bool) -> None:
        self._store, self._clock, self._enabled = store, clock, enabled
        self._last: dict[str, float] = {}

    def take(self, entity: str, interval: float) -> None:
        if not self._enabled:
            return
        now = self._clock.time()
        last = self._last.get(entity) or self._store.get(("turn", entity), 0.0)
        if last <= now and (wait := last + interval - now) > 0:
            raise RateLimited(
                f"One query every {interval:g} s here. Try again in {duration(wait)}.",
                retry_after=wait,
            )
        self._last[entity] = now
        self._store.submit(lambda txn: txn.put(("turn", entity), now))
