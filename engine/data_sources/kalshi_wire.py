"""Kalshi's replies. Results and settlement are not read at all."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from math import inf
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, FiniteFloat

from toolrooms.engine.bounds import read_time

_TICKER_DATE = re.compile(r"-(\d\d[A-Z]{3})(\d\d)?")
_DAY = timedelta(days=1)


def _dollars(value: Any) -> Any:
    """A string is dollars; an integer, from before March 2026, is cents."""
    return value / 100 if isinstance(value, int) else value or None


Dollars = Annotated[float | None, BeforeValidator(_dollars)]


class Bar(BaseModel, defer_build=True):
    close: Dollars = Field(default=None, validation_alias=AliasChoices("close_dollars", "close"))
    previous: Dollars = Field(
        default=None, validation_alias=AliasChoices("previous_dollars", "previous")
    )


class Candle(BaseModel, defer_build=True):
    end_period_ts: int
    price: Bar = Field(default_factory=Bar)
    yes_bid: Bar = Field(default_factory=Bar)
    yes_ask: Bar = Field(default_factory=Bar)

    def probability(self) -> float | None:
        if self.price.close is not None:
            return self.price.close
        return midpoint(self.yes_bid.close, self.yes_ask.close) or self.price.previous


class Market(BaseModel, defer_build=True):
    ticker: str
    event_ticker: str = ""
    title: str | None = None
    yes_sub_title: str | None = None
    open_time: str | None = None
    close_time: str | None = None
    archived: bool = False
    """Ours: whether it came from the historical tier."""
    # Today's state, used only when there is no bound.
    status: str = ""
    last_price_dollars: Dollars = None
    yes_bid_dollars: Dollars = None
    yes_ask_dollars: Dollars = None
    rules_primary: str | None = None
    rules_secondary: str | None = None
    volume_fp: FiniteFloat | None = None


class KalshiEvent(BaseModel, defer_build=True):
    event_ticker: str
    title: str = ""
    sub_title: str | None = None
    strike_date: str | None = None
    markets: list[Market] | None = None

    @property
    def date(self) -> datetime | None:
        """When it is due. Many have no `strike_date`, but a day or a month in their ticker."""
        due = read_time(self.strike_date)
        if not due and (named := _TICKER_DATE.search(self.event_ticker)):
            with suppress(ValueError):
                day = datetime.strptime(named[1] + (named[2] or "28"), "%y%b%d").replace(tzinfo=UTC)
                due = day + _DAY
        return due

    def distance(self, moment: datetime) -> float:
        """Seconds from a moment to the event. One that was long over comes last, as if undated."""
        due = self.date
        return abs((due - moment).total_seconds()) if due and moment - due < 4 * _DAY else inf


class Events(BaseModel, defer_build=True):
    events: list[KalshiEvent]
    cursor: str | None = None


class Markets(BaseModel, defer_build=True):
    markets: list[Market]
    cursor: str | None = None


class KalshiSeries(BaseModel, defer_build=True):
    ticker: str = Field(validation_alias=AliasChoices("ticker", "series_ticker"))
    title: str | None = None


class Catalogue(BaseModel, defer_build=True):
    series: list[KalshiSeries] | None


class SiteSearch(BaseModel, defer_build=True):
    current_page: list[KalshiSeries] | None


def midpoint(bid: float | None, ask: float | None) -> float | None:
    """An empty side of the book reads 0 or 1, and gives no price."""
    return round((bid + ask) / 2, 6) if bid and ask and ask < 1 else None
