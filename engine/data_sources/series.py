"""Finding an economic series by id or by words, at the source that can keep to the bound."""

import re
from collections.abc import Awaitable, Callable

from engine.bounds import show
from engine.data_sources.bls import ALFRED_TWINS, SERIES_ID, Bls
from engine.data_sources.fred import Fred
from engine.data_sources.observations import Series
from engine.failures import NotFound, TimeLocked, Unconfigured
from engine.scope import current
from engine.settings import Settings
from engine.storage.cache import HOURS_6, MINUTES_10
from engine.upstream.source_calls import SourceCalls, sole
from engine.web.client import Http
from engine.words import normalise

_FRED_ID = re.compile(r"[A-Z0-9_]{1,40}")


class Statistics:
    def __init__(self, settings: Settings, http: Http, source_calls: SourceCalls) -> None:
        self.fred, self.bls, self._source_calls = (
            Fred(settings, http),
            Bls(settings, http),
            source_calls,
        )

    async def series(self, query: str) -> Series:
        bound, series_id = current().bound, query.strip().upper()
        if not SERIES_ID.fullmatch(series_id):
            return await self._from_fred(query.strip())
        if bound is None:
            return await self._ask("bls", query, lambda: self.bls.series(series_id))
        if twin := ALFRED_TWINS.get(series_id):
            found = await self._ask("fred", twin, lambda: self.fred.series(twin, bound))
            note = f"BLS keeps no vintages, so this is {twin}, the ALFRED twin of {series_id}."
            return found.model_copy(update={"note": note})
        raise TimeLocked(
            f"BLS has only today's revision of {series_id}, so it cannot answer as of "
            f"{show(bound)}. These have ALFRED twins: {', '.join(ALFRED_TWINS)}."
        )

    async def _from_fred(self, query: str) -> Series:
        """One word is tried as an id first; anything else is searched for."""
        bound, is_id = current().bound, _FRED_ID.fullmatch(query.upper())
        needs_key = Unconfigured(
            "Finding a series by words needs FRED_API_KEY. An id such as UNRATE works without."
        )

        async def fetch() -> Series:
            if is_id:
                try:
                    return await self.fred.series(query.upper(), bound)
                except NotFound:
                    if query.isupper():
                        raise
            if self.fred.key is None:
                raise needs_key
            return await self.fred.search(query, bound)

        if not is_id and self.fred.key is None:
            raise needs_key
        return await self._ask("fred", query, fetch)

    async def _ask(self, source: str, query: str, fetch: Callable[[], Awaitable[Series]]) -> Series:
        ttl = HOURS_6 if current().bound else MINUTES_10
        return await sole(
            source, self._source_calls.ask(source, normalise(query), Series, fetch, ttl=ttl)
        )
