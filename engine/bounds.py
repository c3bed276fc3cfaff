"""Time bounds: reading a date as people write it, and comparing bounds."""

import re
from datetime import UTC, date, datetime
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d{1,2})\2(\d{1,2})|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}")
_DAY_MONTH = re.compile(r"(?P<d>\d{1,2})(?:st|nd|rd|th)?[ -](?P<m>[a-z]{3,9})\.?,?[ -](?P<y>\d{4})")
_MONTH_DAY = re.compile(r"(?P<m>[a-z]{3,9})\.? (?P<d>\d{1,2})(?:st|nd|rd|th)?,? (?P<y>\d{4})")
_ISO_TIME = re.compile(r"\d{4}-?\d\d-?\d\d[t ]\d")
_EXAMPLE = "write it as 2026-09-30, or 2026-09-30T14:00Z for an exact time"
EARLIEST_YEAR = 1900


def parse_instant(value: object) -> datetime:
    """An instant in UTC. A bare date is the start of that UTC day. Raises ValueError."""
    if isinstance(value, datetime):
        moment = value
    elif isinstance(value, date):
        moment = datetime(value.year, value.month, value.day, tzinfo=UTC)
    else:
        moment = _read(" ".join(str(value).lower().split()))
    if not EARLIEST_YEAR <= moment.year < 9999:
        raise ValueError(f"the year must be from {EARLIEST_YEAR} to 9998")
    return in_utc(moment)


def _read(text: str) -> datetime:
    if _YEAR_LAST.fullmatch(text):
        raise ValueError(f"{text} is ambiguous (day or month first?); {_EXAMPLE}")
    try:
        if found := _YEAR_FIRST.fullmatch(text):
            year, month, day = (int(part) for part in found.groups() if part and part.isdigit())
            return datetime(year, month, day, tzinfo=UTC)
        if found := _DAY_MONTH.fullmatch(text) or _MONTH_DAY.fullmatch(text):
            for month, name in enumerate(_MONTH_NAMES.split(), 1):
                if name.startswith(found["m"]):
                    return datetime(int(found["y"]), month, int(found["d"]), tzinfo=UTC)
        if _ISO_TIME.match(text):
            return datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError(f"there is no such date as {text[:40]}; {_EXAMPLE}") from None
    raise ValueError(f"{text[:40]!r} is not a date; {_EXAMPLE}")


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


Instant = Annotated[
    datetime,
    BeforeValidator(parse_instant),
    WithJsonSchema({"type": "string", "examples": ["2024-11-04", "2024-11-04T18:00Z"]}),
]
