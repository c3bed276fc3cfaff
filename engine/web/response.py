"""A finished HTTP response, and how its status and body become typed values or failures."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cache, reduce
from operator import getitem
from typing import Any, TypeVar, cast

from pydantic import ValidationError
from typing_extensions import TypedDict

from toolrooms.engine.bounds import in_utc
from toolrooms.engine.failures import (
    BadKey,
    Outage,
    OutOfCredit,
    Refused,
    Rejected,
    SourceFailure,
    Throttled,
    Unreadable,
)
from toolrooms.engine.text import one_line, shorten, web_text
from toolrooms.engine.validation import adapter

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

    def link(self, relation: str) -> str | None:
        """The address that the `Link` header gives for a relation such as `next`."""
        for address, about in re.findall(r"<([^<>]*)>([^<]*)", self.headers.get("link", "")):
            named = re.search(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))', about.lower())
            if named and relation in (named[1] or named[2] or "").split():
                return str(address).strip()
        return None

    def retry_after(self, now: datetime) -> float | None:
        value = self.headers.get("retry-after", "").strip()
        if value.isascii() and value.isdigit():
            return min(float(value), MAX_RETRY_AFTER)
        then = http_date(value)
        return min(max((then - now).total_seconds(), 0.0), MAX_RETRY_AFTER) if then else None

    def failure(self, keyed: bool = False) -> SourceFailure | None:
        """The failure for this status, or None for a success. `keyed` means that a key was sent."""
        if 200 <= self.status < 300:
            return None
        return failure_for(self.status, self.complaint(), keyed=keyed)

    def check(self, keyed: bool = False) -> None:
        if failure := self.failure(keyed):
            raise failure

    def parse(self, into: type[T], *path: str) -> T:
        """The JSON body, or the value under the keys in `path`, validated as `into`."""
        if self.capped:
            raise Unreadable(f"its reply is over the limit of {len(self.body):,} bytes")
        shape: Any = into
        for name in reversed(path):
            shape = _holding(shape, name)
        try:
            value = adapter(shape).validate_json(self.body.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            if first["type"] == "json_invalid":
                raise Unreadable("its reply is not JSON") from None
            place = self.quote(".".join(map(str, first["loc"]))) or "the top"
            raise Unreadable(f"its reply has an unexpected shape at {place}") from None
        return cast(T, reduce(getitem, path, value))

    def fields(self) -> dict[str, Any]:
        """The body as a JSON object, or an empty one: for reading errors."""
        try:
            value = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        if isinstance(value, list) and value:  # Gemini wraps its error in a list.
            value = value[0]
        return value if isinstance(value, dict) else {}

    def complaint(self) -> str:
        """The message in an error body, wherever this service puts it."""
        found: Any = self.fields()
        while isinstance(found, dict):
            names = ("error", "detail", "message", "error_message")
            found = next((found[name] for name in names if found.get(name)), None)
        return self.quote(None if found is None else str(found))

    def figure(self, *path: str) -> float | None:
        """A cost or count from the body, read separately so that a malformed hit cannot hide it."""
        found: Any = self.fields()
        for name in path:
            found = found.get(name) if isinstance(found, dict) else None
        return float(found) if type(found) in (int, float) and 0 <= found < 1e12 else None


Receiver = Callable[[Response], Callable[[bytes], object]]
"""Called with a successful response's headers. Returns the callback for each body chunk."""


@cache
def _holding(shape: Any, name: str) -> Any:
    return cast(Any, TypedDict)("Holder", {name: shape})


def failure_for(status: int, said: str = "", *, keyed: bool = False) -> SourceFailure:
    """Map an unsuccessful HTTP status to a failure. `said` is the service's own message."""
    detail = f"(HTTP {status}) {said}".strip()
    if status == 402:
        return OutOfCredit(f"out of credit {detail}")
    if status in (401, 403) and keyed:
        return BadKey(f"it wants a key, or refused ours {detail}")
    if status in (401, 403, 406):
        return Refused(f"it refused us {detail}")
    if status == 429:
        return Throttled(f"throttled {detail}")
    if status >= 500 or status == 408:
        return Outage(f"it failed {detail}")
    return Rejected(f"it refused the request {detail}")


def http_date(text: str) -> datetime | None:
    try:
        return in_utc(parsedate_to_datetime(text))
    except (ValueError, OverflowError):
        return None
