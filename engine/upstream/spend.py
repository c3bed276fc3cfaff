"""The ledger of paid calls, with a daily cap for the world and one for each entity.

A call's estimate is stored before the call and corrected after it, so the caps hold under
concurrent calls and across a crash. Amounts are whole millionths of a dollar.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from math import isfinite
from typing import NamedTuple
from weakref import WeakValueDictionary

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import SpendCap
from toolrooms.engine.observability.tracing import OPEN_SPAN
from toolrooms.engine.scope import current
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.store import Key, Store, Transaction
from toolrooms.engine.upstream.recording import Recorder

KEPT_DAYS = 90
_DAY_SECONDS = 86400


@dataclass(slots=True)
class Bill:
    dollars: float | None = None
    """The real price. Left unset, a call costs its estimate, or nothing if it raised."""


@dataclass
class RunningTotal:
    micros: int = 0
    replayed: int = 0
    """The part of `micros` that came from replayed answers, and was not really spent."""


class Spent(NamedTuple):
    source: str
    entity: str
    calls: int
    dollars: float
    asker: str = ""
    """The entity on whose behalf a resident spent it."""


class Ledger:
    def __init__(
        self,
        settings: Settings,
        store: Store | None,
        clock: Clock,
        recorder: Recorder | None = None,
    ) -> None:
        self._recorder = recorder or Recorder()
        self._settings, self._store, self._clock = settings, store, clock
        self._day = self._refused_on = ""
        self._today: dict[Key, tuple[int, int]] = {}
        """Calls and micros, by source, entity and, if there is one, asker."""
        self._totals: WeakValueDictionary[str, RunningTotal] = WeakValueDictionary()

    def running_total(self, entity: str) -> RunningTotal:
        """A live total of the entity's spending from now on, kept while the caller holds it."""
        return self._totals.setdefault(entity, RunningTotal())

    def today(self) -> list[Spent]:
        """What has been spent in this UTC day, calls under way included."""
        self._current_day()
        return _entries(self._today.items())

    def between(self, first: date, last: date) -> list[Spent]:
        """The entries from `first` to `last`, inclusive. It is safe to call in a thread."""
        end = min(last, self._clock.now().date())
        days = (end - timedelta(n) for n in range(min((end - first).days + 1, KEPT_DAYS)))
        stored = (self._store.items(("spend", str(day))) for day in days if self._store)
        return _entries((key[2:], spent) for items in stored for key, spent in items)

    def at_cap(self) -> bool:
        """Whether the world's cap is spent, or has turned a call away today."""
        total = sum(entry.dollars for entry in self.today())
        return self._refused_on == self._day or 0 < self._settings.spend_cap <= total

    @asynccontextmanager
    async def paying(self, source: str, estimate: float) -> AsyncIterator[Bill]:
        """Wrap one paid call. Raises SpendCap, with nothing sent, if its estimate does not fit."""
        scope, held = current(), _micros(estimate)
        day = self._current_day()
        if held:
            self._check(scope.entity, scope.asker, held)
        line = (source, scope.entity, scope.asker) if scope.asker else (source, scope.entity)
        bill, cost = Bill(), 0
        try:
            await self._add(day, line, 1, held)
            try:
                yield bill
            except asyncio.CancelledError:
                cost = held  # The service may well have done the work.
                raise
            cost = held
        finally:
            if bill.dollars is not None and isfinite(bill.dollars) and bill.dollars >= 0:
                cost = _micros(bill.dollars)
            scope.tally.dollars += cost / 1e6
            if opened := OPEN_SPAN.get():
                opened.span.set_attribute("toolrooms.cost_usd", cost / 1e6)
            if cost != held:
                billed = cost or bill.dollars is not None
                await self._add(day, line, 0 if billed else -1, cost - held)

    async def book(self, source: str, calls: int, dollars: float) -> None:
        """Record what another process has already spent."""
        await self._add(self._current_day(), (source, ""), calls, _micros(dollars))

    def count_replayed(self, dollars: float) -> None:
        """Count a replayed answer against the asker's own budgets, but against no cap."""
        scope = current()
        scope.tally.dollars += dollars
        if total := self._totals.get(scope.entity):
            total.micros += _micros(dollars)
            total.replayed += _micros(dollars)

    def _check(self, entity: str, asker: str, micros: int) -> None:
        world = sum(spent for _, spent in self._today.values())
        if world + micros > _micros(self._settings.spend_cap):
            self._refused_on = self._day
            raise self._refusal("the world's", "spend_cap")
        for who, whose in ((entity, "your"), (asker, "the asker's")):
            own = sum(spent for line, (_, spent) in self._today.items() if who in line[1:])
            if who and own + micros > _micros(self._settings.entity_spend_cap):
                raise self._refusal(whose, "entity_spend_cap")

    def _refusal(self, whose: str, setting: str) -> SpendCap:
        cap = getattr(self._settings, setting)
        return SpendCap(
            f"{whose} daily cap of ${cap:g} is spent ({Settings.variable(setting)})",
            retry_after=_DAY_SECONDS - self._clock.time() % _DAY_SECONDS,
        )

    async def _add(self, day: str, line: Key, calls: int, micros: int) -> None:
        entity = line[1]
        if total := self._totals.get(entity):
            total.micros += micros
        if day == self._day:
            before = self._today.get(line, (0, 0))
            self._today[line] = (before[0] + calls, before[1] + micros)

        def write(txn: Transaction) -> None:
            key = ("spend", day, *line)
            stored = txn.get(key, (0, 0))
            txn.put(key, (stored[0] + calls, stored[1] + micros))

        if self._store:
            await self._store.write(write)
        if micros:
            await self._recorder.paid(entity, micros / 1e6)

    def _current_day(self) -> str:
        day = self._clock.now().date().isoformat()
        if day != self._day:
            stored = self._store.items(("spend", day)) if self._store else []
            self._today = {key[2:]: (calls, micros) for key, (calls, micros) in stored}
            self._day = day
            if self._store:
                self._store.submit(_forget_old_days)
        return day


def _entries(lines: Iterable[tuple[Key, tuple[int, int]]]) -> list[Spent]:
    return [
        Spent(line[0], line[1], calls, micros / 1e6, *line[2:])
        for line, (calls, micros) in lines
        if calls
    ]


def _forget_old_days(txn: Transaction) -> None:
    keys = list(txn.keys(("spend",)))
    old = set(sorted({key[1] for key in keys})[:-KEPT_DAYS])
    for key in keys:
        if key[1] in old:
            txn.delete(key)


def _micros(dollars: float) -> int:
    return round(min(dollars, 1e9) * 1e6)
