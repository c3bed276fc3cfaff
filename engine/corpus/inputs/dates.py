"""A record's date, as dumps write one. Where it is unsure, it errs late or gives no date."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from email.utils import parsedate_to_datetime

from toolrooms.engine.bounds import parse_instant
from toolrooms.engine.corpus.documents import day_end

_NO_DATE = {"", "-", "n/a", "na", "nan", "nat", "none", "null", "\\n"}
_USUAL = re.compile(r"20\d\d-\d\d-\d\d([T ]\d\d:[\d:.]+(?:Z|[+-]\d\d:\d\d))?")  # For speed alone.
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
_MIDNIGHT = time()


def read_date(value: object, layout: str = "") -> datetime | None:
    """When a thing so dated became visible; None if no date is given. Raises ValueError.

    `layout` is a `strptime` format, tried first.
    """
    if isinstance(value, str) and not layout and (usual := _USUAL.fullmatch(value)):
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if usual[1] else day_end(moment.date())
    if isinstance(value, dict) and len(value) == 1:  # MongoDB's {"$date": ...}.
        return read_date(next(iter(value.values())), layout)
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if text.lower() in _NO_DATE:
        return None
    if layout:
        with suppress(ValueError):
            text = datetime.strptime(text, layout).isoformat()  # noqa: DTZ007
    if not _COMPACT.fullmatch(text) and (unix := _UNIX.fullmatch(text)):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    if _MAIL.fullmatch(text):  # RFC 5322 gives these letters one meaning.
        text = parsedate_to_datetime(text).isoformat()
    moment = parse_instant(text)
    if not moment.timestamp():
        raise ValueError(f"{text} is what programs write for no date")
    if not _DAY.search(text):
        raise ValueError(f"{text} names no day")
    # Databases and spreadsheets write a bare day as its midnight, with no zone.
    if not _TIME.search(text) or (moment.time() == _MIDNIGHT and not _ZONE.search(text)):
        return day_end(moment.date())
    return moment
