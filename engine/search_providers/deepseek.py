"""DeepSeek Search."""

from datetime import timedelta
from typing import Any

from pydantic import BaseModel

from toolrooms.engine.operators import SITE_OPERATORS
from toolrooms.engine.search_providers.provider import Api, Hit, Query, hit
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import bearer
from toolrooms.engine.web.response import Response

URL = "https://api.deepseek.com/v1/tools/search"
MAX_CHARS = 128


class _Result(BaseModel, defer_build=True):
    url: str | None = None
    title: str | None = None
    snippet: str | None = None
    summary: str | None = None
    date: Any = None


class DeepSeek(Api):
    name = "deepseek"
    key_variable = "DEEPSEEK_API_KEY"
    service = Service("deepseek", calls=5, cooldown=10)
    price = 0.00075
    operators = SITE_OPERATORS

    def unsuited(self, query: Query) -> str | None:
        return f"it takes at most {MAX_CHARS} characters" if len(query.text) > MAX_CHARS else None

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        operators = [f"lang:{query.lang}"] if query.lang else []
        if query.after:  # A day early, since the bound may be exclusive.
            operators.append(f"after:{query.after - timedelta(days=1):%Y-%m-%d}")
        body = {"query": query.with_sites(MAX_CHARS, *operators), "count": query.count}
        return URL, {"json": body, "headers": bearer(self.key)}

    def parse(self, response: Response, query: Query) -> list[Hit]:
        results = response.parse(list[_Result], "results")
        if not results:
            query.bill.dollars = 0.0  # An empty answer is free.
        return [hit(r.url, r.title, r.snippet or r.summary, r.date) for r in results]
