"""Polymarket: markets from its catalogue, past prices from its order book's history."""

import json
from datetime import datetime, timedelta
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BaseModel, BeforeValidator

from engine.bounds import from_unix, read_time
from engine.data_sources.quotes import MAX_MARKETS, MIN_COVERAGE, Quote, each, up_to
from engine.web.client import Http
from engine.web.service import Service
from engine.words import coverage

SEARCH_URL = "https://gamma-api.polymarket.com/public-search"
HISTORY_URL = "https://clob.polymarket.com/prices-history"
SERVICE = Service("polymarket", calls=30, seconds=1, patience=5)
LOOK_BACK = timedelta(days=7)


def _inner_list(value: Any) -> Any:
    """These lists arrive as strings that hold JSON."""
    try:
        return json.loads(value) if isinstance(value, str) else value or []
    except (ValueError, RecursionError):
        return []


class _Market(BaseModel):
    question: str | None = None
    outcomes: Annotated[list[str], BeforeValidator(_inner_list)] = []
    clobTokenIds: Annotated[list[str], BeforeValidator(_inner_list)] = []
    createdAt: str | None = None
    closedTime: str | None = None
    # Today's state, used only when there is no bound.
    outcomePrices: Annotated[list[float], BeforeValidator(_inner_list)] = []
    active: bool | None = None
    closed: bool | None = None


class _Event(BaseModel):
    slug: str | None = None
    title: str | None = None
    markets: list[_Market] | None = None


class _Search(BaseModel):
    events: list[_Event] | None = None


class _Point(BaseModel):
    t: float
    p: float | None = None


class _History(BaseModel):
    history: list[_Point]


class Polymarket:
    name = "polymarket"
    bound_rule = (
        "the last price by the bound, within 7 days, of markets created by then; "
        "candidates and their wording come from today's catalogue"
    )

    def __init__(self, http: Http) -> None:
        self._http = http

    async def quotes(self, query: str, bound: datetime | None) -> list[Quote]:
        # Under a bound, asking only for markets open today would pick by outcome.
        which = {"keep_closed_markets": 1} if bound else {"events_status": "active"}
        params = {"q": query, "limit_per_type": 20, "page": 1, **which}
        found = await self._http.json(SERVICE, SEARCH_URL, _Search, params=params, dated=True)
        scored = [
            (score + coverage(query, market.question), event, market)
            for event in found.events or []
            for market in event.markets or []
            if market.question and market.outcomes and _traded(market, bound)
            if (score := coverage(query, f"{market.question} {event.title or ''}")) >= MIN_COVERAGE
        ]
        # The catalogue's own order follows today's volume.
        scored.sort(key=lambda entry: (-entry[0], entry[2].question))
        best = scored[: MAX_MARKETS * 2]
        quotes = await each(self.name, (self._quote(e, m, bound) for _, e, m in best))
        return quotes[:MAX_MARKETS]

    async def _quote(self, event: _Event, market: _Market, bound: datetime | None) -> Quote | None:
        if bound is None:
            prices = up_to(now := self._http.clock.now(), [(now, market.outcomePrices[0])])
        else:
            params = {
                "market": market.clobTokenIds[0],
                "startTs": int((bound - LOOK_BACK).timestamp()),
                "endTs": int(bound.timestamp()),
                "fidelity": 60,
            }
            found = await self._http.json(SERVICE, HISTORY_URL, _History, params=params, dated=True)
            # A live market's history gets a point for now appended, past the window's end.
            prices = up_to(bound, ((from_unix(point.t), point.p) for point in found.history))
        if not prices:
            return None
        return Quote(
            source=self.name,
            question=market.question or "",
            outcome=market.outcomes[0],
            probability=prices[-1].probability,
            at=prices[-1].at,
            url=f"https://polymarket.com/event/{quote(event.slug or '')}",
            history=tuple(prices),
        )


def _traded(market: _Market, bound: datetime | None) -> bool:
    """Whether the market was open at the bound, or is now."""
    if bound is None:
        return not market.closed and market.active is not False and any(market.outcomePrices)
    created, closed = read_time(market.createdAt), read_time(market.closedTime)
    existed = created is not None and created <= bound
    return existed and bool(market.clobTokenIds) and not (closed and closed <= bound)
