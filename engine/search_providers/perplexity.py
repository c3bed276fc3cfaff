"""Perplexity: its Search API, and `sonar:` models through the Agent API."""

from datetime import timedelta
from typing import Any

from pydantic import BaseModel

from toolrooms.engine.failures import Outage, Rejected, SourceFailure, Unreadable
from toolrooms.engine.operators import SITE_OPERATORS
from toolrooms.engine.search_providers.provider import Api, Hit, Provider, Query, hit
from toolrooms.engine.settings import Settings
from toolrooms.engine.settings.search import check_model
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import bearer
from toolrooms.engine.web.response import Response

BASE = "https://api.perplexity.ai"
MAX_DOMAINS = 20
MAX_TOKENS = 1000
# The tier that took the place of each retired model, or a tier by its own name.
_EFFORTS = {"sonar-pro": "low", "sonar-reasoning-pro": "medium", "sonar-deep-research": "high"}
_ESTIMATES = {"fast": 0.02, "low": 0.05, "medium": 0.25, "high": 2.0, "xhigh": 4.0}
_RETIRED = ("chat_completions_not_available", "agent_api_migration_required")


class _Result(BaseModel, defer_build=True):
    url: str | None = None
    title: str | None = None
    snippet: str | None = None
    date: Any = None


class _Output(BaseModel, defer_build=True):
    type: str = ""
    results: list[_Result] | None = None


class _Run(BaseModel, defer_build=True):
    status: str | None = None
    output: list[_Output] | None = None
    search_results: list[_Result] | None = None
    """Where the retired format had them, as a proxy still may."""


class Perplexity(Api):
    name = "perplexity"
    key_variable = "PERPLEXITY_API_KEY"
    operators = SITE_OPERATORS
    other_names = ("sonar",)
    service = Service("perplexity", calls=3, cooldown=20, timeout=55)
    price = 0.005

    def variant(self, name: str, mode: str | None) -> Provider:
        if name == "sonar":
            return Sonar(self.settings, check_model("sonar" if mode is None else mode))
        return super().variant(name, mode)

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        body = {"query": query.text, "max_results": query.count, **_filters(query)}
        return f"{BASE}/search", {"json": body, "headers": bearer(self.key)}

    def refusal(self, response: Response) -> SourceFailure | None:
        if response.status == 403 and any(sign in response.text for sign in _RETIRED):
            return Rejected(f"that API is retired; the key is not at fault: {response.complaint()}")
        return super().refusal(response)

    def parse(self, response: Response, query: Query) -> list[Hit]:
        return _hits(response.parse(list[_Result], "results"))


class Sonar(Perplexity):
    def __init__(self, settings: Settings, model: str) -> None:
        super().__init__(settings)
        self.name, self.model = f"sonar:{model}", model

    @property
    def _effort(self) -> str | None:
        return self.model if self.model in _ESTIMATES else _EFFORTS.get(self.model)

    def estimate(self, query: Query) -> float:
        return _ESTIMATES[self._effort or "fast"]

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        filters, model = _filters(query), self.model
        body: dict[str, Any] = {
            "input": query.text,
            "instructions": "Search the web for this, then answer in two sentences.",
            "tools": [{"type": "web_search"} | ({"filters": filters} if filters else {})],
        }
        if self._effort:
            body["effort"] = self._effort
        else:  # A bare model may skip the search unless it is forced.
            body["model"] = model if "/" in model else f"perplexity/{model}"
            body |= {"tool_choice": "required", "max_output_tokens": MAX_TOKENS}
        return f"{BASE}/v1/agent", {"json": body, "headers": bearer(self.key)}

    def parse(self, response: Response, query: Query) -> list[Hit]:
        query.bill.dollars = response.figure("usage", "cost", "total_cost")
        run = response.parse(_Run)
        if run.search_results is not None and run.status is None:
            return _hits(run.search_results)
        if run.status == "failed":
            raise Outage(f"its run failed: {response.complaint()}")
        if run.status != "completed":
            raise Unreadable(f"its run ended as {response.quote(run.status or 'nothing')}")
        searches = [item for item in run.output or () if item.type == "search_results"]
        if not searches:
            raise Unreadable("the model answered without searching")
        return _hits([result for search in searches for result in search.results or ()])


def _filters(query: Query) -> dict[str, Any]:
    """The site and date filters. Sites are allowed or denied, as a mixed list is ignored."""
    sites = query.domains or tuple(f"-{domain}" for domain in query.exclude[:MAX_DOMAINS])
    filters: dict[str, Any] = (
        {"search_domain_filter": sites} if 0 < len(sites) <= MAX_DOMAINS else {}
    )
    if query.after:
        filters["search_after_date_filter"] = f"{query.after - timedelta(days=1):%m/%d/%Y}"
    return filters


def _hits(results: list[_Result]) -> list[Hit]:
    return [hit(r.url, r.title, r.snippet, r.date) for r in results]
