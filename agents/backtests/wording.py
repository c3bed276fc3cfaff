"""Scores in words, for the terminal and the report."""

from collections.abc import Iterator, Mapping
from typing import Any

from toolrooms.agents.backtests.results import ItemResult
from toolrooms.engine.text import one_line, shorten
from toolrooms.world.runs.forecast import as_typed
from toolrooms.world.runs.question_types import TYPES
from toolrooms.world.runs.question_types.question_type import Belief

_MEASURES = {
    "brier": "Brier",
    "log_score": "log score",
    "brier_skill": "Brier skill",
    "accuracy": "accuracy",
    "pinball": "pinball loss",
    "coverage": "coverage",
    "reward": "score",
    "over_time": "score over time",
}


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}"


def measure_name(measure: str) -> str:
    """A measure's name, capitalised for a heading."""
    return _MEASURES[measure][0].upper() + _MEASURES[measure][1:]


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


def failure_text(detail: str) -> str:
    """Its cause and the last line of the agent's output, in one line."""
    cause, *output = detail.splitlines()
    return shorten(one_line(" ".join([cause, *output[-1:]])), 300)


def verdict(paired: Mapping[str, Any], first: str, second: str) -> str:
    """Describe a paired difference, which favours `first` if below 0, and its significance."""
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


def _each_agent(scores: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    """Each agent's label and scores. Several agents' scores are never averaged together."""
    several = scores.get("by_agent", {})
    return [(f"{name}: ", own) for name, own in several.items()] or [("", scores)]


def headline(scores: Mapping[str, Any]) -> Iterator[str]:
    """The counts and the cost, with the measures of each type that was scored."""
    for label, own in _each_agent(scores):
        first, *types = _counts_and_measures(own)
        yield from (label + first, *types)


def _counts_and_measures(scores: Mapping[str, Any]) -> Iterator[str]:
    counts = (
        f"{scores['scored']:,} scored, {scores['failed']:,} failed, "
        f"{scores['degraded']:,} degraded. Cost: ${scores['dollars']:,.4f}."
    )
    types = {name: one for name, one in scores["by_type"].items() if one["scored"]}
    if len(types) == 1:
        yield f"{measures(*types.popitem())}: {counts}"
        return
    yield counts
    for name, one in types.items():
        yield f"  {name}, {one['scored']:,} scored: {measures(name, one)}"


def measures(kind: str, means: Mapping[str, Any]) -> str:
    said = ", ".join(f"{_MEASURES[name]} {figure(means[name])}" for name in TYPES[kind].measures)
    return said[0].upper() + said[1:]


def _against_the_market(scores: Mapping[str, Any]) -> str:
    versus = scores["versus_market"]
    both = (
        f"On the {scores['priced']:,} with a price: agent {figure(scores['priced_brier'])}, "
        f"market {figure(scores['market_brier'])}."
    )
    if not versus["stale"]:
        return f"{both} Difference {verdict(versus, 'the agent', 'the market')}."
    days = versus["price_age_days"]
    age = f"up to {days:.3g} days old" if days else "of unknown age"
    return (
        f"{both} No verdict: {versus['stale']:,} of the prices were {age} when asked, and an agent "
        "can beat a stale price by looking up the latest."
    )


def _as_forecastbench_scores(theirs: Mapping[str, Any]) -> str:
    said = (
        f"ForecastBench's overall score is {figure(theirs['overall'])}: the mean of "
        f"{figure(theirs['market'])} on markets and {figure(theirs['dataset'])} on data sets."
    )
    if theirs["missing"]:
        said += (
            f" It counts {theirs['missing']:,} missing forecasts as 0.5; without them it is "
            f"{figure(theirs['overall_answered'])}."
        )
    return said if theirs["eligible"] else f"{said} It leaves out an entry that lacks so many."


def _episode_remarks(episode: Mapping[str, Any]) -> Iterator[str]:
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


def remarks(scores: Mapping[str, Any]) -> Iterator[str]:
    """What a reader must know before trusting the scores."""
    if episode := scores.get("episode"):
        yield from _episode_remarks(episode)
    for label, own in _each_agent(scores):
        if own["versus_market"]:
            yield label + _against_the_market(own)
    if scores.get("forecastbench") and scores["scored"]:
        yield _as_forecastbench_scores(scores["forecastbench"])
    if scores["recall"] is not None:
        yield f"Recall of gold_docs: {figure(scores['recall'])}."
    if (judge := scores["judge"])["right"] or judge["wrong"]:
        yield "The judge found {right:,} answers right and {wrong:,} wrong.".format_map(judge)
    if judge["unjudged"]:
        yield (
            f"Answers that match no accepted one, and count as wrong: {judge['unjudged']:,}. "
            "--judge asks the model whether they mean the same."
        )
    if scores["live"]:
        yield f"Asked live, with no time lock: {scores['live']:,}."
    if scores["undated"]:
        yield f"Asked with no asof, so nothing later was hidden: {scores['undated']:,}."
    if scores["failed"]:
        causes = (f"{n:,} {cause.replace('_', ' ')}" for cause, n in scores["failures"].items())
        counted = "0 in the episode's scores and in no other" if episode else "in no score"
        yield f"Failed, and {counted}: {', '.join(causes)}."
    if scores["degraded"]:
        yield f"Degraded: {scores['degraded']:,} forecast without an answer that was asked for."
    if scores["unrecorded"]:
        yield f"Not in the recording: questions of {scores['unrecorded']:,} items. Try --extend."
    if scores["inexact"]:
        yield inexact(scores["inexact"])
    if scores["unscored"]:
        yield (
            f"Forecast, with no outcome to score: {scores['unscored']:,}. When there are "
            "outcomes: toolrooms backtest score DIR --resolutions FILE"
        )
    if scores["left_out"]:
        reasons = ", ".join(f"{n:,} ({reason})" for reason, n in scores["left_out"].items())
        yield f"Left out: {reasons}."
    if scores["not_run"]:
        yield f"Not run, for want of money: {scores['not_run']:,}. Resume with a larger --budget."
    for label, own in _each_agent(scores) if scores["model_cutoff"] else ():
        yield (
            f"{label}The model may remember {own['may_remember']:,}, asked before its cutoff of "
            f"{scores['model_cutoff']}. Brier on the rest: {figure(own['brier_after_cutoff'])}."
        )
