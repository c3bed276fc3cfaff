"""Tavily, at basic or advanced depth."""

from typing import Any

from pydantic import BaseModel

from engine.failures import OutOfCredit, SourceFailure
from engine.search.json_api import Api, complaint, figure, hit
from engine.search.names import TAVILY_MODES
from engine.search_providers.provider import Hit, Query
from engine.web.response import Response
from engine.web.service import Service

URL = "https://api.tavily.com/search"
CREDIT = TAVILY_MODES["basic"]
MAX_DOMAINS = 20  # Longer lists have given empty results; the orchestrator filters anyway.


class _Result(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    published_date: Any = None


class _Page(BaseModel):
    results: list[_Result]


class Tavily(Api):
    service = Service("tavily", calls=100, seconds=60, cooldown=20)
    price = CREDIT

    def estimate(self, query: Query) -> float:
        return TAVILY_MODES[self.spec.mode or "basic"]

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        body: dict[str, Any] = {
            "query": query.text,
            "search_depth": self.spec.mode or "basic",
            "max_results": query.count,
            "include_usage": True,
        }
        if 0 < len(query.domains) <= MAX_DOMAINS:
            body["include_domains"] = query.domains
        if query.exclude:
            body["exclude_domains"] = query.exclude[:MAX_DOMAINS]
        return URL, {"json": body, "headers": self.bearer}

    def refusal(self, response: Response) -> SourceFailure | None:
        if response.status in (432, 433):
            return OutOfCredit(f"out of credit (HTTP {response.status}) {complaint(response)}")
        return super().refusal(response)

    def parse(self, response: Response, query: Query) -> list[Hit]:
        if (credits := figure(response, "usage", "credits")) is not None:
            query.bill.dollars = credits * CREDIT
        results = response.parse(_Page).results
        return [hit(r.url, r.title, r.content, r.published_date) for r in results]
