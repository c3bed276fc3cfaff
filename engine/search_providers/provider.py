"""What a search engine is asked, what it gives back, and what it must declare."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime
from operator import not_
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from engine.text import OneLine, shorten
from engine.upstream.spend import Bill
from engine.web.client import Http

MAX_HITS = 20
PAGE_HITS = 10
MAX_PAGE = 5
MAX_QUERY_CHARS = 400

Category = Literal["web", "news", "academic", "social", "images"]


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    bound: datetime | None = None
    count: int = PAGE_HITS
    """How many hits to ask for, where that changes the price."""
    page: int = 1
    domains: tuple[str, ...] = ()
    """Only these sites, and none of `exclude`. The orchestrator checks every hit again."""
    exclude: tuple[str, ...] = ()
    bill: Bill = field(default_factory=Bill, compare=False)
    """Where a paid engine puts the service's own figure for this call."""
    after: datetime | None = None
    """Nothing earlier than this is wanted, and nothing undated."""
    by_date: bool = False
    """Newest first, and not best first."""
    lang: str = ""
    """The language that is wanted, as an ISO 639 code."""

    def with_sites(self, limit: int = 499) -> str:
        """The text with as many `site:` operators as fit, for engines that have no filter."""
        wanted = " OR ".join(f"site:{domain}" for domain in self.domains)
        text = self.text
        for operator in filter(None, (wanted, *(f"-site:{domain}" for domain in self.exclude))):
            if len(text) + 1 + len(operator) <= limit:
                text += f" {operator}"
        return text


class Hit(BaseModel, frozen=True):
    title: Annotated[OneLine, AfterValidator(lambda text: shorten(text, 300))]
    url: OneLine
    snippet: Annotated[OneLine, AfterValidator(lambda text: shorten(text, 400))] = ""
    published: datetime | None = None
    ranking: str = ""
    """How a local source ranked it, where it has more than one way."""
    engine: str = ""
    engines: tuple[str, ...] = ()
    """Every engine that found it. The orchestrator fills in this, `engine` and `families`."""
    families: int = 1
    """How many independent families of engines found it."""
    via: tuple[OneLine, ...] = Field(default=(), exclude_if=not_)
    """The engines behind a metasearch, as `searxng/bing`."""
    image_url: OneLine = Field(default="", exclude_if=not_)
    page_url: OneLine = Field(default="", exclude_if=not_)
    unshown: str = Field(default="", exclude=True, repr=False)
    """More text on which the engine matched, such as authors: for the off-subject check alone."""


class Provider(ABC):
    """Builds a request and parses the reply. It raises a Failure; it never hides one as []."""

    name: str
    category: Category
    bound_rule: str | None = None
    """How a date bound is enforced, and what cannot be; None if it is not date-strict."""
    local = False
    """True for an index on this machine: no cache, rate limit or health record applies."""
    empty_seconds: float | None = None
    """How long an empty answer is cached, where that is shorter than usual."""
    price = 0.0
    """Dollars for one search; 0 for a free engine."""
    pages = False
    """Whether it reads `query.page`. If not, later pages are cut from its one list."""
    by_words = True
    """False if its hits need not hold a word of the query."""
    missing: str | None = None
    """The unset variable that keeps it from being asked."""

    @property
    def backend(self) -> str:
        """Whose health record and bill it shares: all modes of one service have one key."""
        return self.name

    def estimate(self, query: Query) -> float:
        """What this search will cost, unless the service gives its own figure."""
        return self.price

    def remark(self) -> str | None:
        """Something that a reader of its hits should know."""
        return None

    def unsuited(self, query: Query) -> str | None:
        """Why this engine has nothing to say to this query, if that is so."""
        return None

    @abstractmethod
    async def search(self, query: Query, http: Http) -> list[Hit]:
        """Up to MAX_HITS hits, best first."""
