"""Each entity's recent commands: all of them in memory, and tool calls and changes in the store."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import msgpack

from toolrooms.engine.observability.tracing import TraceStep
from toolrooms.engine.storage.store import Damaged, Key, Store, Transaction

IN_MEMORY = 20
IN_STORE = 200
FLUSH_SECONDS = 0.25


class Trace(NamedTuple):
    id: str
    entity: str
    room: str
    command: str
    outcome: str
    start_ns: int
    steps: Sequence[TraceStep]
    lock: datetime | None = None
    """The account's own, when the command began."""


class Journal:
    def __init__(self, store: Store, *, keeping: bool = True) -> None:
        self._store, self._keeping = store, keeping
        self._recent: defaultdict[str, deque[Trace | bytes]] = defaultdict(
            lambda: deque(maxlen=IN_MEMORY)
        )
        self._unsaved: defaultdict[str, deque[Trace]] = defaultdict(lambda: deque(maxlen=IN_STORE))
        self._timer: asyncio.TimerHandle | None = None
        self._last = 0

    @cached_property
    def _packer(self) -> Any:
        """Made on first use: it has a large buffer, and each run has a journal that keeps none."""
        return msgpack.Packer(datetime=True, unicode_errors="replace")

    def add(self, trace: Trace, durable: bool) -> None:
        if not self._keeping:
            return
        # Most are packed, so that no garbage collection scans a crowd's traces. A command that
        # asked a source may still gain steps after its reply.
        final = len(trace.steps) == 1 and not durable
        self._recent[trace.entity].append(self._packer.pack(trace) if final else trace)
        if durable:
            self._unsaved[trace.entity].append(trace)
            if self._timer is None:
                self._timer = asyncio.get_running_loop().call_later(FLUSH_SECONDS, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        batches, self._timer = dict(self._unsaved), None
        self._unsaved.clear()

        def write(txn: Transaction) -> None:
            for entity, traces in batches.items():
                for trace in traces:
                    self._last = max(trace.start_ns, self._last + 1)  # Even if the date is set.
                    txn.put(("journal", entity, f"{self._last:020d}", trace.id), trace)
                txn.trim(("journal", entity), IN_STORE)

        if batches:
            self._store.submit(write)

    async def forget(self, entity: str) -> None:
        self._recent.pop(entity, None)
        self._unsaved.pop(entity, None)
        await self._store.write(lambda txn: txn.clear(("journal", entity)))

    def recent(self, entity: str) -> list[Trace]:
        """In the order in which they ended."""
        with self._store.reading() as txn:
            keys = list(txn.keys(("journal", entity)))[-IN_MEMORY:]
        held = {trace.start_ns: trace for trace in _matching(self._recent.get(entity, ()))}
        stored = [t for t in map(self._load, keys) if t and t.start_ns not in held]
        return [*stored, *held.values()][-IN_MEMORY:]

    async def find(self, prefix: str, entity: str | None) -> Trace | None:
        """The latest command whose trace id begins so: the entity's own, or anyone's for None."""
        held = [
            trace
            for table in (self._recent, self._unsaved)
            for traces in ([table.get(entity, ())] if entity else table.values())
            for trace in _matching(traces, prefix)
        ]
        if held:
            return max(held, key=lambda trace: trace.start_ns)

        def scan() -> list[Key]:
            with self._store.reading() as txn:
                keys = txn.keys(("journal", entity) if entity else ("journal",))
                return [key for key in keys if key[3].startswith(prefix)]

        keys = await asyncio.to_thread(scan)
        return self._load(max(keys, key=lambda key: key[2])) if keys else None

    def _load(self, key: Key) -> Trace | None:
        with suppress(Damaged):
            if record := self._store.get(key):
                return _from_record(record)
        return None


def _matching(held: Iterable[Trace | bytes], prefix: str = "") -> Iterator[Trace]:
    """Those whose id begins so."""
    wanted = prefix.encode(errors="replace")
    for one in held:
        if isinstance(one, bytes):
            if wanted not in one:  # Far quicker than unpacking it.
                continue
            one = _from_record(msgpack.unpackb(one, timestamp=3))
        if one.id.startswith(prefix):
            yield one


def _from_record(record: list[Any]) -> Trace:
    trace = Trace(*record)
    return trace._replace(steps=[TraceStep(*step) for step in trace.steps])
