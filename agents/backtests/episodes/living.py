"""One agent's state during an episode: its daily log entries, and its final result rows."""

from collections.abc import Awaitable, Sequence
from itertools import islice
from time import monotonic

from toolrooms.agents.backtests.episodes.calendar import Calendar, Participant
from toolrooms.agents.backtests.episodes.days import DayLived, LoggedBoard, LoggedForecast
from toolrooms.agents.backtests.episodes.timetable import Timetable
from toolrooms.agents.backtests.evidence import gaps
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.agents.backtests.results import Failed, ItemResult
from toolrooms.engine.bounds import show
from toolrooms.engine.storage.append_log import Record
from toolrooms.engine.upstream.recording import Asker
from toolrooms.world.rooms.board.entries import BoardId
from toolrooms.world.runs.forecast import Forecast, Forecasts
from toolrooms.world.runs.run import Run

MAX_GAPS = 20
"""The most evidence gaps that are listed for one day, or in one result row."""


class Living(Participant):
    def __init__(self, name: str, run: Run, calendar: Calendar, asker: Asker) -> None:
        super().__init__(name, run, calendar)
        self.asker = asker
        self.failed: Failed | None = None
        self._said, self._began = "", monotonic()
        self._dollars = 0.0
        self._logged: dict[str, Forecast] = {}

    async def restore(self, days: Sequence[DayLived]) -> None:
        self._notebook = LoggedBoard(BoardId("notebook", self.run.visitor.id), [self.run])
        await self._notebook.restore(days)
        self._logged = _put_back(days, self.run.forecasts)

    async def live(self, agent: Awaitable[str]) -> None:
        try:
            self._said = await agent
        except Failed as failed:
            self.failed = failed
        finally:
            self.leave()

    def leave(self) -> None:
        self.gone = True
        self.run.end()
        self.calendar.changed()

    def take_calls(self) -> list[Record]:
        """Take the calls made since this was last called."""
        calls = self.run.calls.copy()
        self.run.calls.clear()
        names = {"item": self.asker.name, "day": show(self.calendar.today)}
        return [names | call.model_dump(mode="json", warnings=False) for call in calls]

    def take_cost(self) -> float:
        """Dollars spent since this was last called."""
        before, self._dollars = self._dollars, self.run.dollars
        return self._dollars - before

    async def close_day(self) -> tuple[DayLived, list[Record]]:
        """The day's line of the log, and its calls."""
        found = [*self.gaps, *await gaps(self.run)] if self.run.calls else self.gaps
        made = (dated[-1] for dated in self.run.forecasts.made.values())
        new = [one for one in made if one.forecast is not self._logged.get(one.forecast.item)]
        self._logged |= {one.forecast.item: one.forecast for one in new}
        lived = DayLived(
            agent=self.name,
            day=self.calendar.today,
            forecasts=[LoggedForecast(**dict(one.forecast), asof=one.asof) for one in new],
            calls=len(self.run.calls),
            seconds=round(monotonic() - self._began, 3),
            degraded=list(dict.fromkeys(found))[:MAX_GAPS],
            unrecorded=self.asker.unrecorded,
            left=self.gone,
            detail=self._said,
        )
        if self.failed:
            failed = self.failed.as_unrecorded() if lived.unrecorded else self.failed
            lived.failure, lived.detail = failed.cause, failed.detail
        lived.detail = self.run.world.settings.redact(lived.detail)
        self.gaps, self.asker.unrecorded, self._began = [], 0, monotonic()
        calls = self.take_calls()
        lived.notes = await self._notebook.changes()
        return lived, calls


def _put_back(days: Sequence[DayLived], forecasts: Forecasts) -> dict[str, Forecast]:
    """Restore the logged forecasts into `forecasts`, and return each item's last one."""
    return {one.item: forecasts.keep(one, one.asof) for lived in days for one in lived.forecasts}


def rows_of(
    days: Sequence[DayLived], items: Sequence[BacktestItem], timetable: Timetable
) -> list[ItemResult]:
    """One agent's result rows, computed from its log alone. The first has the run's totals."""
    _put_back(days, forecasts := Forecasts())
    last, by_day = days[-1], {lived.day: lived for lived in days}
    left = f"The agent left on {show(last.day)}.\n{last.detail}".strip() if last.left else ""
    rows = []
    for item in items:
        row, open_days = ItemResult.of(item, forecasts), timetable.placed_days(item)
        own = [by_day[day] for day in open_days if day in by_day]
        row.agent, row.open_on = last.agent, list(map(show, open_days))
        found = (f"{show(lived.day)}: {gap}" for lived in own for gap in lived.degraded)
        row.degraded = list(islice(found, MAX_GAPS))
        row.unrecorded = sum(lived.unrecorded for lived in own)
        row.inexact = next((lived.inexact for lived in own if lived.inexact), "")
        if last.failure and last.day <= open_days[-1]:
            row.failure, row.detail = last.failure, f"On {show(last.day)}: {last.detail}"
            row.forecast, row.reason, row.failed_on = None, "", show(last.day)
        elif row.forecast is None:
            row.failure, row.detail = "no_forecast", f"It closed with no forecast. {left}".strip()
        elif last.day < open_days[-1]:
            row.detail = left
        rows.append(row)
    rows[0].calls = sum(lived.calls for lived in days)
    rows[0].seconds = round(sum(lived.seconds for lived in days), 3)
    return rows
