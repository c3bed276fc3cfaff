"""What a data source must declare, and how it is asked."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from toolrooms.engine.failures import Failure, Unconfigured
from toolrooms.engine.scope import current, refuse_if_bound
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.cache import HOURS_6, MINUTES_10
from toolrooms.engine.upstream.declared import DeclaredSource
from toolrooms.engine.upstream.outcomes import gather
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.upstream.source_calls import SourceCalls
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response

T = TypeVar("T")


class DataSource(DeclaredSource, ABC):
    """A source of prices, odds or series. Its `category` is the verb that asks it."""

    service: Service
    """The service whose rate limits its requests keep to."""
    paid = False

    def __init__(self, settings: Settings, http: Http, source_calls: SourceCalls) -> None:
        self.http, self._source_calls = http, source_calls
        self.read_key(settings)

    @abstractmethod
    async def answer_known(self) -> object:
        """Its answer to the `known` question, under the scope's bound."""

    async def ask(self, question: str, shape: type[T], fetch: Callable[[], Awaitable[T]]) -> T:
        """The answer from the cache, or else from one job in the service's queue."""
        if self.missing:
            raise Unconfigured(f"{self.name} needs a key: set {self.missing}.")
        if not self.bound_rule:
            refuse_if_bound(self.name)
        ttl = HOURS_6 if current().bound else MINUTES_10
        return await self._source_calls.ask(self.name, question, shape, fetch, ttl=ttl)

    async def request(self, url: str, **options: Any) -> Response:
        """Send a request, marked as dated if the source has a date rule, unless `dated=False`."""
        options.setdefault("dated", bool(self.bound_rule))
        return await self.http.request(self.service, url, **options)

    async def each(self, asks: list[Awaitable[T | None]]) -> list[T]:
        """Return the results that succeed, and note a failure. If all fail, raise the first."""
        outcomes = (await gather({str(n): ask for n, ask in enumerate(asks)})).values()
        failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
        if failures and len(failures) == len(outcomes):
            raise failures[0]
        current().note(*(failure.trouble(self.name) for failure in failures[:1]))
        return [out for out in outcomes if out is not None and not isinstance(out, Failure)]
