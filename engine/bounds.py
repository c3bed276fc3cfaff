"""Time bounds: reading a date as people write it, and comparing bounds."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo, WithJsonSchema

_FULL_YEAR = r"(?<![\d:+])(?:\d{4}|\d{8}|\d{12}|\d{14})(?!\d)"
_YEAR_FIRST = r"\d{4}[-/. ]?(\d{1,2})"
_AGO = r"(\d{1,4}|an?)[ _-](day|week|month|year)s?[ _-]ago"
_NAMED_DAYS = {"today": "0 days ago", "yesterday": "1 day ago"}
_EXAMPLE = "write it as 2026-09-30, or 2026-09-30T14:00Z for an exact time"
EARLIEST_YEAR = 1900


Now = Callable[[], datetime]


def parse_instant(value: object, now: Now | None = None) -> datetime:
    """An instant in UTC. A bare date, month or year is its start. Raises ValueError.

    If `now` is given, relative dates such as `yesterday` and `3 weeks ago` are accepted too. It is
    called only for those.
    """
    if isinstance(value, datetime):
        moment = value
    else:
        moment = _read(" ".join(str(value).lower().split()), now)
    if not EARLIEST_YEAR <= moment.year < 9999:
        raise ValueError(f"the year must be from {EARLIEST_YEAR} to 9998")
    return in_utc(moment)


def _read(text: str, now: Now | None) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    if now and text == "now":
        return now()
    if now and (ago := re.fullmatch(_AGO, _NAMED_DAYS.get(text, text))):
        from dateutil.relativedelta import relativedelta

        span: dict[str, Any] = {f"{ago[2]}s": int(ago[1]) if ago[1].isdigit() else 1}
        return now().replace(hour=0, minute=0, second=0, microsecond=0) - relativedelta(**span)
    if len(text) > 60 or not re.search(_FULL_YEAR, text):
        raise ValueError(f"{text[:40]!r} is not a date with its year in full; {_EXAMPLE}")
    return _written_out(text)


def _written_out(text: str) -> datetime:
    from dateutil.parser import parse

    # dateutil reads UTC+3 as POSIX does, three hours behind, and knows a zone only in capitals.
    typed = re.sub(r"(?:utc|gmt)(?=[+-])", "", text).upper()
    year_first, start = re.match(_YEAR_FIRST, text), datetime(1, 1, 1, tzinfo=UTC)
    try:
        readings = {
            parse(typed, default=start, dayfirst=day_first, tzinfos=_zone)
            for day_first in ((False,) if year_first else (False, True))
        }
    except LookupError as zone:
        raise ValueError(f"give the offset of {zone.args[0]}, as in +02:00; {_EXAMPLE}") from None
    except (ValueError, ArithmeticError):
        readings = set()
    if len(readings) > 1:
        raise ValueError(f"{text} is ambiguous (day or month first?); {_EXAMPLE}")
    for moment in readings:
        # dateutil would take 2024-13-01 for 13 January.
        if not year_first or int(year_first[1]) == moment.month:
            return moment
    raise ValueError(f"there is no such date as {text[:40]}; {_EXAMPLE}")


def _zone(name: str | None, offset: int | None) -> tzinfo:
    """Accept only UTC or a numeric offset, since abbreviations such as CST are ambiguous."""
    if offset is None and name:
        raise LookupError(name)
    return timezone(timedelta(seconds=offset or 0))


def in_utc(moment: datetime) -> datetime:
    """A time with no zone is taken to be in UTC."""
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


def read_time(text: str | None) -> datetime | None:
    """A service's ISO 8601 time, or None where it gave none that can be read."""
    try:
        return in_utc(datetime.fromisoformat(text.strip())) if text else None
    except (ValueError, OverflowError):
        return None


def from_unix(seconds: float | None) -> datetime | None:
    try:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        return None


def earliest(*bounds: datetime | None) -> datetime | None:
    return min(filter(None, bounds), default=None)


def iso(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def show(moment: datetime) -> str:
    """The date alone at midnight, else the exact time."""
    return iso(moment).removesuffix("T00:00:00Z")


def as_of(bound: datetime | None) -> str:
    """The phrase " as of DATE" to append to a message, or "" if there is no bound."""
    return f" as of {show(bound)}" if bound else ""


def day_of(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else "undated"


def _validated(value: object, info: ValidationInfo) -> datetime:
    return parse_instant(value, (info.context or {}).get("now"))


Instant = Annotated[
    datetime,
    BeforeValidator(_validated),
    WithJsonSchema({"type": "string", "examples": ["2024-11-04", "2024-11-04T18:00Z"]}),
]
