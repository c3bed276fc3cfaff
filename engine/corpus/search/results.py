"""What a search of a corpus asks for, and what it gives back."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, NamedTuple
from urllib.parse import quote

from toolrooms.engine.failures import Trouble, Usage, adjusted
from toolrooms.engine.hosts import outlet_of
from toolrooms.engine.operators import parse_operators
from toolrooms.engine.search_providers.provider import Sort


class Match(NamedTuple):
    rank: int
    docid: str
    score: float
    title: str = ""
    url: str = ""
    """The address that came with the document, if one did."""
    snippet: str = ""
    date: datetime | None = None
    copies: int = 0
    """How many near-copies it stands for, not counting itself."""

    @property
    def outlet(self) -> str:
        """The site of its address."""
        return outlet_of(self.url)


class Filters(NamedTuple):
    """As in `engine.operators.Operators`."""

    domains: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()


class SearchRequest(NamedTuple):
    text: str
    """What to rank by, without operators."""
    page: range = range(10)
    before: datetime | None = None
    """Search the corpus as it stood then."""
    after: datetime | None = None
    sort: Sort = "relevance"
    vectors: bool = True
    windows: bool = True
    """Whether to make snippets. If not, no text is read: a match has only an id and a score."""
    filters: Filters = Filters()
    fold: bool = True
    """Whether near-copies are one match."""


class Weights(NamedTuple):
    k1: float
    b: float
    vectors: float
    """The weight of vectors in a hybrid ranking, from 0 to 1."""


class Results(NamedTuple):
    matches: list[Match]
    total: int | None
    """How many documents match, copies included. None where they are ranked by meaning."""
    ranking: Literal["bm25", "hybrid"]
    trouble: list[Trouble]
    more: bool = False
    """Whether there is a next page."""
    suggestions: Mapping[str, str] = {}
    """For each word that matches nothing, a near one that does."""

    @property
    def degraded(self) -> str | None:
        """Why BM25 answered alone although the corpus has vectors."""
        return next((item.message for item in self.trouble if item.kind == "degraded"), None)


def without_operators(typed: str) -> tuple[str, Filters, list[Trouble]]:
    """A query's words and its filters, and what of it cannot be applied."""
    query = parse_operators(typed)
    filters = Filters(query.domains, query.exclude, query.required, query.forbidden)
    if any(filters) and not (query.text or query.domains):
        raise Usage("The query only says what to leave out: add a word to look for.")
    unused = (
        f"site: takes a host, so the path in {name[:80]} was not applied." for name in query.paths
    )
    return query.text, filters, [adjusted("query", message) for message in unused]


def address(name: str, docid: str) -> str:
    return f"corpus://{name}/{quote(docid, safe='/:')}"
