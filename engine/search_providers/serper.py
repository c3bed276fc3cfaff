"""Serper: Google's results."""

from typing import Any

from pydantic import BaseModel

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import OutOfCredit, SourceFailure, Unreadable
from toolrooms.engine.operators import ALL_OPERATORS
from toolrooms.engine.search_providers.provider import PAGE_HITS, Api, Hit, Query, hit
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.response import Response

URL = "https://google.serper.dev/search"
CREDIT = 0.001  # On the smallest plan; larger ones pay less.


class _Result(BaseModel, defer_build=True):
    link: str | None = None
    title: str | None = None
    snippet: str | None = None
    date: Any = None


class _Page(BaseModel, defer_build=True):
    searchParameters: Any = None
    organic: list[_Result] | None = None


class Serper(Api):
    name = "serper"
    key_variable = "SERPER_API_KEY"
    service = Service("serper", calls=5, cooldown=10)
    price = CREDIT
    pages = True
    operators = ALL_OPERATORS

    def __init__(self, settings: Settings, clock: Clock) -> None:
        super().__init__(settings)
        self._clock = clock

    def estimate(self, query: Query) -> float:
        return 2 * CREDIT if query.count > PAGE_HITS else CREDIT

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        body = {"q": query.with_operators(), "num": query.count, "page": query.page}
        if query.lang:
            body["hl"] = query.lang  # Google only prefers it.
        if recency := query.recency(self._clock.now()):
            body["tbs"] = f"qdr:{recency[0]}"
        return URL, {"json": body, "headers": {"X-API-KEY": self.key}}

    def refusal(self, response: Response) -> SourceFailure | None:
        if response.status == 400 and "not enough credits" in response.complaint().lower():
            return OutOfCredit("out of credit (HTTP 400)")
        return super().refusal(response)

    def parse(self, response: Response, query: Query) -> list[Hit]:
        if (credits := response.figure("credits")) is not None:
            query.bill.dollars = credits * CREDIT
        page = response.parse(_Page)
        if page.organic is None and page.searchParameters is None:
            raise Unreadable("its reply is not a page of results")
        return [hit(r.link, r.title, r.snippet, r.date) for r in page.organic or ()]
