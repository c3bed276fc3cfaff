"""Reading the loose fields of JSON replies: an error's message, a figure, a date."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from engine.bounds import in_utc, read_time
from engine.web.response import Response, http_date


def complaint(response: Response) -> str:
    """The message in an error body, wherever this service puts it."""
    found: Any = response.fields()
    while isinstance(found, dict):
        names = ("error", "detail", "message", "error_message")
        found = next((found[name] for name in names if found.get(name)), None)
    return response.quote(None if found is None else str(found))


def any_date(text: Any) -> datetime | None:
    """ISO, HTTP, JavaScript or `May 19, 2024`. Words such as `3 days ago` give no date."""
    if not isinstance(text, str):
        return None
    if moment := read_time(text):
        return moment
    if script := re.match(r"\w{3} (\w{3} \d\d \d{4} [\d:]{8}) GMT([+-]\d{4})", text):
        with suppress(ValueError, OverflowError):
            return in_utc(datetime.strptime(script[1] + script[2], "%b %d %Y %H:%M:%S%z"))
    for form in ("%b %d, %Y", "%d %b %Y"):
        with suppress(ValueError):
            return datetime.strptime(text.strip(), form).replace(tzinfo=UTC)
    return http_date(text)


def figure(response: Response, *path: str) -> float | None:
    """A cost or a count from the reply, read apart so that an odd hit cannot hide the bill."""
    found: Any = response.fields()
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    return float(found) if type(found) in (int, float) and 0 <= found < 1e12 else None
