"""Finding an economic series by id, address or words, at a source that can keep to the bound."""

import re

from toolrooms.engine.bounds import show
from toolrooms.engine.data_sources.common_series import COMMON, common_id
from toolrooms.engine.data_sources.fred import Fred
from toolrooms.engine.data_sources.observations import MAX_READINGS, Series, SeriesSource, Span
from toolrooms.engine.data_sources.registry import DataSources
from toolrooms.engine.failures import NotFound, TimeLocked, Usage
from toolrooms.engine.hosts import host_of
from toolrooms.engine.scope import current
from toolrooms.engine.text import shorten
from toolrooms.engine.upstream.outcomes import sole
from toolrooms.engine.words import unwrapped

_ADDRESS = r"(?i)https?://\S+|(?:[a-z0-9-]+\.)+[a-z]{2,}/\S*"


async def find_series(sources: DataSources, typed: str, span: Span) -> Series:
    # One more than is wanted shows whether the limit left any out.
    asked = span._replace(limit=span.limit + 1) if span.since else span
    found = await _find(sources, unwrapped(typed), asked)
    if len(found.observations) > span.limit:
        found = found.model_copy(update={"observations": found.observations[1:]}).noting(
            f"There are more readings since {span.since} than these {span.limit:,}, the newest "
            f"(limit: allows up to {MAX_READINGS:,})."
        )
    if common := COMMON.get(found.id):
        about = {"title": found.title or common.title, "units": found.units or common.units}
        return found.model_copy(update=about)
    return found


async def _find(sources: DataSources, query: str, span: Span) -> Series:
    fred = sources.of_type(Fred)
    for source in sources.listed:
        if isinstance(source, SeriesSource) and (series_id := source.named(query)):
            return await _named(source, fred, series_id, span)
    if re.fullmatch(_ADDRESS, query):
        known = " and ".join(
            one.name.upper() for one in sources.listed if isinstance(one, SeriesSource)
        )
        raise Usage(
            f"There is no source for that address on {shorten(host_of(query), 80)}. "
            f"Series come from {known}: give a series' id, its address there, or words."
        )
    if series_id := common_id(query):
        found = await sole(fred.name, fred.series(series_id, span))
        return found.noting(f'"{query}" is read as {series_id}, for the United States.')
    return await sole(fred.name, fred.best(query, span))


async def _named(source: SeriesSource, fred: Fred, series_id: str, span: Span) -> Series:
    bound, twin, owner = current().bound, source.at_alfred(series_id), source.name.upper()
    if not (bound and twin):
        return await sole(source.name, source.series(series_id, span))
    try:
        found = await sole(fred.name, fred.series(twin, span))
    except NotFound:
        raise TimeLocked(
            f"{owner} has only today's revision of {series_id}, and ALFRED has none as of "
            f"{show(bound)}."
        ) from None
    return found.noting(f"{owner} keeps no vintages, so this is {twin}, its twin at ALFRED.")
