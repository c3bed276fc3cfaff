"""An item's row: what was forecast, and how that went."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, Literal, Self

from pydantic import BaseModel, computed_field

from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.engine.bounds import parse_instant, show
from toolrooms.world.runs.forecast import Forecasts
from toolrooms.world.runs.question_types import TYPES
from toolrooms.world.runs.question_types.question_type import NO_FORECAST_REWARD, Belief, Outcome
from toolrooms.world.runs.question_types.text import TextType

Cause = Literal["crash", "timeout", "no_forecast", "unrecorded", "budget"]


class Failed(Exception):
    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause, self.detail = cause, detail

    def as_unrecorded(self) -> "Failed":
        return Failed("unrecorded", f"It asked what was never recorded. {self.detail}")


class PastForecast(BaseModel, defer_build=True):
    asof: str
    """The date in force when it was made."""
    forecast: Belief
    reason: str = ""


class ItemResult(BaseModel, defer_build=True):
    """A line of forecasts.jsonl. The fields that format 1 lacks have defaults."""

    item: str
    id: str
    source: str
    question: str
    asof: str | None
    live: bool = False
    type: str = "binary"
    options: list[str] = []
    close_date: str | None = None
    resolution_date: str | None
    market_price: float | None
    price_date: str | None = None
    outcome: Outcome | None
    forecast: Belief | None = None
    """The last one. None if the item failed."""
    reason: str = ""
    history: list[PastForecast] = []
    """The last forecast of each date, oldest first."""
    verdicts: dict[str, bool] = {}
    """For each judged answer, whether it means the same as the outcome."""
    recall: float | None = None
    """The share of its `gold_docs` that the agent was shown."""
    failure: Cause | None = None
    detail: str = ""
    degraded: list[str] = []
    """Each source or tool that failed the agent."""
    unrecorded: int = 0
    """How many of its questions the replayed recording did not hold."""
    inexact: str = ""
    """In a replay, the first command whose reply was not the recorded one."""
    may_remember: bool = False
    group: str = ""
    """If it shared a run: the name of that run's first item, which has the calls and cost."""
    agent: str = ""
    """In an episode, whose row it is: Agent1 for the first."""
    open_on: list[str] = []
    """The dates of its episode on which it was open."""
    failed_on: str | None = None
    """The date of its episode on which its agent failed. No forecast stands from then on."""
    calls: int = 0
    dollars: float = 0.0
    seconds: float = 0.0

    @classmethod
    def of(cls, item: BacktestItem, forecasts: Forecasts | None = None) -> Self:
        """A row for the item, with any forecasts that the run made for it."""
        row = cls(**item.for_agent(), live=item.live, outcome=item.outcome)
        for asof, made in forecasts.made.get(item.item, ()) if forecasts else ():
            row.forecast, row.reason = made.belief, made.reason
            row.history.append(
                PastForecast(asof=show(asof), forecast=made.belief, reason=made.reason)
            )
        return row

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scores(self) -> dict[str, float]:
        """Its type's measures of the last forecast, if that can be scored."""
        return self.scores_of(self.forecast)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reward(self) -> float | None:
        """Higher is better, for every type. None without an outcome."""
        return self.reward_of(self.forecast)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reward_over_time(self) -> float | None:
        """In an episode: the mean, over its open dates, of the standing forecast's reward."""
        if self.outcome is None or not self.open_on:
            return None
        made = {past.asof: past.forecast for past in self.history}
        standing, total = NO_FORECAST_REWARD, 0.0
        for day in self.open_on:
            if self.failed_on and parse_instant(day) >= parse_instant(self.failed_on):
                standing = NO_FORECAST_REWARD
            elif day in made:
                standing = self.reward_of(made[day]) or 0.0
            total += standing
        return total / len(self.open_on)

    def scores_of(self, belief: Belief | None) -> dict[str, float]:
        if belief is None or self.outcome is None:
            return {}
        return TYPES[self.type].scores(belief, self._accepted())

    def reward_of(self, belief: Belief | None) -> float | None:
        if self.outcome is None:
            return None
        if belief is None:
            return NO_FORECAST_REWARD
        return TYPES[self.type].reward(belief, self._accepted())

    @property
    def in_round(self) -> bool:
        """Whether it is from a ForecastBench round, whose items alone are named by source."""
        return self.item.startswith(f"{self.source}/{self.id}")

    @property
    def price_age(self) -> timedelta | None:
        """The market price's age at `asof`. None for a format 1 round, which did not store it."""
        if self.price_date and self.asof:
            return parse_instant(self.asof) - parse_instant(self.price_date)
        return None if self.in_round else timedelta()

    def resolve(self, outcome: Outcome | None) -> None:
        """Set the outcome, unless it is None. A new outcome discards the judge's verdicts."""
        if outcome not in (None, self.outcome):
            self.outcome, self.verdicts = outcome, {}

    def unjudged(self) -> list[str]:
        """The answers, of any date, that match no accepted one and have no verdict."""
        kind = TYPES[self.type]
        if not (isinstance(kind, TextType) and isinstance(self.outcome, list)):
            return []
        found: dict[str, str] = {}
        for belief in [self.forecast, *(past.forecast for past in self.history)]:
            if isinstance(belief, dict):
                for answer in kind.unmatched(belief, [*self.outcome, *self.verdicts]):
                    found.setdefault(kind.key(answer), answer)
        return list(found.values())

    def _accepted(self) -> Any:
        if not isinstance(self.outcome, list):
            return self.outcome
        return [*self.outcome, *(answer for answer, same in self.verdicts.items() if same)]


def by_agent(rows: Iterable[ItemResult]) -> dict[str, list[ItemResult]]:
    """Outside an episode there is one agent, whose name is empty."""
    agents = defaultdict[str, list[ItemResult]](list)
    for row in rows:
        agents[row.agent].append(row)
    return dict(agents)
