"""Prices from every prediction market, side by side."""

from functools import partial

from engine.data_sources.kalshi import Kalshi
from engine.data_sources.polymarket import Polymarket
from engine.data_sources.quotes import Quote
from engine.scope import current
from engine.storage.cache import HOURS_6, MINUTES_10
from engine.upstream.source_calls import SourceCalls, answers, gather
from engine.web.client import Http
from engine.words import normalise


class Markets:
    def __init__(self, http: Http, source_calls: SourceCalls) -> None:
        self._source_calls = source_calls
        self.venues = (Polymarket(http), Kalshi(http))

    async def quotes(self, query: str) -> list[Quote]:
        bound = current().bound
        asks = {
            venue.name: self._source_calls.ask(
                venue.name,
                normalise(query),
                list[Quote],
                partial(venue.quotes, query, bound),
                ttl=HOURS_6 if bound else MINUTES_10,
            )
            for venue in self.venues
        }
        return [quote for quotes in answers(await gather(asks)).values() for quote in quotes]
