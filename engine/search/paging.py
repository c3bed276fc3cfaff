"""Going past a search's first hits, on the engines that have further pages."""

from toolrooms.engine.failures import SourceFailure, adjusted
from toolrooms.engine.scope import current
from toolrooms.engine.search.fusion import hit_identity
from toolrooms.engine.search.orchestrator import Found, Orchestrator, Reach
from toolrooms.engine.search_providers.provider import MAX_PAGE

MAX_LOCAL_PAGE = 50


async def extended(
    search: Orchestrator, text: str, dated: bool, reach: Reach, found: Found, start: int, end: int
) -> Found:
    """Fetch further pages until there are `end` hits. Earlier hits keep their numbers."""
    hits = {hit_identity(hit): hit for hit in found.hits}
    fresh, reach = list(found.hits), reach._replace(page=max(reach.page, found.page))
    while len(hits) < end:
        names = dict.fromkeys(name for hit in fresh for name in hit.engines)
        if not (paging := [p for p in map(search.router.provider, names) if p.pages]):
            break
        last = MAX_LOCAL_PAGE if all(provider.local for provider in paging) else MAX_PAGE
        if reach.page >= last:
            message = f"No engine is asked past its page {last}; narrow the search."
            current().note(adjusted("offset", message))
            break
        reach = reach._replace(page=reach.page + 1, min_engines=1)
        try:
            later = await search.search(text, [p.name for p in paging], dated=dated, reach=reach)
        except SourceFailure:  # Each cause is in the trouble.
            if len(hits) <= start:
                raise
            break
        found = found._replace(more=later.more)
        fresh = [hit for hit in later.hits if hit_identity(hit) not in hits]
        hits |= {hit_identity(hit): hit for hit in fresh}
    return found._replace(hits=tuple(hits.values()), page=reach.page)
