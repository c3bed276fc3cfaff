"""Which commands have been received, so that one sent twice runs once.

Replies stay in memory, since one may hold a secret. Only the fact of receipt is stored.
"""

import asyncio
import hashlib
from collections import OrderedDict
from typing import Any, NamedTuple

from toolrooms.engine.clock import Clock
from toolrooms.engine.storage.store import Store, Transaction

KEPT_SECONDS = 600
MAX_RECEIPTS = 50_000
MAX_REPLY_BYTES = 32 * 2**20
_TABLE = "mqtt-receipt"


class Kept(NamedTuple):
    reply: dict[str, Any]
    size: int


def receipt(entity: str, label: str | int | bytes, line: str) -> str:
    return hashlib.sha256(ascii((entity, label, line)).encode()).hexdigest()[:32]


class Receipts:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        stored = sorted(store.items((_TABLE,)), key=lambda item: item[1])
        now, ticks = clock.time(), clock.monotonic()
        self._received = OrderedDict((key[1], ticks - max(0.0, now - at)) for key, at in stored)
        """When each came, on the monotonic clock. The store has the date."""
        self._replies: OrderedDict[str, Kept] = OrderedDict()
        self._bytes = 0

    def __contains__(self, key: str) -> bool:
        return key in self._received and self._fresh(key)

    def reply(self, key: str) -> dict[str, Any] | None:
        return self._replies[key].reply if key in self._replies else None

    async def note(self, key: str, durably: bool) -> None:
        """Record a command before it runs. Only one that changes the world waits for the disk."""
        now, old = self._clock.time(), []
        while self._received:
            oldest = next(iter(self._received))
            if self._fresh(oldest) and len(self._received) < MAX_RECEIPTS:
                break
            self._drop(oldest)
            old.append(oldest)

        def write(txn: Transaction) -> None:
            for stale in old:
                txn.delete((_TABLE, stale))
            txn.put((_TABLE, key), now)

        stored = self._store.submit(write)
        if durably:
            await asyncio.wrap_future(stored)
        self._received[key] = self._clock.monotonic()

    def keep(self, key: str, reply: dict[str, Any], size: int) -> None:
        if key in self._received:
            self._replies[key] = Kept(reply, size)
            self._bytes += size
            while self._bytes > MAX_REPLY_BYTES:
                self._bytes -= self._replies.popitem(last=False)[1].size

    def forget(self, key: str) -> None:
        """For a command that was turned away, and may be sent again."""
        self._drop(key)
        self._store.submit(lambda txn: txn.delete((_TABLE, key)))

    def _fresh(self, key: str) -> bool:
        return bool(self._received[key] > self._clock.monotonic() - KEPT_SECONDS)

    def _drop(self, key: str) -> None:
        self._received.pop(key, None)
        if kept := self._replies.pop(key, None):
            self._bytes -= kept.size
