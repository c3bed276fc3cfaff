"""Jina's search, without its reading of every hit."""

from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from toolrooms.engine.failures import SourceFailure
from toolrooms.engine.operators import ALL_OPERATORS
from toolrooms.engine.search_providers.provider import Api, Hit, Query, hit
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import bearer
from toolrooms.engine.web.response import Response

URL = "https://s.jina.ai/"
LEAST_TOKENS = 10_000
TOKEN = 0.05 / 1e6  # Assumed: it bills in tokens, whose price depends on the pack bought.


class _Result(BaseModel, defer_build=True):
    url: str | None = None
    title: str | None = None
    description: str | None = None
    content: str | None = None
    date: Any = Field(None, validation_alias=AliasChoices("date", "publishedTime"))
    tokens: int | None = Field(None, validation_alias=AliasPath("usage", "tokens"))


class Jina(Api):
    name = "jina"
    key_variable = "JINA_API_KEY"
    service = Service("jina", calls=100, seconds=60, cooldown=20)
    price = LEAST_TOKENS * TOKEN
    pages = True
    operators = ALL_OPERATORS

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        params = {"q": query.with_operators(), "num": query.count, "page": query.page}
        headers = {"Accept": "application/json", "X-Respond-With": "no-content", **bearer(self.key)}
        return URL, {"params": params, "headers": headers}

    def refusal(self, response: Response) -> SourceFailure | None:
        return None if _nothing_found(response) else super().refusal(response)

    def parse(self, response: Response, query: Query) -> list[Hit]:
        if _nothing_found(response):
            return []
        results = response.parse(list[_Result], "data")
        tokens = response.figure("meta", "usage", "tokens") or sum(r.tokens or 0 for r in results)
        query.bill.dollars = max(tokens, LEAST_TOKENS) * TOKEN
        return [hit(r.url, r.title, r.description or r.content, r.date) for r in results]


def _nothing_found(response: Response) -> bool:
    """Whether this is the error that Jina sends for no hits. Real errors share its status."""
    return response.status == 422 and response.complaint().startswith("No search results")
