"""The search provider interface: `Query`, `Hit`, `Provider`, and `Api` for JSON services."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from math import inf
from operator import not_
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field

from toolrooms.engine.bounds import in_utc, parse_instant, read_time
from toolrooms.engine.failures import (
    Failure,
    Outage,
    SourceFailure,
    Throttled,
    TimedOut,
    Unreachable,
    Unreadable,
)
from toolrooms.engine.operators import Operator, quoted
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import OneLine, shorten
from toolrooms.engine.upstream.declared import ON_THE_WEB, DeclaredSource
from toolrooms.engine.upstream.retries import retry
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.upstream.spend import Bill
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response
from toolrooms.engine.words import has_phrase

MAX_HITS = 20
PAGE_HITS = 10
MAX_PAGE = 5
MAX_QUERY_CHARS = 400
RETRIES = 2
FIRST_PAUSE = 0.2
LONGEST_PAUSE = 2.0
_TEXT_CHARS = 4000
_SPANS = {"day": 1, "week": 7, "month": 28, "year": 365}

Category = Literal["web", "news", "academic", "social", "images"]
Sort = Literal["relevance", "date", "oldest", "recent"]
"""`date` is newest first. `recent` blends relevance with age, counted from the bound."""


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    """What to rank by, without operators. The words of `required` are in it."""
    bound: datetime | None = None
    count: int = PAGE_HITS
    """How many hits to ask for, where that changes the price."""
    page: int = 1
    domains: tuple[str, ...] = ()
    """Only these sites, and none of `exclude`. The orchestrator checks every hit again."""
    exclude: tuple[str, ...] = ()
    bill: Bill = field(default_factory=Bill, compare=False)
    """A paid engine sets `bill.dollars` to the cost that the service reports."""
    after: datetime | None = None
    """Nothing earlier than this is wanted, and nothing undated."""
    sort: Sort = "relevance"
    lang: str = ""
    """The language that is wanted, as an ISO 639 code."""
    required: tuple[str, ...] = ()
    """Words or phrases that every hit must hold: `+word` and `+"a phrase"`."""
    forbidden: tuple[str, ...] = ()
    """Words or phrases that no hit may hold: `-word`."""
    depth: int = MAX_HITS
    """How many hits a corpus gives at once. A watch asks for more than a page."""

    @property
    def by_date(self) -> bool:
        """Whether the newest are wanted first."""
        return self.sort == "date"

    def recency(self, now: datetime) -> str:
        """The shortest of `day`, `week`, `month` and `year` that reaches `after`, if any."""
        days = (now - self.after).total_seconds() / 86400 if self.after else inf
        return next((name for name, span in _SPANS.items() if days <= span), "")

    def admits(self, text: str) -> bool:
        """Whether a document with this whole text keeps to `required` and `forbidden`."""
        has = partial(has_phrase, text=text)
        return all(map(has, self.required)) and not any(map(has, self.forbidden))

    def word_operators(self) -> list[str]:
        """`required` and `forbidden` in search engine syntax: `"phrase"` and `-word`."""
        required = (f'"{words}"' for words in self.required)
        return [*required, *(f"-{quoted(words)}" for words in self.forbidden)]

    def with_operators(self) -> str:
        """The text with every operator, for an engine that reads them as Google does."""
        unsaid = (operator for operator in self.word_operators() if operator not in self.text)
        return self.with_sites(499, *unsaid)

    def with_sites(self, limit: int = 499, *more: str) -> str:
        """The text with as many `site:` and `more` operators as fit, for engines with no filter."""
        wanted = " OR ".join(f"site:{domain}" for domain in self.domains)
        text = self.text
        unwanted = (f"-site:{domain}" for domain in self.exclude)
        for operator in filter(None, (wanted, *unwanted, *more)):
            if len(text) + 1 + len(operator) <= limit:
                text += f" {operator}"
        return text.strip()


class Hit(BaseModel, frozen=True, defer_build=True):
    title: Annotated[OneLine, AfterValidator(lambda text: shorten(text, 300))]
    url: OneLine
    snippet: Annotated[OneLine, AfterValidator(lambda text: shorten(text, _TEXT_CHARS))] = ""
    """A provider gives all the text that it has. The sentences that match best are kept."""
    published: Annotated[datetime, AfterValidator(in_utc)] | None = None
    outlet: OneLine = Field(default="", exclude_if=not_)
    """Who published it. For a web address, the orchestrator fills in its site."""
    copies: int = Field(default=0, exclude_if=not_)
    """How many near-duplicates at other URLs were merged into this hit."""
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
    lang: OneLine = Field(default="", exclude_if=not_)
    """Its language, where the engine says."""
    unshown: str = Field(default="", exclude=True, repr=False)
    """Other text that matched, such as authors. Only the off-subject check reads it."""


class Answer(NamedTuple):
    """Hits, with totals and spelling suggestions, which only a local index can give."""

    hits: list[Hit]
    total: int | None = None
    """The true number of hits on all pages."""
    suggestions: Mapping[str, str] = {}
    """For each word of the query that matches nothing, a near one that does."""
    more: bool = False
    """Whether its next page has further hits."""


class Provider(DeclaredSource, ABC):
    """Builds a request and parses the reply. It raises a Failure; it never hides one as []."""

    category: Category
    local = False
    """True for an index on this machine: no cache, rate limit or health record applies."""
    empty_seconds: float | None = None
    """How long an empty answer is cached, where that is shorter than usual."""
    price = 0.0
    """Dollars for one search; 0 for a free engine."""
    pages = False
    """Whether it reads `query.page`. If not, later pages are cut from its one list."""
    by_language = False
    """Whether it keeps to `query.lang`. If not, the reply says so."""
    operators: frozenset[Operator] = frozenset()
    """The operators that it applies. Others are checked afterwards, or reported as not applied."""
    by_oldest = False
    """Whether it finds its oldest hits for `sort:oldest`. If not, the reply says so."""
    max_query_chars = MAX_QUERY_CHARS
    by_words = True
    """False if its hits need not hold a word of the query."""
    other_names: ClassVar[tuple[str, ...]] = ()
    listed_modes: ClassVar[tuple[str, ...]] = ()
    """The modes that appear in `sources` and in categories as separate engines."""
    shared_index = ""
    """A name for its index, if its modes or another provider search the same one."""

    def variant(self, name: str, mode: str | None) -> "Provider":
        """The provider that `NAME` or `NAME:MODE` stands for. Raises ValueError."""
        if mode is not None:
            one_of(mode, (), f"{self.name} has no mode")
        return self

    def estimate(self, query: Query) -> float:
        """What this search will cost, unless the service gives its own figure."""
        return self.price

    def applied(self, query: Query) -> frozenset[Operator]:
        """The operators that it applies to this query."""
        return self.operators

    def remark(self) -> str | None:
        """Something that a reader of its hits should know."""
        return None

    def caveat(self, query: Query, now: datetime) -> str | None:
        """What part of this query it cannot cover, if any."""
        return None

    def unsuited(self, query: Query) -> str | None:
        """Why this engine cannot handle this query, or None if it can."""
        return None

    @abstractmethod
    async def search(self, query: Query, http: Http) -> list[Hit] | Answer:
        """Hits, best first. An `Answer`'s other fields are used only for a local provider."""


class Api(Provider, ABC):
    """A JSON search API: give `request` and `parse`, and `refusal` for unusual statuses."""

    category: Category = "web"
    service: Service
    """The service's rate limit and timeouts."""
    known = ON_THE_WEB
    modes: ClassVar[Mapping[str, float]] = {}
    """What may follow `NAME:`, each with its price."""
    mode = ""
    retried: ClassVar[tuple[type[SourceFailure], ...]] = (Outage, Unreachable, Throttled)

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.read_key(settings)

    @property
    def backend(self) -> str:
        return type(self).name

    def variant(self, name: str, mode: str | None) -> Provider:
        if mode is None:
            return self
        other = copy(self)
        other.mode = one_of(mode, self.modes, f"{self.name} has no mode")
        other.name, other.price = f"{self.name}:{other.mode}", self.modes[other.mode]
        return other

    @abstractmethod
    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        """The URL, and the other arguments of `Http.request`."""

    @abstractmethod
    def parse(self, response: Response, query: Query) -> list[Hit]:
        """The hits in a response that `refusal` accepted."""

    def refusal(self, response: Response) -> SourceFailure | None:
        """The failure that the response's status means, or None for a success."""
        return response.failure(keyed=bool(self.key))

    async def search(self, query: Query, http: Http) -> list[Hit]:
        url, options = self.request(query)
        answers: list[Response] = []

        async def attempt() -> list[Hit]:
            query.bill.dollars = None
            try:
                response = await http.request(self.service, url, throttling=False, **options)
                answers.append(response)
                if refusal := self.refusal(response):
                    refusal.retry_after = response.retry_after(http.clock.now())
                    raise refusal
                return self.parse(response, query)
            except (TimedOut, Unreadable):
                # The service may have billed it anyway.
                if self.price and query.bill.dollars is None:
                    query.bill.dollars = self.estimate(query)
                raise

        def worth(failure: Failure) -> bool:
            # Neither a timeout nor a call that was billed is cheap to repeat.
            cheap = not (isinstance(failure, TimedOut) or query.bill.dollars)
            soon = (failure.retry_after or 0) <= LONGEST_PAUSE
            return isinstance(failure, self.retried) and cheap and soon

        try:
            return await retry(http.clock, attempt, times=RETRIES, pause=FIRST_PAUSE, worth=worth)
        except Throttled:
            raise http.throttled(self.service, answers[-1]) from None


def hit(url: str | None, title: str | None, text: str | None, date: Any = None, **more: Any) -> Hit:
    """A hit from fields of which any may be null."""
    text = (text or "")[: 2 * _TEXT_CHARS]
    title = (title or "").strip() or url or ""
    return Hit(title=title, url=url or "", snippet=text, published=any_date(date), **more)


def plain(html: str | None) -> str:
    """The text of a snippet of HTML."""
    from selectolax.lexbor import LexborHTMLParser

    return LexborHTMLParser(html.replace("<p>", " <p>")).text().strip() if html else ""


def any_date(text: Any) -> datetime | None:
    """A whole date in any usual form. `3 days ago` and `May 2024` give none."""
    if not isinstance(text, str):
        return None
    written = text.partition("(")[0]  # JavaScript ends a date with its zone's name.
    with suppress(ValueError, OverflowError):
        if len(re.findall(r"\w+", written)) >= 3:
            return read_time(written) or parse_instant(written)
    return read_time(written)


def one_of(typed: str, choices: Collection[str], problem: str) -> str:
    if typed.lower() not in choices:
        raise ValueError(f"{problem} {typed[:60]!r}; it has {', '.join(choices) or 'none'}.")
    return typed.lower()
