"""Semantic Scholar's paper search."""

from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from toolrooms.engine.search_providers.provider import Api, Hit, Query, hit
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.response import Response

URL = "https://api.semanticscholar.org/graph/v1/paper/search"
FIELDS = "title,abstract,url,publicationDate,authors,externalIds"


class _Author(BaseModel, defer_build=True):
    name: str | None = None


class _Paper(BaseModel, defer_build=True):
    paperId: str | None = None
    title: str | None = None
    abstract: str | None = None
    url: str | None = None
    publicationDate: Any = None
    authors: list[_Author] | None = None
    externalIds: dict[str, Any] | None = None

    @property
    def address(self) -> str:
        """The paper's address as other backends give it, so that their hits merge."""
        ids = self.externalIds or {}
        if ids.get("ArXiv"):
            return f"https://arxiv.org/abs/{ids['ArXiv']}"
        if ids.get("DOI"):
            return f"https://doi.org/{quote(str(ids['DOI']), safe='/():;')}"
        return self.url or f"https://www.semanticscholar.org/paper/{self.paperId}"


class _Page(BaseModel, defer_build=True):
    total: int
    data: list[_Paper] = []


class SemanticScholar(Api):
    name = "semantic-scholar"
    other_names = ("semanticscholar", "semantic_scholar")
    key_variable, key_optional = "SEMANTIC_SCHOLAR_API_KEY", True
    category = "academic"
    pages = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        advice = "" if self.key else f" (set {self.key_variable} for an allowance of your own)"
        self.service = Service(self.name, calls=1, cooldown=20, advice=advice)

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        params = {
            "query": query.text,
            "fields": FIELDS,
            "limit": query.count,
            "offset": (query.page - 1) * query.count,
        }
        if query.after:
            params["year"] = f"{query.after.year}-"
        return URL, {"params": params, "headers": {"x-api-key": self.key} if self.key else {}}

    def parse(self, response: Response, query: Query) -> list[Hit]:
        return [
            hit(
                paper.address,
                paper.title,
                paper.abstract,
                paper.publicationDate,
                unshown=" ".join(author.name or "" for author in paper.authors or ()),
            )
            for paper in response.parse(_Page).data
        ]
