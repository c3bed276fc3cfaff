"""An episode's scores: each question's last forecast, and its mean over time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from toolrooms.agents.backtests.results import ItemResult


def episode_scores(rows: Sequence[ItemResult]) -> dict[str, Any] | None:
    """None for a backtest that is no episode. Every agent is scored on every resolved question."""
    agents = defaultdict[str, list[ItemResult]](list)
    for row in rows:
        if row.open_on:
            agents[row.agent].append(row)
    if not agents:
        return None
    by_agent = {
        name: _by_type(own) | {"failed_on": next((r.failed_on for r in own if r.failed_on), None)}
        for name, own in agents.items()
    }
    return _by_type(rows) | {"by_agent": by_agent}


def _by_type(rows: Sequence[ItemResult]) -> dict[str, Any]:
    types = dict.fromkeys(row.type for row in rows)
    by_type = {name: _means([row for row in rows if row.type == name]) for name in types}
    return _means(rows) | {"by_type": by_type}


def _means(rows: Sequence[ItemResult]) -> dict[str, Any]:
    last = [reward for row in rows if (reward := row.reward) is not None]
    over_time = [reward for row in rows if (reward := row.reward_over_time) is not None]
    return {
        "questions": len(last),
        "last": fmean(last) if last else None,
        "over_time": fmean(over_time) if over_time else None,
    }


def episode_remarks(episode: Mapping[str, Any]) -> Iterator[str]:
    """A line for each agent, the best over time first."""
    agents = episode["by_agent"]
    for name in sorted(agents, key=lambda name: -(agents[name]["over_time"] or 0)):
        if (own := agents[name])["questions"]:
            failed = f" It failed on {own['failed_on']}." if own["failed_on"] else ""
            yield (
                f"{name if len(agents) > 1 else 'Episode'}: last forecasts {own['last']:.4f}, over "
                f"time {own['over_time']:.4f}, on {own['questions']:,} questions (1 is perfect, "
                f"and no forecast scores 0).{failed}"
            )
