"""The one search behind every search verb, and the arguments that those share."""

import re
from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from toolrooms.engine.bounds import Instant, show
from toolrooms.engine.failures import Usage
from toolrooms.engine.scope import current, within
from toolrooms.engine.search.orchestrator import Found, Reach
from toolrooms.engine.search.paging import extended
from toolrooms.engine.search_providers.provider import Sort
from toolrooms.world.call import Call
from toolrooms.world.rooms.search.hits import Hits, show_hits
from toolrooms.world.rooms.search.offline import offline_advice
from toolrooms.world.verb import Args, Bound, Text

_LANGUAGE = re.compile(r"(simple|[a-z]{2,3})(?:[-_][a-z0-9]{2,8})*")
_SORTS = {"newest": "date", "latest": "date", "earliest": "oldest"}


def _language(typed: str) -> str:
    """The language code of a tag such as `pt-BR`."""
    if not typed:
        return ""
    if found := _LANGUAGE.fullmatch(typed.strip().lower()):
        return found[1]
    raise ValueError("write a language's code, such as en, de or ja")


def _sort(typed: Any) -> Any:
    return _SORTS.get(typed.lower(), typed.lower()) if isinstance(typed, str) else typed


Language = Annotated[str, AfterValidator(_language)]
Order = Annotated[
    Sort,
    BeforeValidator(_sort),
    Field(description="`date`: newest first. `oldest`: the reverse. `recent` favours newer hits."),
]


class QueryArgs(Args):
    query: Annotated[
        Text, Field(description='Words. Also site:, -site:, -word, +word, +"a phrase".')
    ]
    before: Bound = None
    after: Instant | None = Field(
        None, description="Nothing earlier is shown, nor anything undated."
    )
    sort: Order = "relevance"
    offset: int = Field(0, ge=0, description="How many hits to pass over.")
    lang: Language = Field("", description="Only this language, as a code such as `de`.")


def search_state(call: Call, rest: str) -> Hashable:
    return call.world.cache(call.room.id).clearings, call.tools.search.families.version


def check_after(call: Call, after: datetime | None) -> None:
    if after and call.bound and after > call.bound:
        raise Usage(f"after:{show(after)} is later than the bound, {show(call.bound)}.")


async def find_hits(
    call: Call, args: QueryArgs, engines: Sequence[str], reach: Reach, limit: int
) -> Hits:
    """Up to `limit` hits from the offset, as a reply."""
    check_after(call, args.after)
    search, dated = call.tools.search, args.before is not None
    reach = reach._replace(after=args.after, sort=args.sort, lang=args.lang)
    if depth := call.session.depth:
        limit, reach = depth, reach._replace(per_engine=depth)
    with offline_advice(call):
        found = await search.search(args.query, engines, dated=dated, reach=reach)
    rooms_engines = current().engines

    async def extend(found: Found, start: int, end: int) -> Found:
        with within(engines=rooms_engines):  # `more` may be typed in another room.
            return await extended(search, args.query, dated, reach, found, start, end)

    if args.offset and found.hits:
        end = args.offset + limit
        if end > len(found.hits):
            found = await extend(found, args.offset, end)
        if args.offset >= len(found.hits):
            raise Usage(f"The offset is too large: the engines gave {len(found.hits)} hits.")
    return await show_hits(call, args.query, found, limit, args.offset, extend)
