"""The Bureau of Labor Statistics. It keeps no vintages, so it answers only for today."""

import re
from datetime import datetime
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from toolrooms.engine.bounds import EARLIEST_YEAR
from toolrooms.engine.data_sources.observations import Series, SeriesSource, Span
from toolrooms.engine.failures import BadKey, NotFound, OutOfCredit, Rejected
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.service import Service

URL = "https://api.bls.gov/publicAPI/v2/timeseries/data/"
YEARS = 10  # The keyless limit. A longer range loses its newest years.
SERIES_ID = re.compile(r"(AP|C[EIUW]|E[IN]|JT|L[AN]|P[CR]|S[MU]|WP)[A-Z]{1,3}\d{4}[A-Z0-9]{2,}")
_ADDRESS = re.compile(r"(?:HTTPS?://)?(?:\w+\.)?BLS\.GOV/\S*?TIMESERIES/(\w+)\S*")
ALFRED_TWINS = {
    "LNS14000000": "UNRATE",
    "CES0000000001": "PAYEMS",
    "CUSR0000SA0": "CPIAUCSL",
    "CUUR0000SA0": "CPIAUCNS",
}
# M13, Q05 and S03 are annual averages, not periods.
_FIRST_MONTH = (
    {f"M{n:02}": n for n in range(1, 13)}
    | {f"Q{n:02}": 3 * n - 2 for n in range(1, 5)}
    | {"S01": 1, "S02": 7, "A01": 1}
)
_SERIES = AliasChoices(AliasPath("Results", "series"), AliasPath("Results", 0, "series"))


class _Row(BaseModel, defer_build=True):
    year: str
    period: str
    value: str


class _Series(BaseModel, defer_build=True):
    title: str = Field("", validation_alias=AliasPath("catalog", "series_title"))
    data: list[_Row] = []


class _Reply(BaseModel, defer_build=True):
    status: str
    message: list[str] = []
    series: list[_Series] = Field([], validation_alias=_SERIES)


class Bls(SeriesSource):
    name = "bls"
    service = Service(name, calls=40, seconds=10, patience=5)
    key_variable, key_optional = "BLS_API_KEY", True
    bound_rule = "no vintages: a series is answered from ALFRED if it is there, or else refused"
    known = KnownAnswer("APU0000701111", holds=r'"2022-12-01","value":0\.5')  # A pound of flour.

    def named(self, query: str) -> str | None:
        if address := _ADDRESS.fullmatch(query.upper()):
            return address[1]
        return query.upper() if SERIES_ID.fullmatch(query.upper()) else None

    def at_alfred(self, series_id: str) -> str:
        return ALFRED_TWINS.get(series_id, series_id)

    async def fetch(self, series_id: str, bound: datetime | None, span: Span) -> Series:
        today = self.http.clock.now().date()
        rows: list[tuple[str, str]] = []
        title = ""
        for last in range(today.year, span.since.year - 1 if span.since else EARLIEST_YEAR, -YEARS):
            first = last - YEARS + 1
            found = await self._years(series_id, first, last)
            title = found.title or title
            rows += [
                (f"{row.year}-{_FIRST_MONTH[row.period]:02}-01", row.value.replace(",", ""))
                for row in found.data
                if row.period in _FIRST_MONTH
            ]
            begins_here = all(row.year != str(first) for row in found.data)
            if begins_here or len(span.readings(rows, today)) == span.limit:
                break
        readings = span.readings(rows, today)
        return Series(id=series_id, source=self.name, title=title, observations=readings)

    async def _years(self, series_id: str, first: int, last: int) -> _Series:
        body: dict[str, Any] = {
            "seriesid": [series_id],
            "startyear": str(first),
            "endyear": str(last),
        }
        if self.key:
            body |= {"registrationkey": self.key, "catalog": True}
        response = await self.request(URL, json=body, dated=False)
        response.check()
        reply = response.parse(_Reply)
        said = " ".join(reply.message)  # Errors come with HTTP 200, and may quote the key.
        if "daily threshold" in said:
            raise OutOfCredit("the day's allowance is spent (BLS_API_KEY sets a larger one)")
        if "provided by the User is invalid" in said:
            raise BadKey("it refused the key in BLS_API_KEY")
        if "Series does not exist" in said:
            raise NotFound("BLS has no such series.")
        cut = "Year range has been reduced" in said
        if reply.status != "REQUEST_SUCCEEDED" or cut or not reply.series:
            raise Rejected(response.quote(f"{reply.status} {said}"))
        return reply.series[0]
