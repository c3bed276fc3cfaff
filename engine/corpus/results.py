"""What a search of a corpus gives back."""

from typing import Literal, NamedTuple
from urllib.parse import quote

from engine.failures import Trouble


class Match(NamedTuple):
    rank: int
    docid: str
    score: float
    title: str = ""
    url: str = ""
    """The address that came with the document, if one did."""
    snippet: str = ""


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
