"""An economic series, and what a source of them must do."""

import datetime as dt
import math
from abc import abstractmethod
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel

from toolrooms.engine.data_sources.source import DataSource
from toolrooms.engine.scope import current
from toolrooms.engine.text import OneLine

USUAL_READINGS = 24
MAX_READINGS = 5000


class Observation(BaseModel, frozen=True, defer_build=True):
    date: dt.date
    """The start of the period measured, not the day of its release."""
    value: float


class Series(BaseModel, frozen=True, defer_build=True):
    id: OneLine
    source: str
    title: OneLine = ""
    units: OneLine = ""
    vintage: dt.date | None = None
    observations: tuple[Observation, ...] = ()
    note: OneLine = ""
    related: dict[OneLine, OneLine] = {}

    def noting(self, note: str) -> "Series":
        return self.model_copy(update={"note": f"{self.note} {note}".strip()})


class Span(NamedTuple):
    """Which readings are wanted: the newest `limit`, and none from before `since`."""

    limit: int = USUAL_READINGS
    since: dt.date | None = None

    def readings(self, rows: Iterable[tuple[str, str]], until: dt.date) -> tuple[Observation, ...]:
        """Parse (date, value) rows, oldest first. Gaps and projections are left out."""
        values = {}
        for day, text in rows:
            try:
                date, value = dt.date.fromisoformat(day), float(text)
            except ValueError:  # ".", "-" or nothing: missing, which is not zero.
                continue
            if (self.since or date) <= date <= until and math.isfinite(value):
                values[date] = value
        return tuple(Observation(date=d, value=values[d]) for d in sorted(values)[-self.limit :])


class SeriesSource(DataSource):
    category = "series"

    def named(self, query: str) -> str | None:
        """The id, if the query is an address or an id that can only be this source's."""
        return None

    def at_alfred(self, series_id: str) -> str | None:
        """For a source that keeps no past revisions, the series' id at ALFRED, which may."""
        return None

    @abstractmethod
    async def fetch(self, series_id: str, bound: dt.datetime | None, span: Span) -> Series:
        """Fetch a series. NotFound must not reveal whether it began after the bound."""

    async def series(self, series_id: str, span: Span) -> Series:
        fetch = partial(self.fetch, series_id, current().bound, span)
        return await self.ask(f"{series_id} {span}", Series, fetch)

    async def answer_known(self) -> object:
        return await self.series(self.known.question, Span(100))
