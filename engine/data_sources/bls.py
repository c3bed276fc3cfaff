"""The Bureau of Labor Statistics. It keeps no vintages, so it answers only for today."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

from engine.data_sources.observations import Series, latest
from engine.failures import BadKey, NotFound, OutOfCredit, Rejected
from engine.settings import Settings
from engine.web.client import Http
from engine.web.service import Service

URL = "https://api.bls.gov/publicAPI/v2/timeseries/data/"
SERVICE = Service("bls", calls=40, seconds=10, patience=5)
YEARS = 10  # The keyless limit. A longer range loses its newest years.
SERIES_ID = re.compile(r"(AP|C[EIUW]|E[IN]|JT|L[AN]|P[CR]|S[MU]|WP)[A-Z]{1,3}\d{4}[A-Z0-9]{2,}")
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


class _Row(BaseModel):
    year: str
    period: str
    value: str


class _Catalog(BaseModel):
    series_title: str = ""


class _Series(BaseModel):
    catalog: _Catalog | None = None
    data: list[_Row] = []


class _Results(BaseModel):
    series: list[_Series] = []


def _single(results: Any) -> Any:
    return (results[0] if results else {}) if isinstance(results, list) else results or {}


class _Reply(BaseModel):
    status: str
    message: list[str] = []
    Results: Annotated[_Results, BeforeValidator(_single)] = _Results()


class Bls:
    name = "bls"
    bound_rule = "no vintages: four main series are answered from ALFRED, the rest refused"

    def __init__(self, settings: Settings, http: Http) -> None:
        self._key, self._http = settings.bls_api_key, http

    async def series(self, series_id: str) -> Series:
        today = self._http.clock.now().date()
        body: dict[str, Any] = {
            "seriesid": [series_id],
            "startyear": str(today.year - YEARS + 1),
            "endyear": str(today.year),
        }
        if self._key:
            body |= {"registrationkey": self._key.get_secret_value(), "catalog": True}
        response = await self._http.request(SERVICE, URL, json=body)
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
        if reply.status != "REQUEST_SUCCEEDED" or cut or not reply.Results.series:
            raise Rejected(response.quote(f"{reply.status} {said}"))
        found = reply.Results.series[0]
        rows = (
            (f"{row.year}-{_FIRST_MONTH[row.period]:02}-01", row.value.replace(",", ""))
            for row in found.data
            if row.period in _FIRST_MONTH
        )
        title = found.catalog.series_title if found.catalog else ""
        return Series(id=series_id, source=self.name, title=title, observations=latest(rows, today))
