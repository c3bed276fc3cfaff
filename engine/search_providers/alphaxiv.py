"""alphaXiv's paper search. Its summaries are machine-written, so the abstract is shown."""

from typing import Any

from pydantic import BaseModel

from toolrooms.engine.search_providers.provider import Api, Hit, Query, hit
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.response import Response

URL = "https://api.alphaxiv.org/v1/search/paper"


class _Paper(BaseModel, defer_build=True):
    universal_paper_id: str | None = None
    canonical_id: str | None = None
    title: str | None = None
    abstract: str | None = None
    publication_date: Any = None
    first_publication_date: Any = None
    authors: Any = None


class AlphaXiv(Api):
    name = "alphaxiv"
    category = "academic"
    service = Service("alphaxiv", calls=2)

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        return URL, {"params": {"q": query.text}}

    def parse(self, response: Response, query: Query) -> list[Hit]:
        return [
            hit(
                f"https://www.alphaxiv.org/abs/{name}",
                paper.title,
                paper.abstract,
                paper.publication_date or paper.first_publication_date,
                unshown=str(paper.authors or ""),
            )
            for paper in response.parse(list[_Paper])
            if (name := paper.universal_paper_id or paper.canonical_id)
        ]
