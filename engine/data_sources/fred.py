"""FRED and ALFRED: series as they were known on a day. The API with a key, CSV without."""

import re
from datetime import date, datetime, timedelta
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from engine.data_sources.observations import MAX_OBSERVATIONS, Observation, Series, latest
from engine.failures import BadKey, NotFound, Unreadable
from engine.settings import Settings
from engine.web.client import Http
from engine.web.service import Service

API = "https://api.stlouisfed.org/fred"
LIVE_CSV = "https://fred.stlouisfed.org/graph/fredgraph.csv"  # It ignores a vintage in silence.
VINTAGE_CSV = "https://alfred.stlouisfed.org/graph/alfredgraph.csv"
SERVICE = Service("fred", calls=100, seconds=60, patience=5)
CANDIDATES = 5

T = TypeVar("T")


class _About(BaseModel):
    id: str
    title: str = ""
    units: str = ""
    realtime_start: str = ""


class _Abouts(BaseModel):
    seriess: list[_About]


class _Row(BaseModel):
    date: str
    value: str
    realtime_start: str = ""


class _Rows(BaseModel):
    observations: list[_Row]


def vintage_day(bound: datetime) -> date:
    """The last whole day, in the Fed's own time zone, that was over by the bound."""
    return bound.astimezone(ZoneInfo("America/Chicago")).date() - timedelta(days=1)


class Fred:
    name = "fred"
    bound_rule = (
        "the ALFRED vintage of the last whole day before the bound; "
        "titles, and the matches for words, come from today's catalogue"
    )

    def __init__(self, settings: Settings, http: Http) -> None:
        self.key, self._http = settings.fred_api_key, http

    async def series(self, series_id: str, bound: datetime | None) -> Series:
        day = vintage_day(bound) if bound else None
        until = (bound or self._http.clock.now()).date()
        if self.key is None:
            found = await self._csv(series_id, day, until)
            return Series(id=series_id, source=self.name, vintage=day, observations=found)
        params = {"sort_order": "desc", "limit": MAX_OBSERVATIONS * 2, "observation_end": until}
        rows = await self._api("series/observations", _Rows, day, series_id=series_id, **params)
        known = [row for row in rows.observations if _known(row.realtime_start, day)]
        known.sort(key=lambda row: row.realtime_start)  # A later revision replaces an earlier.
        if rows.observations and not known:
            raise _absent(day)
        abouts = await self._api("series", _Abouts, day, series_id=series_id)
        about = abouts.seriess[0] if abouts.seriess else _About(id=series_id)
        return Series(
            id=series_id,
            source=self.name,
            title=re.sub(r"\(?DISCONTINUED[^)]*\)?", "", about.title) if day else about.title,
            units=about.units if _known(about.realtime_start, day) else "",  # Rebasing alters them.
            vintage=day,
            observations=latest(((row.date, row.value) for row in known), until),
        )

    async def search(self, text: str, bound: datetime | None) -> Series:
        """The best match that existed at the bound."""
        day = vintage_day(bound) if bound else None
        found = await self._api("series/search", _Abouts, day, search_text=text, limit=CANDIDATES)
        matches = sorted(
            found.seriess[:CANDIDATES], key=lambda s: "DISCONTINUED" in s.title and not day
        )
        for match in matches:
            try:
                series = await self.series(match.id, bound)
            except NotFound:
                continue
            others = {} if bound else {s.id: s.title for s in matches if s is not match}
            return Series(**series.model_dump() | {"related": others})
        raise _absent(day)

    async def _api(self, path: str, into: type[T], day: date | None, **params: Any) -> T:
        assert self.key
        params |= {"api_key": self.key.get_secret_value(), "file_type": "json"}
        if day:
            params |= {"realtime_start": day, "realtime_end": day}
        response = await self._http.request(SERVICE, f"{API}/{path}", params=params, dated=True)
        if response.status >= 400:
            message = str(response.fields().get("error_message", ""))
            if re.search(r"does not exist|No vintage dates", message):
                raise _absent(day)  # Its advice, to drop the dates, would give today's data.
            if "api_key" in message:
                raise BadKey("it refused the key in FRED_API_KEY")
        response.check()
        return response.parse(into)

    async def _csv(self, series_id: str, day: date | None, until: date) -> tuple[Observation, ...]:
        params = {"id": series_id} | ({"vintage_date": str(day)} if day else {})
        url = VINTAGE_CSV if day else LIVE_CSV
        response = await self._http.request(SERVICE, url, params=params, dated=bool(day))
        if response.status == 404:
            raise _absent(day)
        response.check()
        header, *rows = [line.strip().partition(",")[::2] for line in response.text.split("\n")]
        column = re.fullmatch(rf"{re.escape(series_id)}(?:_(\d{{8}}))?", header[1], re.IGNORECASE)
        if column is None or response.capped:
            raise Unreadable("its reply is not that series' CSV")
        if day and not (column[1] and column[1] <= f"{day:%Y%m%d}"):
            raise Unreadable("it sent another vintage than the one asked for")
        return latest(rows, until)


def _known(since: str, day: date | None) -> bool:
    return day is None or "" < since <= str(day)


def _absent(day: date | None) -> NotFound:
    """The same words whether or not the series came later."""
    return NotFound(f"FRED has no such series{f' with a vintage for {day}' if day else ''}.")
