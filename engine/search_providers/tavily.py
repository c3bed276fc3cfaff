"""Tavily, at basic or advanced depth."""

from datetime import timedelta
from typing import Any

from pydantic import BaseModel

from toolrooms.engine.failures import OutOfCredit, SourceFailure
from toolrooms.engine.operators import SITE_OPERATORS
from toolrooms.engine.search_providers.provider import Api, Hit, Query, hit
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import bearer
from toolrooms.engine.web.response import Response

URL = "https://api.tavily.com/search"
CREDIT = 0.008
MODES = {"basic": CREDIT, "advanced": 2 * CREDIT}
MAX_DOMAINS = 20  # Longer lists have given empty results; the orchestrator filters anyway.


class _Result(BaseModel, defer_build=True):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    published_date: Any = None


class Tavily(Api):
    name = shared_index = "tavily"
    key_variable = "TAVILY_API_KEY"
    modes = MODES
    service = Service("tavily", calls=100, seconds=60, cooldown=20)
    price = CREDIT
    operators = SITE_OPERATORS

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        body: dict[str, Any] = {
            "query": query.text,
            "search_depth": self.mode or "basic",
            "max_results": query.count,
            "include_usage": True,
        }
        if 0 < len(query.domains) <= MAX_DOMAINS:
            body["include_domains"] = query.domains
        if query.exclude:
            body["exclude_domains"] = query.exclude[:MAX_DOMAINS]
        if query.after:
            body["start_date"] = f"{query.after - timedelta(days=1):%Y-%m-%d}"  # May be exclusive.
        return URL, {"json": body, "headers": bearer(self.key)}

    def refusal(self, response: Response) -> SourceFailure | None:
        if response.status in (432, 433):
            return OutOfCredit(f"out of credit (HTTP {response.status}) {response.complaint()}")
        return super().refusal(response)

    def parse(self, response: Response, query: Query) -> list[Hit]:
        if (credits := response.figure("usage", "credits")) is not None:
            query.bill.dollars = credits * CREDIT
        results = response.parse(list[_Result], "results")
        return [hit(r.url, r.title, r.content, r.published_date) for r in results]
