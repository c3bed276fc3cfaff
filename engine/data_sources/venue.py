"""A prediction market as a data source: it gives candidates, which are priced here."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from math import inf

from pydantic import BaseModel

from toolrooms.engine.data_sources.quotes import Points, Quote, Terms, daily
from toolrooms.engine.data_sources.source import DataSource
from toolrooms.engine.failures import Trouble
from toolrooms.engine.scope import current
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.words import normalise

MAX_MARKETS = 8
ENOUGH_CANDIDATES = 12  # Some will have no price.
MAX_PRICED = 24
MIN_COVERAGE = 0.6  # The venues match loosely, so the query is matched again here.
COMPLETE_EFFORT = 10
LISTED_RULES_CHARS, NAMED_RULES_CHARS = 240, 6000


@dataclass(slots=True)
class Search:
    query: str
    bound: datetime | None
    effort: int
    """Every limit on looking is multiplied by this."""
    stops: list[tuple[str, float]] = field(default_factory=list)

    def stop(self, reason: str, unless: float = MAX_MARKETS) -> None:
        """Record that the search stopped early.

        The answer counts as cut short unless it has at least `unless` markets.
        """
        self.stops.append((reason, unless))

    def enough(self, candidates: int) -> bool:
        return candidates >= ENOUGH_CANDIDATES * self.effort


@dataclass(frozen=True, slots=True)
class Candidate:
    """A market that was open at the bound, or is now."""

    id: str
    question: str
    outcome: str
    url: str
    history: Callable[[datetime], Awaitable[Points]]
    """Its prices in the days up to a moment."""
    price: float | None
    """Today's price. Neither it nor `terms` is used under a bound."""
    terms: Terms


@dataclass(frozen=True, slots=True)
class Named:
    """A market or an event that a query names."""

    id: str
    certain: bool
    """False if the query may be plain words after all, as COVID-19 is."""


class _Found(BaseModel, defer_build=True):
    quotes: list[Quote]
    cut: str = ""


class Venue(DataSource):
    category = "markets"

    @abstractmethod
    async def matching(self, search: Search) -> list[Candidate]:
        """The markets that match the query's words, best first."""

    def named(self, query: str) -> Named | None:
        """What the query names, if it is one of this venue's addresses or ids."""
        return None

    async def look_up(self, search: Search) -> list[Candidate]:
        """The markets of the id that `named` gave, which is the search's query."""
        return []

    async def answer_known(self) -> object:
        named = self.named(self.known.question)
        return await self._found(named.id if named else self.known.question, bool(named), 1)

    async def quotes(self, query: str, *, named: bool = False) -> list[Quote]:
        """Price the matching markets, and note it if the search was cut short.

        With `complete:true`, such a search is first repeated with higher limits.
        """
        scope = current()
        complete = scope.complete_by is not None
        found = await self._found(query, named, 1)
        if found.cut and complete:
            found = await self._found(query, named, COMPLETE_EFFORT)
        if found.cut:
            advice = "give a market's address" if complete else "complete:true looks further"
            message = f"the search was cut short, {found.cut}; {advice}"
            scope.note(Trouble(source=self.name, kind="cut_short", message=message))
        return found.quotes

    async def _found(self, query: str, named: bool, effort: int) -> _Found:
        fetch = partial(self._search, query, named, effort)
        return await self.ask(f"{effort} {named} {normalise(query)}", _Found, fetch)

    async def _search(self, query: str, named: bool, effort: int) -> _Found:
        search = Search(query, current().bound, effort)
        candidates = await (self.look_up if named else self.matching)(search)
        if len(candidates) > (most := MAX_PRICED * effort):
            search.stop(f"after the prices of {most} markets", inf if named else MAX_MARKETS)
        waiting, wanted = candidates[:most], most if named else MAX_MARKETS
        quotes: list[Quote] = []
        while waiting and (short := wanted - len(quotes)):
            quotes += await self.each(
                [self._quote(c, search.bound, named) for c in waiting[:short]]
            )
            del waiting[:short]
        if named:
            quotes.sort(key=lambda quote: -quote.probability)
        cut = next((reason for reason, unless in search.stops if len(quotes) < unless), "")
        return _Found(quotes=quotes, cut=cut)

    async def _quote(self, market: Candidate, bound: datetime | None, named: bool) -> Quote | None:
        until, terms = bound or self.http.clock.now(), Terms()
        points = list(await market.history(until)) if bound or named else []
        if bound is None:
            points.append((until, market.price))
            room = NAMED_RULES_CHARS if named else LISTED_RULES_CHARS
            rules = shorten(one_line(market.terms.rules), room)
            terms = market.terms.model_copy(update={"rules": rules})
        if not (prices := daily(until, points)):
            return None
        return Quote(
            source=self.name,
            question=market.question,
            outcome=market.outcome,
            probability=prices[-1].probability,
            at=prices[-1].at,
            url=market.url,
            id=market.id,
            history=prices,
            **dict(terms),
        )
