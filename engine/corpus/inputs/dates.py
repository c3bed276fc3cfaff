"""A record's date, as dumps write one. Where it is unsure, it errs late or gives no date."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from email.utils import parsedate_to_datetime

from toolrooms.engine.bounds import parse_instant
from toolrooms.engine.corpus.documents import day_end

_NO_DATE = {"", "-", "n/a", "na", "nan", "nat", "none", "null", "\\n"}
# A fast path for ISO dates, which the general parser would read alike.
_USUAL = re.compile(r"20\d\d-\d\d-\d\d([T ]\d\d:[\d:.]+(?:Z|[+-]\d\d:\d\d))?")
_UNIX = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d+)?")  # Seconds, then ms, µs and ns.
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:\d{4}|\d{6})?")
_MAIL = re.compile(r"(?:\w{3}, )?\d\d? \w{3} \d{4} [\d:]+ [ECMP][SD]T")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = re.compile(
    r"\d{8}|\d+([-/. ])\d\d?\1\d"
    rf"|\b\d\d?[a-z]*[ ./-]*(?:of )?{_MONTH}|{_MONTH}[ ./-]+\d\d?(?![\d:])",
    re.IGNORECASE,
)
_TIME = re.compile(r"\d:\d\d|\dT\d|^\d{12}")
_ZONE = re.compile(r"(?:\dZ|UTC|GMT|:\d\d(?:\.\d+)? ?[+-]\d\d(?::?\d\d)?)$", re.IGNORECASE)
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?\b", re.IGNORECASE)
_MIDNIGHT = time()
_LAST_ZONE = timedelta(hours=12)
"""How far the last clocks on earth are behind UTC."""


def read_date(value: object, layout: str = "", local: bool = False) -> datetime | None:
    """The moment from which a record with this date is visible, or None. Raises ValueError.

    `layout` is a `strptime` format, tried first. With `local`, a time with no zone is read as being
    in the last zone on earth instead of in UTC.
    """
    if isinstance(value, str) and not layout and (usual := _USUAL.fullmatch(value)):
        moment = datetime.fromisoformat(value)
        return _past_midnight(moment) if usual[1] else day_end(moment.date())
    if isinstance(value, dict) and len(value) == 1:  # MongoDB's {"$date": ...}.
        return read_date(next(iter(value.values())), layout, local)
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if text.lower() in _NO_DATE:
        return None
    if layout:
        with suppress(ValueError):
            text = datetime.strptime(text, layout).isoformat()  # noqa: DTZ007
    if not _COMPACT.fullmatch(text) and (unix := _UNIX.fullmatch(text)):
        return _past_midnight(datetime.fromtimestamp(int(unix[1]), UTC))
    if _MAIL.fullmatch(text):  # RFC 5322 gives these letters one meaning.
        text = parsedate_to_datetime(text).isoformat()
    moment = parse_instant(text)
    if not moment.timestamp():
        raise ValueError(f"{text} is what programs write for no date")
    if not _DAY.search(text):
        raise ValueError(f"{text} names no day")
    if not _TIME.search(text):
        return day_end(moment.date())
    if offset := _OFFSET.search(text):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        moment = moment.astimezone(timezone(ahead if offset[1] == "+" else -ahead))
    if local and not _ZONE.search(text) and moment.time() != _MIDNIGHT:
        moment += _LAST_ZONE
    return _past_midnight(moment)


def read_capture_time(text: str) -> datetime | None:
    """Parse a crawler's timestamp, in which midnight means midnight. Raises ValueError."""
    return parse_instant(text) if _TIME.search(text) else read_date(text)


def _past_midnight(moment: datetime) -> datetime:
    """Convert to UTC, reading midnight as that day's end, since it usually means a bare day."""
    utc = moment.astimezone(UTC)
    if moment.time() == _MIDNIGHT:
        local_end = datetime.combine(moment.date(), time.max, moment.tzinfo)
        return max(day_end(moment.date()), local_end.astimezone(UTC))
    return day_end(utc.date()) if utc.time() == _MIDNIGHT else utc
