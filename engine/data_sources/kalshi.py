"""Kalshi: series found by text, their markets across both storage tiers, and candles."""

import asyncio
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from engine.bounds import from_unix, read_time
from engine.data_sources import kalshi_wire as wire
from engine.data_sources.quotes import MAX_MARKETS, MIN_COVERAGE, Price, Quote, each, up_to
from engine.failures import Outage, Rejected, Unreadable
from engine.storage.cache import HOURS_6
from engine.web.client import Http
from engine.web.service import Service
from engine.words import coverage, terms, words

HOST = "https://api.elections.kalshi.com"
BASE = f"{HOST}/trade-api/v2"
SERVICE = Service("kalshi", calls=2, seconds=1, patience=5, cooldown=30)
LOOK_BACK = timedelta(days=14)  # Quiet periods have no candle.
MAX_SERIES = 3
MAX_PAGES = 3
MAX_EVENT_LOOKUPS = 3

T = TypeVar("T")


class _Candidate(NamedTuple):
    score: float
    series: str
    question: str
    market: wire.Market


class Kalshi:
    name = "kalshi"
    bound_rule = (
        "the last hourly candle that ended by the bound, within 14 days, of markets open by then; "
        "candidates and their wording come from today's catalogue"
    )

    def __init__(self, http: Http) -> None:
        self._http = http
        self._catalogue: tuple[float, list[tuple[wire.Series, set[str]]]] = (0.0, [])

    async def quotes(self, query: str, bound: datetime | None) -> list[Quote]:
        series = await self._series(query)
        found = await each(self.name, (self._candidates(s, query, bound) for s in series))
        ranked = sorted((c for cs in found for c in cs), key=lambda c: (-c.score, c.market.ticker))
        return await each(self.name, (self._quote(c, bound) for c in ranked[:MAX_MARKETS]))

    async def _series(self, query: str) -> list[wire.Series]:
        """The API has no text search: try the website's, then match the catalogue's titles."""
        params = {"query": query, "order_by": "querymatch", "page_size": 10}
        try:
            site = await self._get(f"{HOST}/v1/search/series", wire.SiteSearch, **params)
            if tickers := list(dict.fromkeys(found.ticker for found in site.current_page or [])):
                return [wire.Series(ticker=ticker) for ticker in tickers[:MAX_SERIES]]
        except (Rejected, Unreadable, Outage):
            pass  # It is undocumented and may go away; the documented route follows.
        if self._catalogue[0] < self._http.clock.time():
            url = f"{BASE}/series"
            response = await self._http.request(SERVICE, url, dated=True, max_bytes=32 * 2**20)
            response.check()
            titles = await asyncio.to_thread(
                lambda: [
                    (s, terms(s.title or "")) for s in response.parse(wire.Catalogue).series or []
                ]
            )
            self._catalogue = (self._http.clock.time() + HOURS_6, titles)
        wanted = terms(" ".join(words(query)))
        matches = [(series, title) for series, title in self._catalogue[1] if wanted & title]
        matches.sort(key=lambda pair: (-len(wanted & pair[1]), len(pair[1]), pair[0].ticker))
        return [series for series, _ in matches[:MAX_SERIES]]

    async def _candidates(
        self, series: wire.Series, query: str, bound: datetime | None
    ) -> list[_Candidate]:
        # Under a bound, today's status would pick by outcome.
        which = {"min_close_ts": int(bound.timestamp())} if bound else {"status": "open"}
        params = {"series_ticker": series.ticker, "with_nested_markets": "true", "limit": 200}
        pages = await self._pages(f"{BASE}/events", wire.Events, **params, **which)
        events = {event.event_ticker: event for page in pages for event in page.events}
        markets = [market for event in events.values() for market in event.markets or []]
        if bound and events:
            markets += await self._archived(series.ticker, list(events.values()), bound)
        candidates = {}
        for market in markets:
            event = events.get(market.event_ticker) or wire.Event(event_ticker="")
            question = market.title or event.title
            own = f"{question} {market.yes_sub_title or ''}"
            score = coverage(query, f"{own} {event.title} {event.sub_title} {series.title or ''}")
            if score >= MIN_COVERAGE and _traded(market, bound):
                score += coverage(query, own)
                candidates[market.ticker] = _Candidate(score, series.ticker, question, market)
        return list(candidates.values())

    async def _archived(
        self, series: str, events: list[wire.Event], bound: datetime
    ) -> list[wire.Market]:
        """Markets settled before the moving cutoff are missing from their events."""
        if all(event.markets for event in events):
            cutoff = await self._get(f"{BASE}/historical/cutoff", wire.Cutoff)
            if (settled := read_time(cutoff.market_settled_ts)) and settled <= bound:
                return []
        filters = [{"event_ticker": event.event_ticker} for event in events]
        if len(filters) > MAX_EVENT_LOOKUPS:
            filters = [{"series_ticker": series}]
        return [
            market
            for only in filters
            for page in await self._pages(
                f"{BASE}/historical/markets", wire.Markets, limit=1000, **only
            )
            for market in page.markets
        ]

    async def _quote(self, found: _Candidate, bound: datetime | None) -> Quote | None:
        market = found.market
        if bound:
            prices = await self._history(found, bound)
        else:
            middle = wire.midpoint(market.yes_bid_dollars, market.yes_ask_dollars)
            prices = up_to(
                now := self._http.clock.now(), [(now, market.last_price_dollars or middle)]
            )
        if not prices:
            return None
        return Quote(
            source=self.name,
            question=found.question,
            outcome=market.yes_sub_title or "Yes",
            probability=prices[-1].probability,
            at=prices[-1].at,
            url=f"https://kalshi.com/markets/{quote(found.series.lower())}",
            history=tuple(prices),
        )

    async def _history(self, found: _Candidate, bound: datetime) -> list[Price]:
        params = {
            "start_ts": int((bound - LOOK_BACK).timestamp()),
            "end_ts": int(bound.timestamp()),
            "period_interval": 60,
        }
        path = f"markets/{quote(found.market.ticker, safe='')}/candlesticks"
        for tier in (f"series/{quote(found.series, safe='')}", "historical"):
            url = f"{BASE}/{tier}/{path}"
            response = await self._http.request(SERVICE, url, params=params, dated=True)
            if response.status != 404:
                response.check()
                candles = response.parse(wire.Candles).candlesticks
                return up_to(
                    bound, ((from_unix(c.end_period_ts), c.probability()) for c in candles)
                )
        return []

    async def _pages(self, url: str, into: type[T], **params: Any) -> list[T]:
        pages = [await self._get(url, into, **params)]
        while (cursor := getattr(pages[-1], "cursor", None)) and len(pages) < MAX_PAGES:
            pages.append(await self._get(url, into, **params, cursor=cursor))
        return pages

    async def _get(self, url: str, into: type[T], **params: Any) -> T:
        return await self._http.json(SERVICE, url, into, params=params, dated=True)


def _traded(market: wire.Market, bound: datetime | None) -> bool:
    """Whether the market was open at the bound, or is now. A later close time is never shown."""
    if bound is None:
        return market.status in ("active", "open")
    opened, closed = read_time(market.open_time), read_time(market.close_time)
    return opened is not None and opened <= bound and not (closed and closed <= bound)
