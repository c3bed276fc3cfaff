"""FRED and ALFRED: series as they were known on a day. The API with a key, CSV without."""

import re
from datetime import date, datetime, timedelta
from importlib.metadata import version
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from toolrooms.engine.data_sources.observations import Observation, Series, SeriesSource, Span
from toolrooms.engine.failures import BadKey, NotFound, TimedOut, Unconfigured, Unreadable, Usage
from toolrooms.engine.scope import current
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.response import Response
from toolrooms.engine.words import normalise

API = "https://api.stlouisfed.org/fred"
LIVE_CSV = "https://fred.stlouisfed.org/graph/fredgraph.csv"  # It ignores a vintage in silence.
VINTAGE_CSV = "https://alfred.stlouisfed.org/graph/alfredgraph.csv"
CANDIDATES = 5
_ID = re.compile(r"[A-Z0-9_]{1,40}")
_SITE = re.compile(r"(?:HTTPS?://)?\w+\.STLOUISFED\.ORG(?:/\S*)?")
_IN_ADDRESS = re.compile(
    r"(?:[?&](?:SERIES_|SE)?ID=|ORG/(?:FRED2/)?(?:SERIES|DATA)/)(\w{1,40})", re.ASCII
)


class _About(BaseModel, defer_build=True):
    id: str
    title: str = ""
    units: str = ""
    realtime_start: str = ""


class _Row(BaseModel, defer_build=True):
    date: str
    value: str
    realtime_start: str = ""


def vintage_day(bound: datetime) -> date:
    """The last whole day, in the Fed's own time zone, that was over by the bound."""
    return bound.astimezone(ZoneInfo("America/Chicago")).date() - timedelta(days=1)


class Fred(SeriesSource):
    name = "fred"
    service = Service(name, calls=100, seconds=60, patience=5)
    key_variable, key_optional = "FRED_API_KEY", True
    known = KnownAnswer("CPIAUCSL", "2024-01-17", r'"2023-12-01","value":308\.85')
    bound_rule = (
        "the ALFRED vintage of the last whole day before the bound; "
        "titles, and the matches for words, come from today's catalogue"
    )

    def named(self, query: str) -> str | None:
        if not _SITE.fullmatch(query.upper()):
            return None
        if found := _IN_ADDRESS.search(query.upper()):
            return found[1]
        raise Usage("That address names no series. One is fred.stlouisfed.org/series/UNRATE.")

    async def best(self, query: str, span: Span) -> Series:
        """Find a series. One word is tried as an id first; anything else is searched for."""
        if _ID.fullmatch(query.upper()):
            try:
                return await self.series(query.upper(), span)
            except NotFound:
                if query.isupper():
                    raise
        if not self.key:
            raise Unconfigured(
                "Finding that series by words needs FRED_API_KEY. An id such as UNRATE works "
                "without, and so does a common name such as unemployment, cpi or real gdp."
            )
        question = f"search {normalise(query)} {span}"
        return await self.ask(question, Series, lambda: self._search(query, current().bound, span))

    async def fetch(self, series_id: str, bound: datetime | None, span: Span) -> Series:
        day = vintage_day(bound) if bound else None
        until = (bound or self.http.clock.now()).date()
        if not self.key:
            found = await self._csv(series_id, day, until, span)
            return Series(id=series_id, source=self.name, vintage=day, observations=found)
        # Some rows are gaps, and those do not count.
        params = {"sort_order": "desc", "limit": 2 * span.limit + 24, "observation_end": until}
        if span.since:
            params["observation_start"] = min(span.since, until)
        reply = await self._api("series/observations", day, 1, series_id=series_id, **params)
        rows = reply.parse(list[_Row], "observations")
        known = [row for row in rows if _known(row.realtime_start, day)]
        known.sort(key=lambda row: row.realtime_start)  # A later revision replaces an earlier.
        if rows and not known:
            raise _absent(day)
        reply = await self._api("series", day, 0, series_id=series_id)
        about = next(iter(reply.parse(list[_About], "seriess")), _About(id=series_id))
        return Series(
            id=series_id,
            source=self.name,
            title=re.sub(r"\(?DISCONTINUED[^)]*\)?", "", about.title) if day else about.title,
            units=about.units if _known(about.realtime_start, day) else "",  # Rebasing alters them.
            vintage=day,
            observations=span.readings(((row.date, row.value) for row in known), until),
        )

    async def _search(self, text: str, bound: datetime | None, span: Span) -> Series:
        """The best match that existed at the bound."""
        day = vintage_day(bound) if bound else None
        reply = await self._api("series/search", day, 2, search_text=text, limit=CANDIDATES)
        matches = reply.parse(list[_About], "seriess")[:CANDIDATES]
        matches.sort(key=lambda s: "DISCONTINUED" in s.title and not day)
        for match in matches:
            try:
                series = await self.fetch(match.id, bound, span)
            except NotFound:
                continue
            others = {} if bound else {s.id: s.title for s in matches if s is not match}
            return Series(**series.model_dump() | {"related": others})
        raise _absent(day)

    async def _api(self, path: str, day: date | None, follow_ups: int, **params: Any) -> Response:
        params |= {"api_key": self.key, "file_type": "json"}
        if day:
            params |= {"realtime_start": day, "realtime_end": day}
        response = await self.request(f"{API}/{path}", params=params, follow_ups=follow_ups)
        if response.status >= 400:
            message = str(response.fields().get("error_message", ""))
            if re.search(r"does not exist|No vintage dates", message):
                raise _absent(day)  # Its advice, to drop the dates, would give today's data.
            if "api_key" in message:
                raise BadKey("it refused the key in FRED_API_KEY")
        response.check()
        return response

    async def _csv(
        self, series_id: str, day: date | None, until: date, span: Span
    ) -> tuple[Observation, ...]:
        params = {"id": series_id} | ({"vintage_date": str(day)} if day else {})
        url = VINTAGE_CSV if day else LIVE_CSV
        # These hosts never answer a User-Agent that they do not know, but serve the library's own.
        headers = {"User-Agent": f"python-httpx/{version('httpx')}"}
        try:
            response = await self.request(url, params=params, headers=headers, dated=bool(day))
        except TimedOut as failure:
            advice = "its keyless route ignores some clients, so set FRED_API_KEY (it is free)"
            raise TimedOut(f"{failure.message}; {advice}") from None
        if response.status == 404:
            raise _absent(day)
        response.check()
        header, *rows = [line.strip().partition(",")[::2] for line in response.text.split("\n")]
        column = re.fullmatch(rf"{re.escape(series_id)}(?:_(\d{{8}}))?", header[1], re.IGNORECASE)
        if column is None or response.capped:
            raise Unreadable("its reply is not that series' CSV")
        if day and not (column[1] and column[1] <= f"{day:%Y%m%d}"):
            raise Unreadable("it sent another vintage than the one asked for")
        return span.readings(rows, until)


def _known(since: str, day: date | None) -> bool:
    return day is None or "" < since <= str(day)


def _absent(day: date | None) -> NotFound:
    """The error for a missing series. It must not reveal whether the series came later."""
    return NotFound(f"FRED has no such series{f' with a vintage for {day}' if day else ''}.")
