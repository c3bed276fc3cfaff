"""An item is one forecast to make. Its row says how that went."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel

from toolrooms.engine.bounds import show

Cause = Literal["crash", "timeout", "no_forecast", "unrecorded", "budget"]


@dataclass(frozen=True, slots=True)
class BacktestItem:
    item: str
    """Its name, which no other item has. Several items may share an `id`."""
    id: str
    question: str
    asof: datetime
    background: str = ""
    source: str = ""
    resolution_date: str | None = None
    """Only where the question itself names it: when a market resolved is not known beforehand."""
    market_price: float | None = None
    outcome: int | None = None

    def for_agent(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "item": self.item,
            "question": self.question,
            "asof": show(self.asof),
            "background": self.background,
            "source": self.source,
            "resolution_date": self.resolution_date,
            "market_price": self.market_price,
        }


@dataclass(slots=True)
class BacktestItems:
    kept: list[BacktestItem] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """By reason."""


class ItemResult(BaseModel, defer_build=True):
    """A line of forecasts.jsonl."""

    item: str
    id: str
    source: str
    question: str
    asof: str
    resolution_date: str | None
    market_price: float | None
    outcome: int | None
    forecast: float | None = None
    """None if the item failed."""
    reason: str = ""
    failure: Cause | None = None
    detail: str = ""
    degraded: list[str] = []
    """Each thing that the agent asked for and had to go without."""
    unrecorded: int = 0
    """How many of its questions the replayed recording did not hold."""
    inexact: str = ""
    """In a replay, the first command whose reply was not the recorded one."""
    may_remember: bool = False
    calls: int = 0
    dollars: float = 0.0
    seconds: float = 0.0


class Failed(Exception):
    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause, self.detail = cause, detail


def fraction(text: str) -> float | None:
    """From 0 to 1, so a comma can only be a decimal one."""
    try:
        number = Decimal(text.removesuffix("%").replace(",", "."))
        number = number / 100 if text.endswith("%") else number
        return float(number) if 0 <= number <= 1 else None
    except ArithmeticError:
        return None
