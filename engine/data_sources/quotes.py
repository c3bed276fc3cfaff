"""A prediction market's price. Under a bound it has no field that can give away the outcome."""

from collections.abc import Iterable
from datetime import datetime
from operator import not_

from pydantic import BaseModel, Field

from toolrooms.engine.text import OneLine

HISTORY_DAYS = 8

Points = Iterable[tuple[datetime | None, float | None]]


class Price(BaseModel, frozen=True, defer_build=True):
    at: datetime
    probability: float


class Terms(BaseModel, frozen=True, defer_build=True):
    """Today's rules, close date and volume. Each is altered later, so a bound leaves them out."""

    rules: OneLine = Field(default="", exclude_if=not_)
    closes: datetime | None = Field(default=None, exclude_if=not_)
    volume: float | None = Field(default=None, exclude_if=lambda volume: volume is None)
    volume_unit: str = Field(default="", exclude_if=not_)


class Quote(Terms, frozen=True):
    source: str
    question: OneLine
    outcome: OneLine
    probability: float
    at: datetime
    url: OneLine
    id: OneLine = ""
    """Its ticker or slug, which `markets` takes."""
    history: tuple[Price, ...] = ()
    """The last price of each UTC day."""


def daily(bound: datetime, points: Points) -> tuple[Price, ...]:
    """Each day's last valid price up to the bound, for the last few days, oldest first."""
    real = [(at, p) for at, p in points if at and at <= bound and p is not None and 0 <= p <= 1]
    days = {at.date(): (at, p) for at, p in sorted(real, key=lambda point: point[0])}
    return tuple(Price(at=at, probability=p) for at, p in list(days.values())[-HISTORY_DAYS:])
