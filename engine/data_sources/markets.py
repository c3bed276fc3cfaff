"""Prices from every prediction market side by side, or from the one that a query names."""

from toolrooms.engine.bounds import show
from toolrooms.engine.data_sources.quotes import Quote
from toolrooms.engine.data_sources.registry import DataSources
from toolrooms.engine.data_sources.venue import Venue
from toolrooms.engine.failures import NotFound
from toolrooms.engine.scope import current
from toolrooms.engine.upstream.outcomes import answers, gather, sole
from toolrooms.engine.words import unwrapped


async def find_quotes(sources: DataSources, typed: str) -> list[Quote]:
    query, scope = unwrapped(typed), current()
    venues = [source for source in sources.listed if isinstance(source, Venue)]
    for venue in venues:
        if named := venue.named(query):
            noted = len(scope.trouble)
            quotes = await sole(venue.name, venue.quotes(named.id, named=True))
            if quotes or scope.trouble[noted:]:
                return quotes
            # The message must not reveal whether the market opened after the bound.
            if named.certain:
                when = f"as of {show(scope.bound)}" if scope.bound else "now"
                raise NotFound(f"{venue.name} has no such market that is open with a price {when}.")
    # Skip, without reporting a gap, a venue that lacks a key or cannot keep to the bound.
    usable = [v for v in venues if not v.missing and (v.bound_rule or not scope.bound)]
    asks = {venue.name: venue.quotes(query) for venue in usable}
    found = answers(await gather(asks, in_hand=bool))
    return [quote for quotes in found.values() for quote in quotes]
