"""A finished HTTP response, and how its status and body become typed values or failures."""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from pydantic import ValidationError

from engine.bounds import in_utc
from engine.failures import Outage, Rejected, Throttled, Unreadable
from engine.text import one_line, shorten, web_text
from engine.upstream.source_calls import adapter

MAX_RETRY_AFTER = 3600.0

T = TypeVar("T")


@dataclass(slots=True)
class Response:
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    capped: bool
    """Whether the body was cut at the size limit."""
    redact: Callable[[str], str]

    @property
    def text(self) -> str:
        return web_text(self.body, self.headers.get("content-type", ""))

    def quote(self, text: str | None = None) -> str:
        """The service's own words, fit for a message: no keys, no markup, one short line."""
        text = self.text[:4000] if text is None else text
        return "" if text.lstrip().startswith("<") else shorten(one_line(self.redact(text)), 160)

    def retry_after(self, now: datetime) -> float | None:
        value = self.headers.get("retry-after", "").strip()
        if value.isascii() and value.isdigit():
            return min(float(value), MAX_RETRY_AFTER)
        then = http_date(value)
        return min(max((then - now).total_seconds(), 0.0), MAX_RETRY_AFTER) if then else None

    def check(self) -> None:
        """Raise the failure that the status usually means."""
        if 200 <= self.status < 300:
            return
        if self.status == 429:
            raise Throttled("throttled (HTTP 429)")
        message = f"HTTP {self.status} {self.quote()}".strip()
        raise Outage(message) if self.status >= 500 else Rejected(message)

    def parse(self, into: type[T]) -> T:
        """The JSON body as a typed value."""
        if self.capped:
            raise Unreadable(f"its reply is over the limit of {len(self.body):,} bytes")
        try:
            value: T = adapter(into).validate_json(self.body.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            if first["type"] == "json_invalid":
                raise Unreadable("its reply is not JSON") from None
            place = self.quote(".".join(map(str, first["loc"]))) or "the top"
            raise Unreadable(f"its reply has an unexpected shape at {place}") from None
        return value

    def fields(self) -> dict[str, Any]:
        """The body as a JSON object, or an empty one: for reading errors."""
        try:
            value = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}


def http_date(text: str) -> datetime | None:
    try:
        return in_utc(parsedate_to_datetime(text))
    except (ValueError, OverflowError):
        return None


def inflate(data: bytes, limit: int) -> tuple[bytes, bool]:
    """Undo gzip or deflate up to a limit; also whether there was more."""
    for wbits in (47, -15):  # With a gzip or zlib header, then bare.
        try:
            inflater = zlib.decompressobj(wbits)
            body = inflater.decompress(data, limit + 1)
        except zlib.error:
            continue
        return body[:limit], len(body) > limit or not inflater.eof
    raise Unreadable("its compressed body is corrupt")
