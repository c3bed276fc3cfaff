"""ForecastBench's question sets and resolution sets, as published."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from toolrooms.agents.backtests.items import BacktestItem, BacktestItems, fraction
from toolrooms.engine.bounds import Instant, read_time, show

MISSING = "N/A"


class _Question(BaseModel, defer_build=True, coerce_numbers_to_str=True):
    id: str | list[str]
    source: str
    question: str
    background: str | None = None
    resolution_criteria: str | None = None
    market_info_resolution_criteria: str | None = None
    freeze_datetime: str | None = None
    freeze_datetime_value: Any = None
    freeze_datetime_value_explanation: str | None = None
    resolution_dates: list[str] | str | None = None


class QuestionSet(BaseModel, defer_build=True):
    forecast_due_date: Instant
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


def items_of(questions: QuestionSet, resolutions: ResolutionSet | None) -> BacktestItems:
    known: dict[tuple[str, str], list[_Resolution]] = {}
    for one in resolutions.resolutions if resolutions else ():
        if isinstance(one.id, str):
            known.setdefault((one.source, one.id), []).append(one)
    items = BacktestItems()
    for question in questions.questions:
        dates = question.resolution_dates if isinstance(question.resolution_dates, list) else [None]
        if not isinstance(question.id, str):
            items.left_out["combined question"] += len(dates)
            continue
        for date in dates:
            found = known.get((question.source, question.id), ())
            outcome = _outcome([one for one in found if date in (None, one.resolution_date)])
            if isinstance(outcome, int):
                items.kept.append(_item(questions, question, date, outcome))
            elif resolutions:
                items.left_out[outcome] += 1
            else:
                items.kept.append(_item(questions, question, date, None))
    return items


def _outcome(found: list[_Resolution]) -> int | str:
    """0 or 1, or else why there is none. An unresolved market's `resolved_to` is only a price."""
    resolved = [one.resolved_to for one in found if one.resolved]
    if not resolved:
        return "not resolved yet" if found else "no resolution given"
    return int(resolved[0] == 1) if resolved[0] in (0, 1) else "resolved to neither yes nor no"


def _item(
    questions: QuestionSet, one: _Question, date: str | None, outcome: int | None
) -> BacktestItem:
    asof, frozen = questions.forecast_due_date, read_time(one.freeze_datetime)
    value = "" if frozen and frozen > asof else _given(one.freeze_datetime_value)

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
        resolution_date=date,
        market_price=None if date else fraction(value),
        outcome=outcome,
    )


def _given(value: object) -> str:
    return "" if value in (None, MISSING) else str(value).strip()
