"""The data kits: markets, odds and series, as a room's verbs or as the `data` family."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from pydantic import Field

from engine.bounds import show
from engine.data_sources.observations import Series
from engine.data_sources.odds import Game
from engine.data_sources.quotes import Quote
from engine.search_providers.provider import MAX_QUERY_CHARS
from engine.upstream.source_calls import sole
from world.call import Call
from world.results.sources import Sources, data_sources
from world.results.vouched import vouched_sources
from world.verb import Args, Bound, Text, Verb, verb
from world.view import Card, Chart, Item, Line, Link, Result, View, in_words, sparkline, table

RECENT_ROWS = 6


def _as_of(bound: datetime | None) -> str:
    return f" as of {show(bound)}" if bound else ""


class DataArgs(Args):
    query: Annotated[Text, Field(max_length=MAX_QUERY_CHARS)]
    asof: Bound = None


class MarketPrices(Result):
    query: str
    asof: datetime | None
    markets: list[Quote]

    def lines(self) -> Sequence[Line]:
        lines = []
        for quote in self.markets:
            chance, about = f"{quote.probability:.1%}", f"{quote.question} [{quote.outcome}]"
            when = f"{quote.source}, {quote.at:%Y-%m-%d %H:%M} UTC"
            trend = [price.probability for price in quote.history]
            spark = f"  {sparkline(trend[:: -(len(trend) // 24 + 1)][::-1])}" if trend[1:] else ""
            lines.append(Line(f"{chance:>6}  {about}", spoken=f"{about}: {chance}"))
            lines.append(Line(f"        {when}{spark}", "dim", when))
        return lines or [Line(f"No market with a price matches{_as_of(self.asof)}.")]

    def as_views(self) -> Sequence[View]:
        if not self.markets:
            return self.lines()
        cards: list[View] = [Line(f"As of {show(self.asof)}.", "warn")] if self.asof else []
        for number, quote in enumerate(self.markets, 1):
            prices = [(price.at, price.probability) for price in quote.history or [quote]]
            item = Item(
                quote.question,
                Link(quote.url, self.asof, number),
                figure=f"{quote.probability:.1%}",
                about=f"{quote.at:%Y-%m-%d %H:%M} UTC",
                tags=[quote.outcome, quote.source],
            )
            cards.append(Card([item, Chart(prices, percent=True)]))
        return cards


@verb("markets", tool=True)
async def markets(call: Call, args: DataArgs) -> MarketPrices:
    """Prices on Polymarket and Kalshi, now or on a date; never the outcome."""
    quotes = await call.tools.markets.quotes(args.query)
    return MarketPrices(query=args.query, asof=call.bound, markets=quotes)


class Games(Result):
    query: str
    asof: datetime | None
    sports: list[str]
    """The sports that were searched."""
    games: list[Game]

    def lines(self) -> Sequence[Line]:
        lines = []
        for game in self.games:
            chances = sorted(game.probabilities.items(), key=lambda pair: -pair[1])
            lines.append(Line(f"{game.away} at {game.home}, {game.starts:%Y-%m-%d %H:%M} UTC"))
            lines.append(Line("    " + ", ".join(f"{name} {p:.1%}" for name, p in chances)))
            basis = f"{game.bookmakers} bookmakers, margin removed, {game.at:%Y-%m-%d %H:%M} UTC"
            lines.append(Line(f"    {basis}", "dim"))
        searched = f" in {', '.join(self.sports)}" if self.sports else ""
        return lines or [Line(f"No game yet to start matches{searched}{_as_of(self.asof)}.")]


@verb("odds", tool=True)
async def odds(call: Call, args: DataArgs) -> Games:
    """Pre-game win probabilities from bookmakers, with the margin removed.

    Give a sport (nfl, nba, mlb, nhl, epl, or a key such as soccer_usa_mls), teams, or both."""
    games, sports = await sole("odds", call.tools.odds.games(args.query))
    return Games(query=args.query, asof=call.bound, sports=sports, games=games)


class SeriesView(Series, Result, frozen=True):
    def lines(self) -> Sequence[Line]:
        lines = [Line(f"{self.id}: {self.title}" if self.title else self.id, "title")]
        vintage = f"as known on {self.vintage}" if self.vintage else "latest revision"
        lines.append(Line(", ".join(filter(None, (self.units, self.source, vintage))), "dim"))
        if self.observations:
            values = [row.value for row in self.observations]
            span = f"{self.observations[0].date} to {self.observations[-1].date}"
            extent = f"{span}, low {min(values):.12g}, high {max(values):.12g}"
            lines.append(Line(f"{sparkline(values)}  {extent}", spoken=extent))
            rows = [
                (str(row.date), f"{row.value:.12g}") for row in self.observations[-RECENT_ROWS:]
            ]
            lines += table(("Period", "Value"), rows[::-1])
        else:
            lines.append(Line("It has no readings."))
        if self.note:
            lines.append(Line(self.note, "warn"))
        lines += [Line(f"Also: {name}, {title}", "dim") for name, title in self.related.items()]
        return lines

    def as_views(self) -> Sequence[View]:
        title, about, extent, *rest = self.lines()
        chart = Chart([(row.date, row.value) for row in self.observations])
        return [Card([title, about, chart, in_words(extent), *rest])]


@verb("series", tool=True)
async def series(call: Call, args: DataArgs) -> SeriesView:
    """An economic series from FRED or BLS, by id or words, as it was known on a date."""
    return SeriesView(**dict(await call.tools.statistics.series(args.query)))


@verb("sources")
async def sources(call: Call, args: Args) -> Sources:
    """List each data source, its health, and how it keeps to a date bound."""
    return Sources(sources=data_sources(call.tools) + vouched_sources(call.world.layout.spec))


def market_commands() -> list[Verb]:
    return [markets, odds, series]


def data_commands() -> list[Verb]:
    return [found.renamed(f"data {found.name}") for found in (markets, odds, series, sources)]
