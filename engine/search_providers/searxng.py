"""A SearXNG instance that the operator runs: web, news or images."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from toolrooms.engine.failures import Outage, Rejected, SourceFailure, Trouble, Unreachable
from toolrooms.engine.operators import SITE_OPERATORS
from toolrooms.engine.scope import current
from toolrooms.engine.search_providers.provider import Api, Category, Hit, Provider, Query, hit
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response

# `!name` picks engines, `!!g` redirects outside, `:lang` and `<seconds` change the search.
_SYNTAX = re.compile(r"(?<!\S)[!:<]+")
_PAID = re.compile(r"api\b|kagi|tavily|serp|\bexa\b|perplexity|linkup|cloudflareai", re.IGNORECASE)
_CATEGORIES: dict[str, Category] = {"news": "news", "images": "images"}


class EnginesDown(SourceFailure):
    """The instance answered but its engines did not. It suspends them, so do not retry."""

    kind = "outage"


class JsonOff(SourceFailure):
    kind = "misconfigured"


class _Result(BaseModel, defer_build=True):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    publishedDate: Any = None
    engine: str | None = None
    engines: list[str] = []
    img_src: str | None = None


class _Page(BaseModel, defer_build=True):
    results: list[_Result]
    unresponsive_engines: list[list[Any]] = []


class _Engine(BaseModel, defer_build=True):
    name: str
    categories: list[str] = []


class Searxng(Api):
    name = "searxng"
    listed_modes = ("news", "images")
    modes = dict.fromkeys(listed_modes, 0.0)
    service = Service("searxng", built_in=False)
    retried = (Outage, Unreachable)  # Its 429 is the limiter's, which lasts an hour.
    pages = by_language = True
    operators = SITE_OPERATORS  # It is sent the rest too, but not all of its engines read them.

    def __init__(self, settings: Settings, pool: Callable[[], list[str]]) -> None:
        """`pool` gives the engines that the prober has chosen, if it has."""
        super().__init__(settings)
        self._pool, self.missing = pool, None if settings.searxng_url else "SEARXNG_URL"
        self._base = (settings.searxng_url or "").removesuffix("/search")

    def variant(self, name: str, mode: str | None) -> Provider:
        other = super().variant(name, mode)
        other.category = _CATEGORIES[mode.lower()] if mode else "web"
        return other

    def remark(self) -> str | None:
        if self.mode or self._pool():
            return None
        return "searxng used the instance's own list of engines: too little data for a pool."

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        pool = () if self.mode else self._pool()
        # Given both, it asks the union of the engines and the category.
        whom = {"engines": ",".join(pool)} if pool else {"categories": self.mode or "general"}
        # No `time_range`: engines that lack it would be passed over without a word.
        whom |= {"language": query.lang} if query.lang else {}
        return self._asking(query.with_operators(), pageno=query.page, **whom)

    def _asking(self, text: str, **params: Any) -> tuple[str, dict[str, Any]]:
        params |= {"q": _SYNTAX.sub("", text), "format": "json"}
        return f"{self._base}/search", {"params": params}

    def refusal(self, response: Response) -> SourceFailure | None:
        if response.status == 403:
            return JsonOff("it refuses JSON (HTTP 403): add json to search.formats in settings.yml")
        if 300 <= response.status < 400:
            return Rejected(f"it redirects (HTTP {response.status}); check SEARXNG_URL")
        return super().refusal(response)

    def parse(self, response: Response, query: Query) -> list[Hit]:
        page = response.parse(_Page)
        silent = {
            response.quote(str(pair[0])): response.quote(str(pair[-1]))
            for pair in page.unresponsive_engines
            if pair
        }
        if silent and not page.results:
            reasons = ", ".join(f"{name} ({why})" for name, why in silent.items())
            raise EnginesDown(f"its engines did not answer: {reasons}")
        for name, why in silent.items():
            source = f"searxng/{name}"  # Its other engines stand in, so this leaves no gap.
            current().note(Trouble(source=source, kind="unresponsive", message=why, gap=False))
        return [self._hit(result) for result in page.results]

    def _hit(self, result: _Result) -> Hit:
        names = result.engines or filter(None, [result.engine])
        more: dict[str, Any] = {"via": tuple(f"searxng/{name}" for name in names)}
        if self.category == "images":
            picture = re.sub("^//", "https://", result.img_src or "")
            more |= {"image_url": picture, "page_url": result.url or ""}
        return hit(result.url, result.title, result.content, result.publishedDate, **more)

    async def candidates(self, http: Http) -> list[str]:
        """The instance's web engines, but for those whose names say that they take a paid key."""
        engines = await http.json(self.service, f"{self._base}/config", list[_Engine], "engines")
        general = (engine.name for engine in engines if "general" in engine.categories)
        return [name for name in general if not _PAID.search(name) and len(name) <= 100]

    async def alone(self, engine: str, text: str, http: Http) -> list[Hit]:
        """One engine's hits, or none if it is down. Raises only if the whole instance fails."""
        url, options = self._asking(text, engines=engine)
        response = await http.request(self.service, url, **options)
        if refusal := self.refusal(response):
            raise refusal
        hits = map(self._hit, response.parse(_Page).results)
        # For a name that it does not know, its default engines answer.
        return [found for found in hits if f"searxng/{engine}" in found.via]
