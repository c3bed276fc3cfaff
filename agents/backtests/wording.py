"""Scores in words, for the terminal and the report."""

from collections.abc import Iterator, Mapping
from typing import Any

from toolrooms.agents.backtests.results import ItemResult
from toolrooms.world.runs.forecast import as_typed
from toolrooms.world.runs.question_types.question_type import Belief


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}"


def forecast_text(belief: Belief | None) -> str:
    if belief is None:
        return "–"
    return as_typed(belief) if isinstance(belief, dict) else f"{belief:.2f}"


def outcome_text(row: ItemResult) -> str:
    if row.outcome is None:
        return "–"
    if isinstance(row.outcome, list):
        return " | ".join(row.outcome)
    return ("no", "yes")[int(row.outcome)] if row.type == "binary" else f"{row.outcome:.12g}"


def verdict(paired: Mapping[str, Any], first: str, second: str) -> str:
    """A difference of Brier scores, and whether its interval rules out none."""
    said = f"{paired['difference']:+.4f}"
    if paired["interval"] is None:
        return f"{said}, on one question, which allows no interval"
    low, high = paired["interval"]
    finding = (
        f"{first if high < 0 else second} is better" if high < 0 or low > 0 else "too close to call"
    )
    return f"{said} (95% interval {low:+.4f} to {high:+.4f}): {finding}"


def inexact(items: int) -> str:
    return (
        f"Not an exact replay: {items:,} items got another reply than was recorded, so the scores "
        "may differ. `inexact` in forecasts.jsonl names the command."
    )


def remarks(scores: Mapping[str, Any]) -> Iterator[str]:
    """What a reader must know before trusting the scores."""
    if scores["versus_market"]:
        yield (
            f"On the {scores['priced']:,} with a price: agent {figure(scores['priced_brier'])}, "
            f"market {figure(scores['market_brier'])}. "
            f"Difference {verdict(scores['versus_market'], 'the agent', 'the market')}."
        )
    if scores["failed"]:
        causes = (f"{n:,} {cause.replace('_', ' ')}" for cause, n in scores["failures"].items())
        yield f"Failed, and in no score: {', '.join(causes)}."
    if scores["degraded"]:
        yield f"Degraded: {scores['degraded']:,} forecast without an answer that was asked for."
    if scores["unrecorded"]:
        yield f"Not in the recording: questions of {scores['unrecorded']:,} items. Try --extend."
    if scores["inexact"]:
        yield inexact(scores["inexact"])
    if scores["unscored"]:
        yield f"Forecast, with no outcome to score: {scores['unscored']:,}."
    if scores["left_out"]:
        reasons = ", ".join(f"{n:,} ({reason})" for reason, n in scores["left_out"].items())
        yield f"Left out: {reasons}."
    if scores["not_run"]:
        yield f"Not run, for want of money: {scores['not_run']:,}. Resume with a larger --budget."
    if scores["model_cutoff"]:
        yield (
            f"The model may remember {scores['may_remember']:,}, asked before its cutoff of "
            f"{scores['model_cutoff']}. Brier on the rest: {figure(scores['brier_after_cutoff'])}."
        )
