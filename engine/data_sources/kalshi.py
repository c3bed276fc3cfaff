"""Kalshi: series found by text, their events nearest the bound, and candles."""

import asyncio
import re
from collections import Counter
from datetime import datetime, timedelta
from functools import partial
from math import inf
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from toolrooms.engine.bounds import from_unix, read_time
from toolrooms.engine.data_sources import kalshi_wire as wire
from toolrooms.engine.data_sources.quotes import Points, Terms
from toolrooms.engine.data_sources.venue import (
    MAX_MARKETS,
    MIN_COVERAGE,
    Candidate,
    Named,
    Search,
    Venue,
)
from toolrooms.engine.failures import Outage, Rejected, Unreadable, Usage
from toolrooms.engine.storage.cache import HOURS_6
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.words import coverage, query_terms, share_held, terms

HOST = "https://api.elections.kalshi.com"
BASE = f"{HOST}/trade-api/v2"
LOOK_BACK = timedelta(days=14)  # Quiet periods have no candle.
MAX_SERIES = 3
MAX_PAGES = 8
MAX_EVENT_LOOKUPS = 8
UNOPENED_TO_END = 3
"""After this many unopened events, the rest are skipped, as a series opens them in order."""
FOLLOW_UPS = 2 * MAX_SERIES + MAX_MARKETS
_SITE = re.compile(r"(?:https?://)?(?:www\.)?kalshi\.com(?:/\S*)?", re.IGNORECASE)
_IN_ADDRESS = (
    r"(?:market_?ticker=|#)(\w+-[\w.-]+)",
    r"/markets/[\w-]+/[\w-]+/([\w.-]+)",
    r"/(?:markets|events)/(\w[\w.-]*)",
)
_TICKER = re.compile(r"(?i:(KX[A-Z0-9]{2,}(?:-[A-Z0-9.]+)*))|[A-Z][A-Z0-9]+(?:-[A-Z0-9.]+)+")

T = TypeVar("T")


class _Match(NamedTuple):
    rank: tuple[float, float, str]
    candidate: Candidate


class Kalshi(Venue):
    name = "kalshi"
    service = Service(name, calls=2, seconds=1, patience=5, cooldown=30)
    bound_rule = (
        "the last hourly candle that ended by the bound, within 14 days, of markets open by then; "
        "candidates and their wording come from today's catalogue"
    )
    known = KnownAnswer("KXFEDDECISION-26JUL-H26", "2026-07-19T18:00Z", r'"probability":0\.0')
    _catalogue: tuple[float, list[tuple[wire.KalshiSeries, set[str]]]] = (0.0, [])

    def named(self, query: str) -> Named | None:
        if not _SITE.fullmatch(query):
            ticker = _TICKER.fullmatch(query)
            return Named(query.upper(), certain=bool(ticker[1])) if ticker else None
        for pattern in _IN_ADDRESS:
            if found := re.search(pattern, query, re.IGNORECASE | re.ASCII):
                return Named(found[1].upper(), certain=True)
        raise Usage("That address names no market. One begins kalshi.com/markets/.")

    async def look_up(self, search: Search) -> list[Candidate]:
        """The markets of a ticker, which names a series or, with a hyphen, a market or event."""
        ticker = search.query
        series, hyphen, _ = ticker.partition("-")
        if not hyphen:
            every = Search("", search.bound, search.effort, search.stops)
            return _ranked([await self._in_series(wire.KalshiSeries(ticker=series), every)])
        markets: list[wire.Market] = []
        tiers = ("markets", "historical/markets") if search.bound else ("markets",)
        for by in ("tickers", "event_ticker"):
            for tier in tiers:
                markets += await self._markets(search, tier, **{by: ticker})
            if markets := [m for m in markets if ticker in (m.ticker, m.event_ticker)]:
                break
        event = wire.KalshiEvent(event_ticker=ticker, title=ticker)
        traded = {m.ticker: m for m in markets if _traded(m, search.bound)}
        return [self._candidate(series, event, traded[name]) for name in sorted(traded)]

    async def matching(self, search: Search) -> list[Candidate]:
        series, most = await self._series(search.query), MAX_SERIES * search.effort
        if series[most:]:
            search.stop(f"after its {most} best series", unless=1)
        return _ranked(await self.each([self._in_series(one, search) for one in series[:most]]))

    async def _series(self, query: str) -> list[wire.KalshiSeries]:
        """Find series by text: with the website's search, or else in the catalogue's titles."""
        params = {"query": query, "order_by": "querymatch", "page_size": 10}
        try:
            site = await self._get(f"{HOST}/v1/search/series", wire.SiteSearch, **params)
            if tickers := list(dict.fromkeys(found.ticker for found in site.current_page or [])):
                return [wire.KalshiSeries(ticker=ticker) for ticker in tickers]
        except (Rejected, Unreadable, Outage):
            pass  # It is undocumented and may go away; the documented route follows.
        if self._catalogue[0] < self.http.clock.time():
            listed = (await self._get(f"{BASE}/series", wire.Catalogue)).series or []
            titles = await asyncio.to_thread(lambda: [(s, terms(s.title or "")) for s in listed])
            self._catalogue = (self.http.clock.time() + HOURS_6, titles)
        wanted = query_terms(query)
        matches = [(series, title) for series, title in self._catalogue[1] if wanted & title]
        matches.sort(key=lambda pair: (-share_held(query, pair[1]), len(pair[1]), pair[0].ticker))
        close = sum(share_held(query, title) >= MIN_COVERAGE for _, title in matches)
        return [series for series, _ in matches[: max(close, MAX_SERIES)]]

    async def _in_series(self, series: wire.KalshiSeries, search: Search) -> list[_Match]:
        bound = search.bound
        # Under a bound, today's status would pick by outcome.
        which = {"min_close_ts": int(bound.timestamp())} if bound else {"status": "open"}
        params = {"series_ticker": series.ticker, "with_nested_markets": "true", "limit": 200}
        pages = await self._pages(search, "events", wire.Events, **params, **which)
        events = [event for page in pages for event in page.events]
        listed = await asyncio.to_thread(
            lambda: [m for e in events for m in self._matches(series, e, e.markets or [], search)]
        )
        return listed + (await self._archived(series, events, search, bound) if bound else [])

    async def _archived(
        self,
        series: wire.KalshiSeries,
        events: list[wire.KalshiEvent],
        search: Search,
        bound: datetime,
    ) -> list[_Match]:
        """Find archived markets: those settled before Kalshi's cutoff, which events omit.

        Their own list has no time filter, so they are asked for by event, the nearest first.
        """
        if any(event.markets for event in events):
            cutoff = await self._get(f"{BASE}/historical/cutoff", str, "market_settled_ts")
            if (settled := read_time(cutoff)) and settled <= bound:
                return []
        fits = await asyncio.to_thread(
            lambda: [(coverage(search.query, _about(series, event)), event) for event in events]
        )
        fits.sort(key=lambda pair: (-pair[0], pair[1].distance(bound), pair[1].event_ticker))
        found: list[_Match] = []
        unopened: Counter[float] = Counter()
        lookups = 0
        for fit, event in fits:
            if fit < min(MIN_COVERAGE, fits[0][0]) or (
                event.date and unopened[fit] >= UNOPENED_TO_END
            ):
                continue
            if search.enough(len(found)) or lookups == MAX_EVENT_LOOKUPS * search.effort:
                search.stop("with further events unread")
                break
            lookups += 1
            old = await self._markets(search, "historical/markets", event_ticker=event.event_ticker)
            found += self._matches(series, event, old, search)
            opened = [read_time(market.open_time) for market in old + (event.markets or [])]
            later = opened and all(at and at > bound for at in opened)
            unopened[fit] = unopened[fit] + 1 if later else 0
        return found

    def _matches(
        self,
        series: wire.KalshiSeries,
        event: wire.KalshiEvent,
        markets: list[wire.Market],
        search: Search,
    ) -> list[_Match]:
        found, distance = [], event.distance(search.bound or self.http.clock.now())
        for market in (market for market in markets if _traded(market, search.bound)):
            own = f"{market.title or event.title} {market.yes_sub_title or ''}"
            score = coverage(search.query, f"{own} {_about(series, event)}")
            if score >= MIN_COVERAGE or not search.query:
                rank = (-score - coverage(search.query, own), distance, market.ticker)
                found.append(_Match(rank, self._candidate(series.ticker, event, market)))
        return found

    def _candidate(self, series: str, event: wire.KalshiEvent, market: wire.Market) -> Candidate:
        middle = wire.midpoint(market.yes_bid_dollars, market.yes_ask_dollars)
        return Candidate(
            id=market.ticker,
            question=market.title or event.title,
            outcome=market.yes_sub_title or "Yes",
            url=f"https://kalshi.com/markets/{quote(series.lower())}",
            history=partial(self._history, series, market),
            price=market.last_price_dollars or middle,
            terms=Terms(
                rules=f"{market.rules_primary or ''} {market.rules_secondary or ''}",
                closes=read_time(market.close_time),
                volume=market.volume_fp,
                volume_unit="contracts",
            ),
        )

    async def _history(self, series: str, market: wire.Market, until: datetime) -> Points:
        params = {
            "start_ts": int((until - LOOK_BACK).timestamp()),
            "end_ts": int(until.timestamp()),
            "period_interval": 60,
        }
        path = f"markets/{quote(market.ticker, safe='')}/candlesticks"
        tiers = (f"series/{quote(series, safe='')}", "historical")
        for tier in tiers[::-1] if market.archived else tiers:
            response = await self.request(f"{BASE}/{tier}/{path}", params=params)
            if response.status != 404:
                response.check()
                candles = response.parse(list[wire.Candle], "candlesticks")
                return [(from_unix(c.end_period_ts), c.probability()) for c in candles]
        return []

    async def _markets(self, search: Search, tier: str, **only: str) -> list[wire.Market]:
        pages = await self._pages(search, tier, wire.Markets, limit=1000, **only)
        archived = {"archived": tier != "markets"}
        return [market.model_copy(update=archived) for page in pages for market in page.markets]

    async def _pages(self, search: Search, path: str, into: type[T], **params: Any) -> list[T]:
        pages = [await self._get(f"{BASE}/{path}", into, **params)]
        while cursor := getattr(pages[-1], "cursor", None):
            if len(pages) == MAX_PAGES * search.effort:
                # The newest come first, so those nearest the bound may be among the unread.
                search.stop(f"after {len(pages)} pages of a series", unless=inf)
                break
            pages.append(await self._get(f"{BASE}/{path}", into, **params, cursor=cursor))
        return pages

    async def _get(self, url: str, into: type[T], *path: str, **params: Any) -> T:
        response = await self.request(
            url, params=params, max_bytes=32 * 2**20, follow_ups=FOLLOW_UPS
        )
        response.check()
        return await asyncio.to_thread(response.parse, into, *path)


def _about(series: wire.KalshiSeries, event: wire.KalshiEvent) -> str:
    return f"{event.title} {event.sub_title or ''} {series.title or ''}"


def _ranked(lists: list[list[_Match]]) -> list[Candidate]:
    matches = {match.candidate.id: match for found in lists for match in found}
    return [match.candidate for match in sorted(matches.values(), key=lambda match: match.rank)]


def _traded(market: wire.Market, bound: datetime | None) -> bool:
    """Whether the market was open at the bound, or is now. A later close time is never shown."""
    if bound is None:
        return market.status in ("active", "open")
    opened, closed = read_time(market.open_time), read_time(market.close_time)
    return opened is not None and opened <= bound and not (closed and closed <= bound)
