"""Ranking backtests on the items that all of them scored."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from toolrooms.agents.backtests.bootstrap import Bootstrap
from toolrooms.agents.backtests.folder import read_rows
from toolrooms.agents.backtests.results import ItemResult, by_agent
from toolrooms.agents.backtests.scores import by_type
from toolrooms.agents.backtests.wording import figure, measure_name, measures, verdict
from toolrooms.engine.failures import SetupError

FEW_QUESTIONS = 30
"""With fewer, a percentile bootstrap's intervals are too narrow."""


@dataclass(frozen=True)
class Contender:
    """A backtest, or one of the agents of an episode."""

    name: str
    scored: dict[Hashable, ItemResult]
    failed: int


def compare_backtests(folders: Sequence[str | PathLike[str]]) -> dict[str, Any]:
    """What `backtest compare --json` prints. Raises SetupError or OSError."""
    contenders = [one for folder in folders for one in _contenders(Path(folder))]
    if len(contenders) < 2:
        raise SetupError("Name two or more backtests, or an episode of several agents.")
    keys = _shared(contenders)
    shared = [[one.scored[key] for key in keys] for one in contenders]
    measure = _measure(shared[0])
    bootstrap = Bootstrap(
        ((rows[0].source, rows[0].id), [_value(row, measure) for row in rows])
        for rows in zip(*shared, strict=True)
    )
    losses = [mean if measure == "brier" else -mean for mean in bootstrap.means]
    order = sorted(range(len(contenders)), key=losses.__getitem__)
    entries: list[dict[str, Any]] = [
        {
            "rank": 1 + sum(loss < losses[n] for loss in losses),
            "name": one.name,
            "score": bootstrap.means[n],
            "interval": bootstrap.interval(n),
            "versus_best": None if n == order[0] else bootstrap.difference(n, order[0]),
            "by_type": by_type(shared[n]),
            "left_out": len(one.scored) - len(keys),
            "failed": one.failed,
        }
        for n, one in enumerate(contenders)
    ]
    found = {"paired": len(keys), "questions": bootstrap.questions, "measure": measure}
    if len(entries) == 2:
        for letter, entry in zip("ab", entries, strict=True):
            binary = entry["by_type"].get("binary", {})
            found |= {letter: entry["name"], f"only_{letter}": entry["left_out"]}
            found |= {f"{name}_{letter}": binary.get(name) for name in ("brier", "log_score")}
        found |= bootstrap.difference(0, 1)
    return found | {"ranking": [entries[n] for n in order]}


def _contenders(folder: Path) -> Iterator[Contender]:
    agents = by_agent(read_rows(folder).values())
    if not agents:
        raise SetupError(f"{folder} holds no forecast yet.")
    for agent, rows in agents.items():
        prefix = f"{agent}/" if len(agents) > 1 else ""
        # An episode scores a failure as 0. Elsewhere it is in no score.
        counted = [row for row in rows if row.open_on or row.forecast is not None]
        yield Contender(
            f"{folder} ({agent})" if prefix else str(folder),
            {_key(row, prefix): row for row in counted if row.outcome is not None},
            sum(row.failure is not None for row in rows),
        )


def _key(row: ItemResult, prefix: str) -> Hashable:
    """The key on which rows are paired across backtests. Live items need only the same day."""
    asof = row.asof[:10] if row.asof and row.live else row.asof
    outcome = frozenset(row.outcome) if isinstance(row.outcome, list) else row.outcome
    return row.item.removeprefix(prefix), asof, row.type, outcome, tuple(row.open_on)


def _shared(contenders: Sequence[Contender]) -> list[Hashable]:
    keys = list(contenders[0].scored)
    for n, one in enumerate(contenders[1:], 1):
        if not (keys := [key for key in keys if key in one.scored]):
            before = ", ".join(other.name for other in contenders[:n])
            raise SetupError(
                f"{before} and {one.name} have no scored item in common. An item must have the "
                "same name, dates and outcome in each."
            )
    return keys


def _measure(rows: Sequence[ItemResult]) -> str:
    """The measure to rank by. Never pinball loss, which large-valued questions would dominate."""
    types = {row.type for row in rows}
    if any(row.open_on for row in rows):
        return "over_time"
    if types == {"binary"}:
        return "brier"
    return "brier_skill" if types <= {"choice", "text"} else "reward"


def _value(row: ItemResult, measure: str) -> float:
    if measure == "over_time":
        return row.reward_over_time or 0
    return row.scores["brier"] if measure == "brier" else row.reward or 0


def comparison_lines(found: Mapping[str, Any]) -> Iterator[str]:
    return _pair_lines(found) if len(found["ranking"]) == 2 else _ranking_lines(found)


def cautions(found: Mapping[str, Any]) -> Iterator[str]:
    if 1 < found["questions"] < FEW_QUESTIONS:
        yield f"With only {found['questions']} questions, the intervals are likely too narrow."
    if failed := [f"{one['name']} {one['failed']:,}" for one in found["ranking"] if one["failed"]]:
        effect = (
            "They score 0 from then on"
            if found["measure"] == "over_time"
            else "They are left out for all, which favours an agent that fails on the hard ones"
        )
        yield f"Failed items: {', '.join(failed)}. {effect}."


def _pair_lines(found: Mapping[str, Any]) -> Iterator[str]:
    yield "{paired:,} items paired; {only_a:,} scored only in A, {only_b:,} only in B.".format_map(
        found
    )
    measure, entries = found["measure"], {one["name"]: one for one in found["ranking"]}
    for letter in "ab":
        entry = entries[found[letter]]
        types = {name: one for name, one in entry["by_type"].items() if one["scored"]}
        alone = len(types) == 1 and measure in ("brier", "brier_skill")
        score = f"{measure_name(measure)} {figure(entry['score'])}"
        yield f"{letter.upper()}  {measures(*types.popitem()) if alone else score}  {entry['name']}"
        for name, one in () if alone else types.items():
            yield f"     {name}, {one['scored']:,} scored: {measures(name, one)}"
    # `verdict` takes a difference below 0 to favour its first name.
    yield f"A less B: {verdict(found, *('AB' if measure == 'brier' else 'BA'))}."


def _ranking_lines(found: Mapping[str, Any]) -> Iterator[str]:
    ranking, measure = found["ranking"], measure_name(found["measure"])
    better = "lower" if found["measure"] == "brier" else "higher"
    yield f"{found['paired']:,} items scored in all {len(ranking)}. {measure}: {better} is better."
    lines = [["Rank", "Backtest", measure, "Left out", "Less the first (95% interval)"]]
    lines += [
        [str(one["rank"]), one["name"], figure(one["score"]), f"{one['left_out']:,}", _gap(one)]
        for one in ranking
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        yield "  ".join(map(str.ljust, line, widths)).rstrip()
    yield "The intervals are widened to hold for all pairs at once."


def _gap(entry: Mapping[str, Any]) -> str:
    if not (versus := entry["versus_best"]):
        return ""
    if not versus["interval"]:
        return f"{versus['difference']:+.4f}, on one question, which allows no interval"
    low, high = versus["interval"]
    finding = "too close to call" if low <= 0 <= high else "worse"
    return f"{versus['difference']:+.4f} ({low:+.4f} to {high:+.4f}): {finding}"
