"""An economic series, as FRED and BLS both give it."""

import datetime as dt
import math
from collections.abc import Iterable

from pydantic import BaseModel

from engine.text import OneLine

MAX_OBSERVATIONS = 24


class Observation(BaseModel, frozen=True):
    date: dt.date
    """The start of the period measured, not the day of its release."""
    value: float


class Series(BaseModel, frozen=True):
    id: OneLine
    source: str
    title: OneLine = ""
    units: OneLine = ""
    vintage: dt.date | None = None
    observations: tuple[Observation, ...] = ()
    note: OneLine = ""
    related: dict[OneLine, OneLine] = {}


def latest(rows: Iterable[tuple[str, str]], until: dt.date) -> tuple[Observation, ...]:
    """The newest real readings, oldest first. Gaps and projections are left out."""
    values = {}
    for day, text in rows:
        try:
            date, value = dt.date.fromisoformat(day), float(text)
        except ValueError:  # ".", "-" or nothing: missing, which is not zero.
            continue
        if date <= until and math.isfinite(value):
            values[date] = value
    return tuple(Observation(date=d, value=values[d]) for d in sorted(values)[-MAX_OBSERVATIONS:])
