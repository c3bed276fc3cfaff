"""A prediction market's price, built only from fields that cannot give away its outcome."""

from collections.abc import Awaitable, Iterable
from datetime import datetime
from typing import TypeVar

from pydantic import BaseModel

from engine.failures import Failure
from engine.scope import current
from engine.text import OneLine
from engine.upstream.source_calls import gather

MAX_MARKETS = 8
MIN_COVERAGE = 0.6  # Both venues match loosely, so the query is matched again here.

T = TypeVar("T")


class Price(BaseModel, frozen=True):
    at: datetime
    probability: float


class Quote(BaseModel, frozen=True):
    source: str
    question: OneLine
    outcome: OneLine
    probability: float
    at: datetime
    url: OneLine
    history: tuple[Price, ...] = ()


def up_to(bound: datetime, points: Iterable[tuple[datetime | None, float | None]]) -> list[Price]:
    """The real prices at or before the bound, oldest first."""
    prices = [
        Price(at=at, probability=value)
        for at, value in points
        if at and at <= bound and value is not None and 0 <= value <= 1
    ]
    return sorted(prices, key=lambda price: price.at)


async def each(source: str, asks: Iterable[Awaitable[T | None]]) -> list[T]:
    """What could be had. Some failing is trouble; all failing is the source's failure."""
    outcomes = (await gather({str(n): ask for n, ask in enumerate(asks)})).values()
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    if failures and len(failures) == len(outcomes):
        raise failures[0]
    current().note(*(failure.trouble(source) for failure in failures[:1]))
    return [out for out in outcomes if out is not None and not isinstance(out, Failure)]
