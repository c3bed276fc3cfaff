"""An episode's scores: each question's last forecast, and its mean over time."""

from collections.abc import Sequence
from typing import Any

from toolrooms.agents.backtests.results import ItemResult, by_agent
from toolrooms.agents.backtests.scores import mean


def episode_scores(rows: Sequence[ItemResult]) -> dict[str, Any] | None:
    """None for a backtest that is no episode. Every agent is scored on every resolved question."""
    if not (agents := by_agent(row for row in rows if row.open_on)):
        return None
    return _by_type(rows) | {"by_agent": {name: _of_agent(own) for name, own in agents.items()}}


def _of_agent(rows: Sequence[ItemResult]) -> dict[str, Any]:
    failed_on = next((row.failed_on for row in rows if row.failed_on), None)
    return _by_type(rows) | {"failed_on": failed_on}


def _by_type(rows: Sequence[ItemResult]) -> dict[str, Any]:
    types = dict.fromkeys(row.type for row in rows)
    by_type = {name: _means([row for row in rows if row.type == name]) for name in types}
    return _means(rows) | {"by_type": by_type}


def _means(rows: Sequence[ItemResult]) -> dict[str, Any]:
    last = [reward for row in rows if (reward := row.reward) is not None]
    over_time = [reward for row in rows if (reward := row.reward_over_time) is not None]
    return {
        "questions": len(last),
        "last": mean(last),
        "over_time": mean(over_time),
    }
