"""Exa's REST API. Undated pages pass its date filters, so it is not date-strict."""

from typing import Any

from pydantic import BaseModel

from toolrooms.engine.bounds import iso
from toolrooms.engine.operators import SITE_OPERATORS
from toolrooms.engine.search_providers.provider import PAGE_HITS, Api, Hit, Query, hit
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.response import Response

URL = "https://api.exa.ai/search"
# Dollars for one search of up to ten results. OpenRouter offers these too.
MODES = {"auto": 0.007, "instant": 0.007, "fast": 0.007}
MODES |= {"deep-lite": 0.012, "deep": 0.012, "deep-reasoning": 0.015}
FURTHER_RESULT = 0.001


class _Result(BaseModel, defer_build=True):
    url: str | None = None
    title: str | None = None
    publishedDate: Any = None
    highlights: list[str] | None = None
    text: str | None = None


class Exa(Api):
    name = shared_index = "exa"
    key_variable = "EXA_API_KEY"
    modes = MODES | {"neural": 0.007, "lite": 0.004}
    service = Service("exa", cooldown=10)
    price = MODES["auto"]
    operators = SITE_OPERATORS

    def estimate(self, query: Query) -> float:
        further = max(0, query.count - PAGE_HITS)
        return self.price + further * FURTHER_RESULT

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        body: dict[str, Any] = {
            "query": query.text,
            "type": self.mode or "auto",
            "numResults": query.count,
            "contents": {"highlights": True},  # Without this there is no snippet.
        }
        if query.domains or query.exclude:  # It takes one list or the other.
            name = "includeDomains" if query.domains else "excludeDomains"
            body[name] = query.domains or query.exclude
        if query.after:
            body["startPublishedDate"] = iso(query.after)
        return URL, {"json": body, "headers": {"x-api-key": self.key}}

    def parse(self, response: Response, query: Query) -> list[Hit]:
        query.bill.dollars = response.figure("costDollars", "total")
        return [
            hit(r.url, r.title, " ".join(r.highlights or ()) or r.text, r.publishedDate)
            for r in response.parse(list[_Result], "results")
        ]
