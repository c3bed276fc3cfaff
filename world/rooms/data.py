"""The data kits: markets, odds and series, as a room's verbs or as the `data` family."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from toolrooms.engine.bounds import Instant, as_of, show
from toolrooms.engine.data_sources.observations import (
    MAX_READINGS,
    USUAL_READINGS,
    Observation,
    Series,
    Span,
)
from toolrooms.engine.data_sources.odds import Game, Odds
from toolrooms.engine.data_sources.quotes import Quote
from toolrooms.engine.scope import current
from toolrooms.engine.search_providers.provider import MAX_QUERY_CHARS
from toolrooms.engine.upstream.outcomes import sole
from toolrooms.world.call import Call
from toolrooms.world.rooms.search.sources import Sources, connectors_here, data_sources
from toolrooms.world.verb import Args, Bound, Text, Verb, verb
from toolrooms.world.view import (
    Card,
    Chart,
    Folded,
    Item,
    Line,
    Link,
    Result,
    View,
    in_words,
    sparkline,
    table,
)

RECENT_ROWS = 6


def percent(chance: float) -> str:
    """With every digit that the source gave, so that 0.9995 is no certainty."""
    digits = f"{Decimal(f'{chance:.10g}').scaleb(2):f}"
    return f"{digits}%" if "." in digits else f"{digits}.0%"


class DataArgs(Args):
    query: Annotated[Text, Field(max_length=MAX_QUERY_CHARS)]
    asof: Bound = None


def _facts(quote: Quote) -> str:
    facts = [quote.id, f"{quote.at:%Y-%m-%d %H:%M} UTC"]
    if quote.closes:
        facts.append(f"closes {quote.closes:%Y-%m-%d %H:%M} UTC")
    if quote.volume is not None:
        facts.append(f"volume {quote.volume:,.0f} {quote.volume_unit}")
    return ", ".join(filter(None, facts))


def _quote_lines(quote: Quote) -> list[Line]:
    chance, about = percent(quote.probability), f"{quote.question} [{quote.outcome}]"
    basis, trend = (
        f"{quote.source}, {_facts(quote)}",
        [price.probability for price in quote.history],
    )
    spark = f"  {sparkline(trend)}" if trend[1:] else ""
    lines = [
        Line(f"{chance:>6}  {about}", spoken=f"{about}: {chance}"),
        Line(f"        {basis}{spark}", "dim", basis),
    ]
    if trend[1:]:
        days = ", ".join(f"{p.at:%Y-%m-%d} {percent(p.probability)}" for p in quote.history)
        lines.append(Line(f"        Daily: {days}", "dim"))
    if quote.rules:
        lines.append(Line(f"        Rules: {quote.rules}", "dim"))
    return lines


class MarketPrices(Result):
    query: str
    asof: datetime | None
    markets: list[Quote]
    whole: bool = True
    """False if a venue did not answer, or its search was cut short."""

    def lines(self) -> Sequence[Line]:
        lines = [line for quote in self.markets for line in _quote_lines(quote)]
        if self.whole:
            return lines or [Line(f"No market with a price matches{as_of(self.asof)}.")]
        return lines or [Line(f"None found yet{as_of(self.asof)}: the search was not finished.")]

    def as_views(self) -> Sequence[View]:
        if not self.markets:
            return self.lines()
        cards: list[View] = [Line(f"As of {show(self.asof)}.", "warn")] if self.asof else []
        for number, quote in enumerate(self.markets, 1):
            prices = [(one.at.date(), one.probability) for one in quote.history or [quote]]
            item = Item(
                quote.question,
                Link(quote.url, self.asof, number),
                figure=percent(quote.probability),
                about=_facts(quote),
                tags=[quote.outcome, quote.source],
                body=[Line(f"Rules: {quote.rules}", "dim")] if quote.rules else [],
            )
            days = [(f"{one.at:%Y-%m-%d}", percent(one.probability)) for one in quote.history]
            daily = (
                [Folded("Daily prices", table(("Day", "Price"), days[::-1]))] if days[1:] else []
            )
            cards.append(Card([item, Chart(prices, percent=True), *daily]))
        return cards


@verb("markets", tool=True, safe=True)
async def markets(call: Call, args: DataArgs) -> MarketPrices:
    """Prices on Polymarket and Kalshi, now or on a date; never the outcome.

    Give words, or a market's address or ticker. With no date it adds rules, close and volume."""
    from toolrooms.engine.data_sources.markets import find_quotes  # Not needed at start-up.

    quotes = await find_quotes(call.tools.data, args.query)
    whole = not any(trouble.gap for trouble in current().trouble)
    return MarketPrices(query=args.query, asof=call.bound, markets=quotes, whole=whole)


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
            lines.append(Line("    " + ", ".join(f"{name} {percent(p)}" for name, p in chances)))
            basis = f"{game.bookmakers} bookmakers, margin removed, {game.at:%Y-%m-%d %H:%M} UTC"
            lines.append(Line(f"    {basis}", "dim"))
        searched = f" in {', '.join(self.sports)}" if self.sports else ""
        return lines or [Line(f"No game yet to start matches{searched}{as_of(self.asof)}.")]


@verb("odds", tool=True, safe=True)
async def odds(call: Call, args: DataArgs) -> Games:
    """Pre-game win probabilities from bookmakers, with the margin removed.

    Give a sport (nfl, nba, mlb, nhl, epl, or a key such as soccer_usa_mls), teams, or both."""
    games, sports = await sole("odds", call.tools.data.of_type(Odds).games(args.query))
    return Games(query=args.query, asof=call.bound, sports=sports, games=games)


class SeriesArgs(DataArgs):
    since: Instant | None = Field(None, description="Every reading from this date on.")
    limit: int | None = Field(
        None,
        ge=1,
        le=MAX_READINGS,
        description=f"The newest so many; {USUAL_READINGS} if not said.",
    )


def _digits(value: float) -> str:
    """All of them, and no exponent."""
    return f"{Decimal(repr(value)):f}".removesuffix(".0")


def _readings(observations: Sequence[Observation]) -> list[Line]:
    rows = [(str(row.date), _digits(row.value)) for row in observations]
    return table(("Period", "Value"), rows[::-1])


class SeriesView(Series, Result, frozen=True):
    rows: int = Field(default=RECENT_ROWS, exclude=True, repr=False)
    """How many of the readings the text lists."""

    def lines(self) -> Sequence[Line]:
        lines = [Line(f"{self.id}: {self.title}" if self.title else self.id, "title")]
        vintage = f"as known on {self.vintage}" if self.vintage else "latest revision"
        lines.append(Line(", ".join(filter(None, (self.units, self.source, vintage))), "dim"))
        if self.note:  # Before the readings, of which there may be thousands.
            lines.append(Line(self.note, "warn"))
        if self.observations:
            values = [row.value for row in self.observations]
            span = f"{self.observations[0].date} to {self.observations[-1].date}"
            extent = f"{span}, low {_digits(min(values))}, high {_digits(max(values))}"
            lines.append(Line(f"{sparkline(values)}  {extent}", spoken=extent))
            lines += _readings(self.observations[-self.rows :])
        else:
            lines.append(Line("It has no readings."))
        lines += [Line(f"Also: {name}, {title}", "dim") for name, title in self.related.items()]
        return lines

    def as_views(self) -> Sequence[View]:
        lines = self.lines()
        heading = 3 if self.note else 2
        extent, *rest = lines[heading:]
        chart = Chart([(row.date, row.value) for row in self.observations])
        body: list[View] = [*lines[:heading], chart, in_words(extent), *rest]
        if self.observations[: -self.rows]:
            body.append(Folded("Earlier readings", _readings(self.observations[: -self.rows])))
        return [Card(body)]


@verb("series", tool=True, safe=True)
async def series(call: Call, args: SeriesArgs) -> SeriesView:
    """An economic series from FRED or BLS, by id, address or words, as it was known on a date."""
    from toolrooms.engine.data_sources.series import find_series  # Not needed at start-up.

    since = args.since.date() if args.since else None
    span = Span(args.limit or (MAX_READINGS if since else USUAL_READINGS), since)
    found = await find_series(call.tools.data, args.query, span)
    return SeriesView(**dict(found), rows=span.limit if since or args.limit else RECENT_ROWS)


@verb("sources", safe=True)
async def sources(call: Call, args: Args) -> Sources:
    """List each data source, its health, and how it keeps to a date bound."""
    return Sources(sources=data_sources(call.tools) + connectors_here(call))


def market_commands() -> list[Verb]:
    return [markets, odds, series]


def data_commands() -> list[Verb]:
    return [found.renamed(f"data {found.name}") for found in (markets, odds, series, sources)]
