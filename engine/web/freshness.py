"""For how long a service lets its answer be kept in a shared cache, after RFC 9111."""

import re
from collections.abc import Mapping
from datetime import datetime

from toolrooms.engine.web.response import http_date

MAX_SECONDS = 365 * 86400


def seconds_fresh(headers: Mapping[str, str], now: datetime) -> float:
    """Seconds for which the response may be cached; 0 unless its headers allow it."""
    found = re.findall(r'([\w-]+)(?:="?([^",]*))?', headers.get("cache-control", "").lower())
    said = dict(found)
    if said.keys() & {"no-store", "no-cache", "private"} or "*" in headers.get("vary", ""):
        return 0.0
    if (stated := said.get("s-maxage", said.get("max-age"))) is not None:
        seconds = _seconds(stated)
    elif expires := http_date(headers.get("expires", "")):
        seconds = (expires - (http_date(headers.get("date", "")) or now)).total_seconds()
    else:
        return 0.0
    return max(0.0, min(seconds, MAX_SECONDS) - _seconds(headers.get("age", "")))


def _seconds(text: str) -> float:
    return float(text) if re.fullmatch(r"\s*[0-9]+\s*", text) else 0.0
