"""An episode's dates, and on which of them each question is open."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Self

from toolrooms.agents.backtests.items import BacktestItem, BacktestItems
from toolrooms.engine.bounds import parse_instant, show
from toolrooms.engine.failures import SetupError
from toolrooms.engine.intervals import seconds_in
from toolrooms.engine.text import shorten

MAX_DAYS = 10_000


@dataclass(frozen=True)
class Timetable:
    """A "day" is one of its dates, however long the step."""

    start: datetime
    end: datetime
    step: timedelta

    @classmethod
    def parse(cls, span: str, step: str, now: datetime) -> Self:
        """From the texts of `--episode` and `--step`. Raises SetupError."""
        first, _, last = span.partition("..")
        if not (first.strip() and last.strip()):
            raise SetupError("--episode takes START..END, as in 2025-03-01..2025-05-31.")
        try:
            start, end = parse_instant(first.strip()), parse_instant(last.strip())
        except ValueError as error:
            raise SetupError(f"--episode: {error}.") from None
        try:
            length = timedelta(seconds=round(seconds_in(step)))
        except ValueError as error:
            raise SetupError(f"--step {shorten(step, 40)}: {error}.") from None
        if end < start:
            raise SetupError(f"--episode ends on {show(end)}, before it starts on {show(start)}.")
        if end > now:
            raise SetupError(f"--episode ends on {show(end)}, which is in the future.")
        if not length or (end - start) / length > MAX_DAYS - 1:
            raise SetupError(f"An episode may have {MAX_DAYS:,} dates. Give a longer --step.")
        return cls(start, end, length)

    @property
    def span(self) -> str:
        return f"{show(self.start)}..{show(self.end)}"

    @cached_property
    def days(self) -> list[datetime]:
        """The last step is shorter if it would pass the end."""
        steps = -((self.start - self.end) // self.step)
        return [*(self.start + n * self.step for n in range(steps)), self.end]

    def place(self, items: BacktestItems) -> BacktestItems:
        """The items with `open_date` set to their first open day, and `asof` to their last.

        Raises SetupError.
        """
        kept, left_out = [], items.left_out.copy()
        for item in items.kept:
            if days := self.open_days(item):
                priced = item.with_dated_price()
                kept.append(replace(priced, open_date=show(days[0]), asof=days[-1]))
            else:
                left_out["open on no day of the episode"] += 1
        if not kept:
            raise SetupError(
                f"No question is open from {show(self.start)} to {show(self.end)}. One opens on "
                "its open_date or asof, and closes on its resolution_date."
            )
        return replace(items, kept=kept, left_out=left_out)

    def open_days(self, item: BacktestItem) -> list[datetime]:
        """The days on which an unplaced item is open.

        It cannot open before its own dates, since its text and price may reflect everything up to
        them.
        """
        written = [parse_instant(date) for date in (item.open_date, item.price_date) if date]
        opens = max([self.start, *written, item.asof or self.start])
        ends = filter(None, (item.close_date, item.resolution_date, item.resolved_on))
        last = min((bisect_left(self.days, parse_instant(end)) for end in ends), default=None)
        return self.days[bisect_left(self.days, opens) : last]

    def placed_days(self, item: BacktestItem) -> list[datetime]:
        """The open days of an item that `place` returned."""
        assert item.open_date and item.asof
        first = bisect_left(self.days, parse_instant(item.open_date))
        return self.days[first : bisect_right(self.days, item.asof)]


def revealed_at(item: BacktestItem) -> datetime | None:
    """When its outcome may be revealed. For a date with no time, that is the end of the day."""
    if item.outcome is None or not (date := item.resolved_on or item.resolution_date):
        return None
    resolves = parse_instant(date)
    return resolves + timedelta(days=1) if resolves.time() == time() else resolves
