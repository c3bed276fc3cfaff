"""What a search of a corpus asks for, and what it gives back."""

from datetime import datetime
from typing import Literal, NamedTuple
from urllib.parse import quote

from toolrooms.engine.failures import Trouble


class Match(NamedTuple):
    rank: int
    docid: str
    score: float
    title: str = ""
    url: str = ""
    """The address that came with the document, if one did."""
    snippet: str = ""
    date: datetime | None = None


class SearchRequest(NamedTuple):
    text: str
    page: range = range(10)
    before: datetime | None = None
    """Search the corpus as it stood then."""
    after: datetime | None = None
    by_date: bool = False
    vectors: bool = True
    windows: bool = True
    """Without them no text is read, and a match has only its id and score."""


class Weights(NamedTuple):
    k1: float
    b: float
    vectors: float
    """Their share of a hybrid ranking."""


class Results(NamedTuple):
    matches: list[Match]
    total: int
    ranking: Literal["bm25", "hybrid"]
    trouble: list[Trouble]

    @property
    def degraded(self) -> str | None:
        """Why BM25 answered alone although the corpus has vectors."""
        return next((item.message for item in self.trouble if item.kind == "degraded"), None)


def address(name: str, docid: str) -> str:
    return f"corpus://{name}/{quote(docid, safe='/:')}"
