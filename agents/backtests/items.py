"""An item is one forecast to make."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple, Self

from toolrooms.engine.bounds import show
from toolrooms.world.runs.forecast import Asked
from toolrooms.world.runs.question_types.question_type import Outcome


@dataclass(frozen=True, slots=True)
class BacktestItem:
    """One question at one date. Dates other than `asof` are ISO 8601 text, as agents see them."""

    item: str
    """Its unique name. Several items may share an `id`."""
    id: str
    question: str
    asof: datetime | None = None
    """None for a plain question, which has no date."""
    live: bool = False
    """It is asked today, so its run has no time lock."""
    live_until: datetime | None = None
    """When its round closes. After that it is sealed at its `asof`, like any other."""
    type: str = "binary"
    options: tuple[str, ...] = ()
    background: str = ""
    resolution_criteria: str = ""
    answer_type: str = ""
    """The file's own words for the form of the answer, such as "string (name)"."""
    source: str = ""
    open_date: str | None = None
    close_date: str | None = None
    """When its market is due to close."""
    resolution_date: str | None = None
    """Set only if the question states it, since a market's is not known in advance."""
    market_price: float | None = None
    price_date: str | None = None
    outcome: Outcome | None = None
    resolved_on: str | None = None
    """When a market resolved, which no agent is told."""
    gold_docs: tuple[str, ...] = ()
    """The ids or addresses of the documents that hold the answer."""

    @property
    def lock(self) -> datetime | None:
        return None if self.live else self.asof

    @property
    def asked(self) -> Asked:
        return Asked(self.item, self.type, self.options)

    def at(self, now: datetime) -> Self:
        """The item as asked at `now`: a live one gets that date, or is sealed if its round shut."""
        if self.live_until:
            return replace(self, live=now < self.live_until)
        return replace(self, asof=now.replace(microsecond=0)) if self.live else self

    def with_dated_price(self) -> Self:
        """The item with a date on its price. An undated price could leak the future, so it goes."""
        date = self.price_date or (show(self.asof) if self.asof else None)
        if date is None or self.market_price is None:
            return replace(self, market_price=None, price_date=None)
        return replace(self, price_date=date)

    def for_agent(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "item": self.item,
            "question": self.question,
            "asof": show(self.asof) if self.asof else None,
            "type": self.type,
            "options": list(self.options),
            "background": self.background,
            "resolution_criteria": self.resolution_criteria,
            "answer_type": self.answer_type,
            "source": self.source,
            "close_date": self.close_date,
            "resolution_date": self.resolution_date,
            "market_price": self.market_price,
            "price_date": self.price_date,
        }


class RoundSize(NamedTuple):
    """A count of a ForecastBench round's items."""

    market: int
    dataset: int


@dataclass(slots=True)
class BacktestItems:
    kept: list[BacktestItem] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """How many items were left out, by reason."""
    digest: str = ""
    """A digest of the file's questions without their outcomes, which may be added later."""
    question_set: str | None = None
    """The name of a ForecastBench round, which its submission repeats."""
    round_items: int = 0
    round_resolved: RoundSize | None = None
    why_unresolved: dict[str, str] = field(default_factory=dict)
    """By item, where a resolution set says more than that there is no outcome."""
    warnings: list[str] = field(default_factory=list)
