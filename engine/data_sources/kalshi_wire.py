"""Kalshi's replies. Results, settlement and volumes are today's, so they are not read."""

from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field


def _dollars(value: Any) -> Any:
    """A string is dollars; an integer, from before March 2026, is cents."""
    return value / 100 if isinstance(value, int) else value or None


Dollars = Annotated[float | None, BeforeValidator(_dollars)]


class Bar(BaseModel):
    close: Dollars = Field(None, validation_alias=AliasChoices("close_dollars", "close"))
    previous: Dollars = Field(None, validation_alias=AliasChoices("previous_dollars", "previous"))


class Candle(BaseModel):
    end_period_ts: int
    price: Bar = Bar()
    yes_bid: Bar = Bar()
    yes_ask: Bar = Bar()

    def probability(self) -> float | None:
        if self.price.close is not None:
            return self.price.close
        return midpoint(self.yes_bid.close, self.yes_ask.close) or self.price.previous


class Candles(BaseModel):
    candlesticks: list[Candle]


class Market(BaseModel):
    ticker: str
    event_ticker: str = ""
    title: str | None = None
    yes_sub_title: str | None = None
    open_time: str | None = None
    close_time: str | None = None
    # Today's state, used only when there is no bound.
    status: str = ""
    last_price_dollars: Dollars = None
    yes_bid_dollars: Dollars = None
    yes_ask_dollars: Dollars = None


class Event(BaseModel):
    event_ticker: str
    title: str = ""
    sub_title: str | None = None
    markets: list[Market] | None = None


class Events(BaseModel):
    events: list[Event]
    cursor: str | None = None


class Markets(BaseModel):
    markets: list[Market]
    cursor: str | None = None


class Series(BaseModel):
    ticker: str = Field(validation_alias=AliasChoices("ticker", "series_ticker"))
    title: str | None = None


class Catalogue(BaseModel):
    series: list[Series] | None


class SiteSearch(BaseModel):
    current_page: list[Series] | None


class Cutoff(BaseModel):
    market_settled_ts: str


def midpoint(bid: float | None, ask: float | None) -> float | None:
    """An empty side of the book reads 0 or 1, and gives no price."""
    return round((bid + ask) / 2, 6) if bid and ask and ask < 1 else None
