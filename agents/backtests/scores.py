"""Scores of a backtest's rows, and how they compare with the market's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from math import fsum
from typing import Any, NamedTuple

from toolrooms.agents.backtests.bootstrap import Bootstrap
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.world.runs.question_types import TYPES

FRESH_PRICE = timedelta(days=1)
"""An agent can beat an older price just by looking up the latest one."""
BINS = 10


class Scored(NamedTuple):
    """A yes-or-no question with a forecast and an outcome."""

    row: ItemResult
    forecast: float
    outcome: int

    @property
    def brier(self) -> float:
        return TYPES["binary"].scores(self.forecast, self.outcome)["brier"]

    @property
    def log_score(self) -> float:
        return TYPES["binary"].scores(self.forecast, self.outcome)["log_score"]


class Bin(NamedTuple):
    forecast: float
    observed: float
    items: int


def scored(rows: Iterable[ItemResult]) -> list[Scored]:
    return [
        Scored(row, row.forecast, row.outcome)
        for row in rows
        if row.type == "binary" and isinstance(row.forecast, float) and isinstance(row.outcome, int)
    ]


def summary(rows: Sequence[ItemResult]) -> dict[str, Any]:
    pairs = _against_market(scored(rows))
    versus = _difference(pairs)
    return {
        **_scores(rows),
        "unscored": sum(row.forecast is not None and row.outcome is None for row in rows),
        "failures": dict(Counter(row.failure for row in rows if row.failure)),
        "unrecorded": sum(bool(row.unrecorded) for row in rows),
        "inexact": sum(bool(row.inexact) for row in rows),
        "versus_market": versus and versus | _price_ages([one.row for one, _ in pairs]),
        "recall": mean(row.recall for row in rows if row.recall is not None),
        "live": sum(row.live for row in rows),
        "undated": sum(row.asof is None for row in rows),
        "judge": _verdicts(rows),
        "by_type": by_type(rows),
        "by_source": by_source(rows),
        "may_remember": sum(row.may_remember for row in rows),
        "brier_after_cutoff": mean(s.brier for s in scored(rows) if not s.row.may_remember),
        "calls": sum(row.calls for row in rows),
        "dollars": round(fsum(row.dollars for row in rows), 6),
    }


def by_type(rows: Sequence[ItemResult]) -> dict[str, dict[str, Any]]:
    """For each type that was asked, its counts and the mean of each of its measures."""
    found = {}
    for name, kind in TYPES.items():
        if own := [row for row in rows if row.type == name]:
            measured = [scores for row in own if (scores := row.scores)]
            means = {key: mean(one[key] for one in measured) for key in kind.measures}
            found[name] = _counts(own) | means
    return found


def by_source(rows: Sequence[ItemResult]) -> dict[str, dict[str, Any]]:
    sources = defaultdict[str, list[ItemResult]](list)
    for row in rows:
        sources[row.source].append(row)
    return {name: _scores(sources[name]) for name in sorted(sources)}


def calibration(rows: Iterable[ItemResult]) -> list[Bin]:
    bins = defaultdict[int, list[Scored]](list)
    for one in scored(rows):
        bins[min(int(one.forecast * BINS), BINS - 1)].append(one)
    return [
        Bin(fsum(s.forecast for s in held) / n, sum(s.outcome for s in held) / n, n)
        for _, held in sorted(bins.items())
        if (n := len(held))
    ]


def _counts(rows: Sequence[ItemResult]) -> dict[str, Any]:
    return {
        "scored": sum(row.forecast is not None and row.outcome is not None for row in rows),
        "failed": sum(row.failure is not None for row in rows),
        "degraded": sum(bool(row.degraded) and not row.failure for row in rows),
    }


def _scores(rows: Sequence[ItemResult]) -> dict[str, Any]:
    ours = scored(rows)
    pairs = _against_market(ours)
    return {
        **_counts(rows),
        "brier": mean(one.brier for one in ours),
        "log_score": mean(one.log_score for one in ours),
        "priced": len(pairs),
        "priced_brier": mean(one.brier for one, _ in pairs),
        "market_brier": mean(market.brier for _, market in pairs),
    }


def _price_ages(rows: Sequence[ItemResult]) -> dict[str, Any]:
    ages = [row.price_age for row in rows]
    days = [age / timedelta(days=1) for age in ages if age is not None]
    return {
        "price_age_days": max(days, default=None),
        "stale": sum(age is None or age > FRESH_PRICE for age in ages),
    }


def _verdicts(rows: Sequence[ItemResult]) -> dict[str, int]:
    """Counts of answers that matched none of the accepted ones."""
    verdicts = [same for row in rows for same in row.verdicts.values()]
    return {
        "right": sum(verdicts),
        "wrong": len(verdicts) - sum(verdicts),
        "unjudged": sum(len(row.unjudged()) for row in rows),
    }


def _against_market(ours: Iterable[Scored]) -> list[tuple[Scored, Scored]]:
    return [
        (one, one._replace(forecast=one.row.market_price))
        for one in ours
        if one.row.market_price is not None
    ]


def mean(values: Iterable[float]) -> float | None:
    """`fsum` is exact, so the order in which items finished changes nothing."""
    held = list(values)
    return fsum(held) / len(held) if held else None


def _difference(pairs: Sequence[tuple[Scored, Scored]]) -> dict[str, Any] | None:
    """The mean Brier score of first less second, with its interval."""
    if not pairs:
        return None
    scores = (((a.row.source, a.row.id), (a.brier, b.brier)) for a, b in pairs)
    return Bootstrap(scores).difference(0, 1)
