"""What a search engine is asked, what it gives back, and what it must declare."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel

from engine.text import OneLine, shorten
from engine.web.client import Http

MAX_HITS = 20
MAX_QUERY_CHARS = 400

Category = Literal["web", "news", "academic", "social", "images"]


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    bound: datetime | None = None


class Hit(BaseModel, frozen=True):
    title: Annotated[OneLine, AfterValidator(lambda text: shorten(text, 300))]
    url: OneLine
    snippet: Annotated[OneLine, AfterValidator(lambda text: shorten(text, 400))] = ""
    published: datetime | None = None
    ranking: str = ""
    """How a local source ranked it, where it has more than one way."""
    engine: str = ""
    engines: tuple[str, ...] = ()
    """Every engine that found it. The orchestrator fills in this and `engine`."""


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

    def unsuited(self, query: Query) -> str | None:
        """Why this engine has nothing to say to this query, if that is so."""
        return None

    @abstractmethod
    async def search(self, query: Query, http: Http) -> list[Hit]:
        """Up to MAX_HITS hits, best first."""
