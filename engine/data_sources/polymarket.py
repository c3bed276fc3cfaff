"""Polymarket: markets from its catalogue, past prices from its order book's history."""

import asyncio
import json
import re
from datetime import datetime, timedelta
from functools import partial
from math import ceil
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, BeforeValidator, Field, FiniteFloat

from toolrooms.engine.bounds import from_unix, read_time
from toolrooms.engine.data_sources.quotes import Points, Terms
from toolrooms.engine.data_sources.venue import (
    MAX_MARKETS,
    MIN_COVERAGE,
    Candidate,
    Named,
    Search,
    Venue,
)
from toolrooms.engine.failures import Blocked, Rejected, Unreadable, Usage
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.words import coverage

GAMMA = "https://gamma-api.polymarket.com"
CLOB_HISTORY = "https://clob.polymarket.com/prices-history"
DATA_HISTORY = "https://data-api.polymarket.com/v2/prices-history"
LOOK_BACK = timedelta(days=7)
PAGE_EVENTS = 50
MAX_PAGES = 5
MAX_BYTES = 32 * 2**20
_SITE = re.compile(r"(?:https?://)?(?:www\.)?polymarket\.com(?:/\S*)?", re.IGNORECASE)
_PATH = re.compile(r"/(?:event|market|sports)/(?:[\w-]+/)*([\w-]+)", re.ASCII)
_SLUG = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+){2,}")

T = TypeVar("T")


def _inner_list(value: Any) -> Any:
    """Decode a list that arrives as a string of JSON."""
    try:
        return json.loads(value) if isinstance(value, str) else value or []
    except (ValueError, RecursionError):
        return []


_Texts = Annotated[list[str], BeforeValidator(_inner_list)]


class _Event(BaseModel, defer_build=True):
    slug: str | None = None
    title: str | None = None
    markets: "list[_Market] | None" = None


class _Market(BaseModel, defer_build=True):
    slug: str | None = None
    question: str | None = None
    events: list[_Event] | None = None
    outcomes: _Texts = []
    version: str | None = None
    clobTokenIds: _Texts = []
    positionIds: _Texts = []
    createdAt: str | None = None
    closedTime: str | None = None
    # Today's state, used only when there is no bound.
    outcomePrices: Annotated[list[float], BeforeValidator(_inner_list)] = []
    active: bool | None = None
    closed: bool | None = None
    description: str | None = None
    endDate: str | None = None
    volume: Annotated[FiniteFloat | None, BeforeValidator(lambda v: None if v == "" else v)] = None

    @property
    def tokens(self) -> list[str]:
        return self.positionIds if self.version == "v2" else self.clobTokenIds


class _Page(BaseModel, defer_build=True):
    events: list[_Event] | None = None
    more: bool | None = Field(None, validation_alias=AliasPath("pagination", "hasMore"))


class _Point(BaseModel, defer_build=True):
    t: float
    p: float | None = None


class _Bucket(BaseModel, defer_build=True):
    timestamp: float
    price: float | None = None
    resolution_seconds: float


class _Buckets(BaseModel, defer_build=True):
    data: list[_Bucket]
    more: bool | None = Field(None, validation_alias=AliasPath("pagination", "has_more"))
    cursor: str | None = Field(None, validation_alias=AliasPath("pagination", "next_cursor"))


class Polymarket(Venue):
    name = "polymarket"
    service = Service(name, calls=30, seconds=1, patience=5)
    bound_rule = (
        "the last price by the bound, within 7 days, of markets created by then; "
        "candidates and their wording come from today's catalogue"
    )
    known = KnownAnswer("Russia Ukraine ceasefire", "2026-05-01", "ceasefire")

    def named(self, query: str) -> Named | None:
        if not _SITE.fullmatch(query):
            return Named(query, certain=False) if _SLUG.fullmatch(query) else None
        if path := _PATH.search(query):
            return Named(path[1].lower(), certain=True)
        raise Usage("That address names no market. One begins polymarket.com/event/.")

    async def look_up(self, search: Search) -> list[Candidate]:
        path = f"slug/{quote(search.query)}"
        event = await self._get(f"events/{path}", _Event, follow_ups=1 + MAX_MARKETS)
        if not (event and event.markets):
            if (market := await self._get(f"markets/{path}", _Market)) is None:
                return []
            slug = market.events[0].slug if market.events else market.slug
            event = _Event(slug=slug, markets=[market])
        markets = [market for market in event.markets or [] if _traded(market, search.bound)]
        found = [self._candidate(event, market) for market in markets]
        return sorted(found, key=lambda c: (0 if search.bound else -(c.price or 0), c.question))

    async def matching(self, search: Search) -> list[Candidate]:
        listings: list[dict[str, Any]] = [{"events_status": "active"}]
        if search.bound:  # Asking only for markets open today would pick by outcome.
            hours = (self.http.clock.now() - search.bound) / timedelta(hours=1)
            since = {"keep_closed_markets": max(1, ceil(hours))}
            listings = [since, since | {"events_status": "resolved"}]
        lists = await self.each([self._listing(search, which) for which in listings])
        scored = {(c.url, c.question): (score, c) for found in lists for score, c in found}
        # The catalogue's own order follows today's volume.
        return [c for _, c in sorted(scored.values(), key=lambda e: (-e[0], e[1].question))]

    async def _listing(
        self, search: Search, which: dict[str, Any]
    ) -> list[tuple[float, Candidate]]:
        """Page through a search. Recent events come first, so older ones may be pages away."""
        found: list[tuple[float, Candidate]] = []
        for number in range(1, MAX_PAGES * search.effort + 1):
            params = {"q": search.query, "limit_per_type": PAGE_EVENTS, "page": number, **which}
            follow_ups = 1 + MAX_MARKETS if search.bound else 0
            response = await self.request(
                f"{GAMMA}/public-search", params=params, max_bytes=MAX_BYTES, follow_ups=follow_ups
            )
            response.check()
            page = await asyncio.to_thread(response.parse, _Page)
            matches = await asyncio.to_thread(_matches, search.query, page)
            found += [(s, self._candidate(e, m)) for s, e, m in matches if _traded(m, search.bound)]
            if not page.more:
                return found
            if found and not matches:  # It lists thousands that share only a word.
                search.stop("where its list stopped matching", unless=1)
                return found
            if search.enough(len(found)):
                break
        search.stop("with more of its list unread")
        return found

    def _candidate(self, event: _Event, market: _Market) -> Candidate:
        return Candidate(
            id=market.slug or "",
            question=market.question or "",
            outcome=market.outcomes[0],
            url=f"https://polymarket.com/event/{quote(event.slug or '')}",
            history=partial(self._history, market),
            price=next(iter(market.outcomePrices), None),
            terms=Terms(
                rules=market.description or "",
                closes=read_time(market.endDate),
                volume=market.volume,
                volume_unit="dollars",
            ),
        )

    async def _history(self, market: _Market, until: datetime) -> Points:
        """A market's recent prices, from the order book's API or else the newer Data API."""
        if not market.tokens:
            return []
        routes = (self._from_data, self._from_clob)
        first, second = routes if market.version == "v2" else routes[::-1]
        window = (market.tokens[0], int((until - LOOK_BACK).timestamp()), int(until.timestamp()))
        try:
            return await first(*window)
        except Rejected as failure:
            if isinstance(failure, Blocked):
                raise
            return await second(*window)

    async def _from_clob(self, token: str, start: int, end: int) -> Points:
        params = {"market": token, "startTs": start, "endTs": end, "fidelity": 60}
        response = await self.request(CLOB_HISTORY, params=params)
        response.check()
        # A live market's history gets a point for now appended, which `daily` drops.
        return [(from_unix(one.t), one.p) for one in response.parse(list[_Point], "history")]

    async def _from_data(self, token: str, start: int, end: int) -> Points:
        params = {"token_id": token, "start": start, "end": end, "bucket_seconds": 3600}
        buckets: list[_Bucket] = []
        for _ in range(MAX_PAGES):
            response = await self.request(DATA_HISTORY, params=params | {"limit": 1000})
            response.check()
            page = response.parse(_Buckets)
            buckets += page.data
            if not page.more:
                # A bucket may hold any price up to its end.
                return [(from_unix(b.timestamp + b.resolution_seconds), b.price) for b in buckets]
            params["cursor"] = page.cursor
        raise Unreadable("its price history does not end")

    async def _get(self, path: str, into: type[T], follow_ups: int = 0) -> T | None:
        response = await self.request(f"{GAMMA}/{path}", follow_ups=follow_ups)
        if response.status == 404:
            return None
        response.check()
        return response.parse(into)


def _matches(query: str, page: _Page) -> list[tuple[float, _Event, _Market]]:
    return [
        (score + coverage(query, market.question), event, market)
        for event in page.events or []
        for market in event.markets or []
        if market.question
        if (score := coverage(query, f"{market.question} {event.title or ''}")) >= MIN_COVERAGE
    ]


def _traded(market: _Market, bound: datetime | None) -> bool:
    """Whether the market was open at the bound, or is now."""
    if not (market.question and market.outcomes):
        return False
    if bound is None:
        return not market.closed and market.active is not False and any(market.outcomePrices)
    created, closed = read_time(market.createdAt), read_time(market.closedTime)
    existed = created is not None and created <= bound
    return existed and bool(market.tokens) and not (closed and closed <= bound)
