"""ForecastBench's question sets and resolution sets, as published."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from toolrooms.agents.backtests.items import BacktestItem, BacktestItems, RoundSize
from toolrooms.agents.backtests.question_files import opened
from toolrooms.engine.bounds import Instant, read_time, show
from toolrooms.engine.failures import SetupError
from toolrooms.world.runs.question_types.figures import fraction

MISSING = "N/A"
MARKET_SOURCES = ("infer", "kalshi", "manifold", "metaculus", "polymarket")


class _Question(BaseModel, defer_build=True, coerce_numbers_to_str=True):
    id: str | list[str]
    source: str
    question: str
    background: str | None = None
    resolution_criteria: str | None = None
    market_info_resolution_criteria: str | None = None
    market_info_close_datetime: str | None = None
    freeze_datetime: str | None = None
    freeze_datetime_value: Any = None
    freeze_datetime_value_explanation: str | None = None
    resolution_dates: list[str] | str | None = None


class QuestionSet(BaseModel, defer_build=True):
    forecast_due_date: Instant
    question_set: str = ""
    questions: list[_Question]


class _Resolution(BaseModel, defer_build=True, coerce_numbers_to_str=True):
    id: str | list[str]
    source: str
    resolution_date: str | None = None
    resolved_to: float | str | None = None
    resolved: bool


class ResolutionSet(BaseModel, defer_build=True):
    forecast_due_date: Instant | None = None
    resolutions: list[_Resolution]


class Resolutions:
    def __init__(self, given: ResolutionSet, path: Path, due: datetime) -> None:
        """Raises SetupError if the resolution set is not for the round that was due at `due`."""
        if (resolved := given.forecast_due_date) and resolved != due:
            raise SetupError(f"{path} resolves the round of {show(resolved)}, not of {show(due)}.")
        self._known = defaultdict[tuple[str, str], list[_Resolution]](list)
        for one in given.resolutions:
            if isinstance(one.id, str):
                self._known[one.source, one.id].append(one)

    def outcome(self, source: str, id: str, date: str | None) -> int | str:
        """The outcome, 0 or 1, or why there is none. An open market's `resolved_to` is a price."""
        found = [one for one in self._known[source, id] if date in (None, one.resolution_date)]
        resolved = [one.resolved_to for one in found if one.resolved]
        if not resolved:
            return "not resolved yet" if found else "no resolution given"
        return int(resolved[0] == 1) if resolved[0] in (0, 1) else "resolved to neither yes nor no"

    def resolved_on(self, source: str, id: str) -> str | None:
        """The day on which a market resolved."""
        return next((one.resolution_date for one in self._known[source, id] if one.resolved), None)

    def size(self, market_sources: Collection[str]) -> RoundSize:
        """Count the resolved market and dataset items. The set does not say which are markets."""
        markets = [
            one.source in market_sources or one.source in MARKET_SOURCES
            for found in self._known.values()
            for one in found
            if one.resolved and one.resolved_to in (0, 1)
        ]
        return RoundSize(sum(markets), len(markets) - sum(markets))


def items_of(questions: QuestionSet, resolutions: Path | None) -> BacktestItems:
    due = questions.forecast_due_date
    items = BacktestItems(question_set=questions.question_set or f"{due.date()}-llm.json")
    for question in questions.questions:
        dates = question.resolution_dates if isinstance(question.resolution_dates, list) else [None]
        if isinstance(question.id, str):
            items.kept += (_item(due, question, date) for date in dates)
        else:
            items.left_out["combined question"] += len(dates)
    items.round_items = len(items.kept)
    if resolutions:
        with opened(resolutions) as file:
            known = Resolutions(file.parsed(ResolutionSet), resolutions, due)
        for at, item in enumerate(items.kept):
            if isinstance(found := known.outcome(item.source, item.id, item.resolution_date), str):
                items.why_unresolved[item.item] = found
            else:
                on = item.resolution_date or known.resolved_on(item.source, item.id)
                items.kept[at] = replace(item, outcome=found, resolved_on=on)
        markets = [not item.resolution_date for item in items.kept if item.outcome is not None]
        items.round_resolved = RoundSize(sum(markets), len(markets) - sum(markets))
    return items


def _item(asof: datetime, one: _Question, date: str | None) -> BacktestItem:
    frozen, closes = read_time(one.freeze_datetime), read_time(one.market_info_close_datetime)
    value = "" if frozen and frozen > asof else _given(one.freeze_datetime_value)
    price = None if date else fraction(value)

    def filled(text: str) -> str:
        text = text.replace("{forecast_due_date}", show(asof))
        return text.replace("{resolution_date}", date) if date else text

    def background() -> Iterator[str]:
        yield from map(_given, (one.background, one.resolution_criteria))
        yield _given(one.market_info_resolution_criteria)
        if date and value:
            when = f" on {show(frozen)}" if frozen else ""
            yield f"The value{when}: {value}. {_given(one.freeze_datetime_value_explanation)}"

    return BacktestItem(
        item="/".join(filter(None, (one.source, str(one.id), date))),
        id=str(one.id),
        question=filled(one.question),
        asof=asof,
        background=filled("\n\n".join(filter(None, background()))),
        source=one.source,
        close_date=show(closes) if closes else None,
        resolution_date=date,
        market_price=price,
        price_date=show(frozen) if frozen and price is not None else None,
    )


def _given(value: object) -> str:
    return "" if value in (None, MISSING) else str(value).strip()
