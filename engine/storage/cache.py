"""A room's size-limited cache of upstream answers. The soonest to expire are evicted first."""

import hashlib
from contextlib import suppress
from typing import NamedTuple

from toolrooms.engine.clock import Clock
from toolrooms.engine.storage.store import Damaged, Store, Transaction

HOURS_6 = 6 * 3600.0
MINUTES_10 = 600.0


class CacheEntry(NamedTuple):
    expires: float
    value: bytes
    stored: float | None = None
    """When it was put here. An entry that 0.1.0 wrote does not say."""


class Cache:
    def __init__(self, store: Store, clock: Clock, room: str, max_bytes: int) -> None:
        self._store, self._clock, self._max_bytes = store, clock, max_bytes
        self.room = room
        self.hits = self.misses = self.clearings = 0

    def get(self, key: str) -> CacheEntry | None:
        """A live entry. A damaged one is a miss."""
        with suppress(Damaged):
            entry = self._store.get(("cache", self.room, _digest(key)))
            if entry and entry[0] > self._clock.time():
                self.hits += 1
                return CacheEntry(*entry)
        self.misses += 1
        return None

    async def put(self, key: str, value: bytes, expires: float) -> None:
        if len(value) > self._max_bytes:
            return
        digest, now = _digest(key), self._clock.time()

        def write(txn: Transaction) -> None:
            entries, size = txn.get(("cache-size", self.room), (0, 0))
            doomed = {}
            with suppress(Damaged):
                if old := txn.get(("cache", self.room, digest)):
                    doomed[self._place(old[0], digest)] = len(old[1])
            size += len(value) - sum(doomed.values())
            for place, length in txn.items(("cache-order", self.room)):
                sweeping = place[2] < _stamp(now) and len(doomed) < 50
                if size <= self._max_bytes and not sweeping:
                    break
                if place not in doomed:
                    doomed[place] = length
                    size -= length
            for place in doomed:
                txn.delete(place)
                txn.delete(("cache", self.room, place[3]))
            txn.put(("cache", self.room, digest), (expires, value, now))
            txn.put(self._place(expires, digest), len(value))
            txn.put(("cache-size", self.room), (entries + 1 - len(doomed), size))

        await self._store.write(write)

    def size(self) -> tuple[int, int]:
        """Entries and bytes."""
        entries, size = self._store.get(("cache-size", self.room), (0, 0))
        return entries, size

    async def clear(self) -> None:
        def write(txn: Transaction) -> None:
            txn.clear(("cache", self.room))
            txn.clear(("cache-order", self.room))
            txn.delete(("cache-size", self.room))

        await self._store.write(write)
        self.clearings += 1

    def _place(self, expires: float, digest: str) -> tuple[str, ...]:
        return ("cache-order", self.room, _stamp(expires), digest)


def cached_rooms(store: Store) -> list[str]:
    """The rooms with entries in the store, those since removed from the world included."""
    with store.reading() as txn:
        return [key[1] for key in txn.keys(("cache-size",))]


def _stamp(moment: float) -> str:
    return f"{int(moment * 1000):015d}"


def _digest(key: str) -> str:
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=16).hexdigest()
