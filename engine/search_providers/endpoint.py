"""A search server that the operator runs, speaking Arbor's `endpoint` convention."""

from typing import Any

from pydantic import BaseModel

from toolrooms.engine.failures import Outage, Unreadable
from toolrooms.engine.search_providers.provider import Api, Hit, Query, hit
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.declared import ANY_ANSWER
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import bearer
from toolrooms.engine.web.response import Response


class _Item(BaseModel, defer_build=True):
    url: str | None = None
    title: str | None = None
    snippets: str | list[str] | None = None

    @property
    def text(self) -> str | None:
        return " ".join(self.snippets) if isinstance(self.snippets, list) else self.snippets


class _Page(BaseModel, defer_build=True):
    overall_success: bool | None = None
    items: list[_Item] | None = None
    error_message: str | None = None


class Endpoint(Api):
    name = "endpoint"
    known = ANY_ANSWER
    key_variable, key_optional = "TOOLROOMS_ENDPOINT_API_KEY", True
    service = Service("endpoint", calls=50, cooldown=10, built_in=False)
    retried = (*Api.retried, Unreadable)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not settings.search_endpoint_url:
            self.missing = Settings.variable("search_endpoint_url")

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        body = {"query": query.text, "max_num_results": query.count, "provider": "google"}
        return str(self.settings.search_endpoint_url), {"json": body, "headers": bearer(self.key)}

    def parse(self, response: Response, query: Query) -> list[Hit]:
        page = response.parse(_Page)
        if page.overall_success is False:
            raise Outage(f"it reports failure: {response.quote(page.error_message or 'no reason')}")
        if not (page.overall_success or page.items):
            raise Unreadable("its reply has neither hits nor overall_success")
        return [hit(item.url, item.title, item.text) for item in page.items or ()]
