"""An episode's shared clock, and each agent's progress through the current day."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime

from toolrooms.agents.backtests.episodes.timetable import Timetable, revealed_at
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.engine.bounds import show
from toolrooms.world.runs.run import Run


class Calendar:
    def __init__(self, timetable: Timetable, items: Sequence[BacktestItem]) -> None:
        """`items` must come from `Timetable.place`."""
        self.timetable, self.items = timetable, items
        self.today, self.over = timetable.start, False
        self.participants: list[Participant] = []
        self.open: dict[str, BacktestItem] = {}
        self.shown: dict[str, BacktestItem] = {}
        """The items that have opened so far. Later ones are hidden: they could leak the future."""
        self._opening = defaultdict[datetime, list[BacktestItem]](list)
        for item in items:
            self._opening[timetable.placed_days(item)[0]].append(item)
        self._reveals = [(at, item) for item in items if (at := revealed_at(item))]
        self._changed = asyncio.Event()

    def move_to(self, day: datetime) -> None:
        for first in sorted(first for first in self._opening if first <= day):
            self.shown |= {item.item: item for item in self._opening.pop(first)}
        self.today = day
        self.open = {name: one for name, one in self.shown.items() if one.asof and day <= one.asof}
        asked = {name: item.asked for name, item in self.shown.items()}
        for participant in self.participants:
            participant.run.move_to(day)
            participant.run.forecasts.asked, participant.ready = asked, False
        self.changed()

    def end(self) -> None:
        self.over, self.open = True, {}
        self.changed()

    def resolved(self, after: datetime | None = None) -> list[BacktestItem]:
        return [
            item for at, item in self._reveals if at <= self.today and not (after and at <= after)
        ]

    def why_closed(self, item: str) -> str | None:
        if self.over:
            return "The episode is over, so it takes no more forecasts."
        if item in self.open or not (last := self.shown[item].asof):
            return None
        return f"The item {item} is closed: its last day was {show(last)}."

    def changed(self) -> None:
        """Call this after changing anything that `until` may be waiting for."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            await self._changed.wait()


class Participant:
    """One agent in an episode. Its run's verbs ask for it by type."""

    def __init__(self, name: str, run: Run, calendar: Calendar) -> None:
        self.name, self.run, self.calendar = name, run, calendar
        self.ready = False
        """True while it is waiting in `next_day`."""
        self.gone = False
        self.waiting_for_team = False
        """True while it waits for a teammate, when the day's timeout does not apply to it."""
        self.unheard: list[str] = []
        """What its team has said since it last listened."""
        self.gaps: list[str] = []
        """What went wrong today outside its commands, such as a turn of the built-in agent."""
        calendar.participants.append(self)
        run.forecasts.why_closed = calendar.why_closed
        run.dispatcher.parts[Participant] = self

    @property
    def finished(self) -> bool:
        """Whether the day can end without waiting for this agent."""
        return self.ready or self.gone

    async def wait_for_tomorrow(self) -> None:
        calendar, today = self.calendar, self.calendar.today
        self.ready = True
        calendar.changed()
        try:
            await calendar.until(lambda: calendar.today > today or calendar.over)
        finally:
            self.ready = False  # Also when a client gives up waiting, since it may then go on.

    async def wait_for_team(self, holds: Callable[[], bool]) -> None:
        self.waiting_for_team = True
        try:
            await self.calendar.until(holds)
        finally:
            self.waiting_for_team = False

    def take_unheard(self) -> list[str]:
        heard, self.unheard = self.unheard, []
        return heard
