"""A backtest as an entry of ForecastBench: the file that it takes, and the score that it gives."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from toolrooms.agents.backtests.calling import FileName, to_stderr
from toolrooms.agents.backtests.folder import OWN_FILES, read_plan, read_rows
from toolrooms.agents.backtests.items import RoundSize
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.disk import write_whole

MOST_MISSING = 0.05
"""An entry that lacks a larger share of its forecasts is left off the leaderboard."""
MISSING_BRIER = 0.25
"""A missing forecast counts as 0.5."""


def round_scores(rows: Sequence[ItemResult], resolved: RoundSize) -> dict[str, Any]:
    """ForecastBench's scores over a round's resolved items, not adjusted for difficulty."""
    means: dict[str, float | None] = {}
    answered, missing = [], []
    for half, size in zip(("market", "dataset"), resolved, strict=True):
        own = (row.scores for row in rows if (row.resolution_date is None) == (half == "market"))
        briers = [scores["brier"] for scores in own if scores]
        missing.append(max(0, size - len(briers)))
        counted = briers + [MISSING_BRIER] * missing[-1]
        means[half] = fmean(counted) if counted else None
        answered += [fmean(briers)] if briers else []
    halves = [mean for mean in means.values() if mean is not None]
    return {
        "overall": fmean(halves) if halves else None,
        **means,
        "missing": sum(missing),
        "eligible": all(
            n <= MOST_MISSING * size for n, size in zip(missing, resolved, strict=True)
        ),
        "overall_answered": fmean(answered) if answered else None,
    }


def export_backtest(
    folder: FileName,
    file: FileName,
    *,
    organization: str,
    model: str = "",
    model_organization: str = "",
    warn: Callable[[str], None] = to_stderr,
) -> int:
    """Write a round's submission, and return how many forecasts it has.

    Raises SetupError or OSError.
    """
    folder, file = Path(folder), Path(file)
    plan, rows = read_plan(folder), list(read_rows(folder).values())
    if not organization.strip():
        raise SetupError("--organization needs a name.")
    if not (rows and all(row.in_round for row in rows)) or plan.every or plan.episode:
        raise SetupError(f"{folder} holds no ForecastBench round that was asked on its due date.")
    if file.resolve().parent == folder.resolve() and file.name in OWN_FILES:
        raise SetupError(f"{file} is one of the backtest's own files. Choose another name.")
    forecasts = [
        {
            "id": row.id,
            "source": row.source,
            "forecast": row.forecast,
            "resolution_date": row.resolution_date,
            "reasoning": row.reason or None,
        }
        for row in rows
        if row.forecast is not None
    ]
    if not forecasts:
        raise SetupError(f"{folder} holds no forecast.")
    submission = {
        "organization": organization,
        "model": model or plan.model or folder.resolve().name,
        "model_organization": model_organization or organization,
        "question_set": plan.question_set or f"{rows[0].asof}-llm.json",
        "forecasts": forecasts,
    }
    write_whole(file, [json.dumps(submission, indent=2), "\n"])
    if missing := (plan.round_items or len(rows)) - len(forecasts):
        warn(
            f"Items of the round with no forecast: {missing:,}. ForecastBench counts each as 0.5, "
            f"and leaves out an entry that lacks over {MOST_MISSING:.0%}."
        )
    return len(forecasts)
