"""Exa's REST API. Undated pages pass its date filters, so it is not date-strict."""

from typing import Any

from pydantic import BaseModel

from engine.search.json_api import Api, figure, hit
from engine.search.names import EXA_MODES
from engine.search_providers.provider import PAGE_HITS, Hit, Query
from engine.web.response import Response
from engine.web.service import Service

URL = "https://api.exa.ai/search"
FURTHER_RESULT = 0.001


class _Result(BaseModel):
    url: str | None = None
    title: str | None = None
    publishedDate: Any = None
    highlights: list[str] | None = None
    text: str | None = None


class _Page(BaseModel):
    results: list[_Result]


class Exa(Api):
    service = Service("exa", cooldown=10)
    price = EXA_MODES["auto"]

    def estimate(self, query: Query) -> float:
        further = max(0, query.count - PAGE_HITS)
        return EXA_MODES[self.spec.mode or "auto"] + further * FURTHER_RESULT

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        body: dict[str, Any] = {
            "query": query.text,
            "type": self.spec.mode or "auto",
            "numResults": query.count,
            "contents": {"highlights": True},  # Without this there is no snippet.
        }
        if query.domains or query.exclude:  # It takes one list or the other.
            name = "includeDomains" if query.domains else "excludeDomains"
            body[name] = query.domains or query.exclude
        return URL, {"json": body, "headers": {"x-api-key": self.key}}

    def parse(self, response: Response, query: Query) -> list[Hit]:
        query.bill.dollars = figure(response, "costDollars", "total")
        return [
            hit(r.url, r.title, " ".join(r.highlights or ()) or r.text, r.publishedDate)
            for r in response.parse(_Page).results
        ]
