"""Giving stored rows their outcomes, from a resolution set or a question file with its answers."""

from collections.abc import Callable, Sequence
from pathlib import Path

from toolrooms.agents.backtests.forecastbench import Resolutions, ResolutionSet
from toolrooms.agents.backtests.items import BacktestItem, RoundSize
from toolrooms.agents.backtests.question_files import opened
from toolrooms.agents.backtests.questions import own_items
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.engine.bounds import parse_instant, show
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import one_line, shorten


def resolve(
    rows: Sequence[ItemResult],
    path: Path,
    warn: Callable[[str], None],
    encoding: str = "",
    date_format: str = "",
) -> RoundSize | None:
    """Set the rows' outcomes from a file. For a ForecastBench round, return how many resolved.

    Raises SetupError.
    """
    with opened(path, encoding) as file:
        if file.is_set("resolutions"):
            return _from_set(rows, file.parsed(ResolutionSet), path)
        if file.is_set("questions"):
            raise SetupError(f"{path} is a question set. Give that round's resolution set.")
        items = own_items(file, path, date_format, {row.id: row.type for row in rows})
    for warning in items.warnings:
        warn(warning)
    _from_questions(rows, items.kept, path, warn)
    return None


def _from_set(rows: Sequence[ItemResult], given: ResolutionSet, path: Path) -> RoundSize:
    if not all(row.in_round for row in rows):
        raise SetupError(f"{path} resolves a ForecastBench round, and this backtest is of none.")
    known = Resolutions(given, path, min(parse_instant(row.asof) for row in rows))
    for row in rows:
        if isinstance(found := known.outcome(row.source, row.id, row.resolution_date), int):
            row.resolve(found)
    return known.size({row.source for row in rows if row.resolution_date is None})


def _from_questions(
    rows: Sequence[ItemResult],
    items: Sequence[BacktestItem],
    path: Path,
    warn: Callable[[str], None],
) -> None:
    by_id: dict[str, list[BacktestItem]] = {}
    for item in items:
        by_id.setdefault(item.id, []).append(item)
    if by_id.keys().isdisjoint(row.id for row in rows):
        raise SetupError(f"{path} has none of this backtest's questions: no id is the same.")
    if unknown := [row.item for row in rows if row.id not in by_id]:
        warn(f"Not in {path}: {len(unknown):,} items, such as {shorten(unknown[0], 60)}.")
    for row in rows:
        same_id = by_id.get(row.id, [])
        same_date = [item for item in same_id if item.asof and show(item.asof) == row.asof]
        answered = [item for item in same_date or same_id if item.outcome is not None]
        name = shorten(row.item, 60)
        for item in answered:
            if item.outcome != answered[0].outcome:
                raise SetupError(f"{path} gives {name} two different answers.")
            if set(item.options) != set(row.options):
                raise SetupError(f"{path} gives {name} other options than its agent had.")
            if one_line(item.question) != one_line(row.question):
                warn(f"{name} is worded otherwise in {path}: {shorten(item.question, 100)}")
            row.resolve(item.outcome)
