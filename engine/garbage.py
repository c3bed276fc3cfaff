"""Short pauses for garbage collection, which stops the world for about 1 µs an object scanned.

Objects that survive a collection in bulk, as connections do, are frozen: no later one scans them.
A frozen object is still freed with its last reference, unless it is in a cycle. So when memory
has grown beyond what crowds and imports explain, everything is thawed and scanned once. That takes
long, so it waits for a lull if it can.
"""

import asyncio
import gc
import sys
from collections.abc import Callable
from contextvars import Context
from time import monotonic

from engine.observability.logs import log

CHECK_SECONDS = 0.1
MAX_UNFROZEN = 7000
MAX_SCANNED = 20_000
"""If more came at once, or while the loading of a world paused collection, none is scanned."""
LULL_CHECKS = 50
"""So many checks with no command between them are a lull."""
GROWTH_IN_A_LULL, GROWTH_AT_MOST = 2, 10
"""For memory to be scanned, it must have grown this many times since the last scan."""
BLOCKS_EACH = 1000
"""Python's memory blocks allowed for an entity online. Its recent traces stay when it leaves."""
BLOCKS_A_MODULE = 700
"""And for each module that is imported after the start."""


def unfrozen() -> int:
    # In one step: a thread that ran while the list was held could not finish building a tuple.
    return next(map(len, map(gc.get_objects, [None])))


class GarbageCollection:
    """It sets the whole process's collector, so only the `serve` command starts it."""

    def __init__(self, online: Callable[[], int], commands: Callable[[], int]) -> None:
        self._online, self._most_online = online, 0
        self._commands, self._commands_seen, self._quiet_checks = commands, 0, 0
        self._modules_at_start = len(sys.modules)
        self._at_start = self._expected = sys.getallocatedblocks()

    def start(self) -> None:
        gc.freeze()
        gc.set_threshold(2000, 4, 100)  # Small scans often. Full ones are left to `check`.
        gc.enable()
        self._repeat()

    def check(self) -> None:
        self._most_online = max(self._most_online, self._online())
        seen, self._commands_seen = self._commands_seen, self._commands()
        self._quiet_checks = self._quiet_checks + 1 if seen == self._commands_seen else 0
        if self._quiet_checks == LULL_CHECKS:
            self._scan_if_grown(GROWTH_IN_A_LULL)
        if (count := unfrozen()) < MAX_UNFROZEN:
            return
        if count < MAX_SCANNED and gc.isenabled():
            gc.collect()
        if unfrozen() >= MAX_UNFROZEN // 2:
            gc.freeze()
            self._scan_if_grown(GROWTH_AT_MOST)

    def _scan_if_grown(self, times: int) -> None:
        if self._unexplained() > times * self._expected:
            began = monotonic()
            gc.unfreeze()
            freed = gc.collect()
            gc.freeze()
            self._expected = max(self._at_start, self._unexplained())
            log.info("heap scanned", freed=freed, seconds=round(monotonic() - began, 3))

    def _unexplained(self) -> int:
        imported = len(sys.modules) - self._modules_at_start
        explained = BLOCKS_EACH * self._most_online + BLOCKS_A_MODULE * imported
        return sys.getallocatedblocks() - explained

    def _repeat(self) -> None:
        asyncio.get_running_loop().call_later(CHECK_SECONDS, self._repeat, context=Context())
        self.check()
