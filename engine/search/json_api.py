"""What the JSON search APIs share: a key, short retries, named failures and loose fields."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, ClassVar

from pydantic import SecretStr

from engine.bounds import in_utc, read_time
from engine.failures import (
    BadKey,
    Blocked,
    Outage,
    OutOfCredit,
    Rejected,
    SourceFailure,
    Throttled,
    TimedOut,
    Unreachable,
    Unreadable,
)
from engine.search.names import NEEDS, Spec
from engine.search_providers.provider import Category, Hit, Provider, Query
from engine.settings import Settings
from engine.web.client import Http
from engine.web.response import Response, http_date
from engine.web.service import Service

RETRY_PAUSES = (0.2, 0.6)
LONGEST_PAUSE = 2.0
_UNSHOWN_CHARS = 4000


class Api(Provider, ABC):
    """A subclass gives `request` and `parse`, and `refusal` where its statuses are unusual."""

    category: Category = "web"
    service: Service
    retried: ClassVar[tuple[type[SourceFailure], ...]] = (Outage, Unreachable, Throttled)

    def __init__(self, settings: Settings, spec: Spec) -> None:
        self.settings, self.spec, self.name = settings, spec, spec.name
        needs = NEEDS.get(spec.backend)
        value = getattr(settings, needs) if needs else None
        self.key = value.get_secret_value() if isinstance(value, SecretStr) else ""
        self.missing = Settings.variable(needs) if needs and not value else None

    @property
    def backend(self) -> str:
        return self.spec.backend

    @property
    def bearer(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    @abstractmethod
    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        """The URL, and the other arguments of `Http.request`."""

    @abstractmethod
    def parse(self, response: Response, query: Query) -> list[Hit]:
        """The hits of an answer that was no refusal."""

    def refusal(self, response: Response) -> SourceFailure | None:
        """The failure that a status means."""
        return None if 200 <= response.status < 300 else self.failure(response, response.status)

    def failure(self, response: Response, status: int, said: str | None = None) -> SourceFailure:
        said = complaint(response) if said is None else response.quote(said)
        detail = f"(HTTP {status}) {said}".strip()
        if status == 402:
            return OutOfCredit(f"out of credit {detail}")
        if status in (401, 403):
            return BadKey(f"it refused the key {detail}") if self.key else Blocked(detail)
        if status == 429:
            return Throttled(f"throttled {detail}")
        if status >= 500 or status == 408:
            return Outage(f"it failed {detail}")
        return Rejected(f"it refused the query {detail}")

    async def search(self, query: Query, http: Http) -> list[Hit]:
        url, options = self.request(query)
        pauses = iter(RETRY_PAUSES)
        while True:
            response = None
            try:
                response = await http.request(self.service, url, throttling=False, **options)
                if refusal := self.refusal(response):
                    raise refusal
                return self.parse(response, query)
            except (TimedOut, Unreadable) as failure:
                if self.price and query.bill.dollars is None:  # It may well have done the work.
                    query.bill.dollars = self.estimate(query)
                fault: SourceFailure = failure
            except SourceFailure as failure:
                fault = failure
            asked = response.retry_after(http.clock.now()) if response else None
            pause = next(pauses, None)
            # Neither a timeout nor a call that was billed is cheap to repeat.
            worth = isinstance(fault, self.retried) and not isinstance(fault, TimedOut)
            if pause and worth and not query.bill.dollars and (asked or 0) <= LONGEST_PAUSE:
                query.bill.dollars = None
                await http.clock.sleep(asked or pause)
            elif isinstance(fault, Throttled) and response:
                raise http.throttled(self.service, response)
            else:
                raise fault


def complaint(response: Response) -> str:
    """The message in an error body, wherever this service puts it."""
    found: Any = response.fields()
    while isinstance(found, dict):
        names = ("error", "detail", "message", "error_message")
        found = next((found[name] for name in names if found.get(name)), None)
    return response.quote(None if found is None else str(found))


def hit(url: str | None, title: str | None, text: str | None, date: Any = None, **more: Any) -> Hit:
    """A hit from fields of which any may be null."""
    text = (text or "")[:_UNSHOWN_CHARS]
    more["unshown"] = f"{text} {more.get('unshown', '')}"
    title = (title or "").strip() or url or ""
    return Hit(title=title, url=url or "", snippet=text, published=any_date(date), **more)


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
