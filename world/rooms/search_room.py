"""The search kit: search, fetch, wiki and sources, each able to keep to a date."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from engine.corpus.corpora import mounted
from engine.failures import Usage
from engine.reading.wayback_addresses import capture_at
from engine.reading.wikipedia_addresses import article_url
from engine.scope import within
from engine.search.orchestrator import Reach
from engine.search.registry import CATEGORIES, Registry, split_engines
from engine.search_providers.provider import MAX_HITS
from engine.words import unwrapped
from world.call import Call
from world.results.hits import Engines, Hits, at_most, show_hits
from world.results.pages import PageArgs, PageView, show_asked
from world.results.sources import AllSources, all_sources
from world.results.vouched import vouched_sources
from world.rooms.offline import offline_advice
from world.rooms.searching import Language, QueryArgs, ask, search_state
from world.spec import RoomSpec
from world.verb import Args, Bound, Text, Verb, Word, renamed, verb

_WIDE = Reach(wide=True)


class SearchArgs(QueryArgs):
    engine: Engines = ""
    limit: int = Field(8, ge=1, description=f"How many hits: 8 by default, at most {MAX_HITS}.")


@verb("search", tool=True, reuse=search_state, safe=True)
async def search(call: Call, args: SearchArgs) -> Hits:
    """Search news, Wikipedia, Hacker News, arXiv and the web.

    With before:, only date-strict engines are asked, and nothing later is shown."""
    limit, engines = at_most("limit", args.limit, MAX_HITS), split_engines(args.engine)
    engines = engines or call.tools.search.router.of_room(args.query, args.before is not None)
    found = await ask(call, args, engines, _WIDE, limit)
    return await show_hits(call, args.query, found, limit, args.offset)


class FetchArgs(PageArgs):
    url: Annotated[Word, AfterValidator(unwrapped), Field(description="The page's address.")]
    asof: Bound = None


@verb("fetch", tool=True, safe=True)
async def fetch(call: Call, args: FetchArgs) -> PageView:
    """Read a page as it was captured at or before a date; never the live page."""
    local = mounted() or call.tools.reader.is_local(args.url)
    if not (call.bound or args.asof or local or capture_at(args.url)):
        raise Usage(f"Say as of when: {call.verb.name} {args.url} asof:2024-11-04")
    page = await call.tools.reader.read(args.url, archived=True)
    with offline_advice(call):
        return await show_asked(call, page, args, args.url)


class WikiArgs(PageArgs):
    title: Annotated[
        Text, AfterValidator(unwrapped), Field(description="The article's title or address.")
    ]
    asof: Bound = None
    lang: Language = Field("", description="Which Wikipedia, as a code such as `de`; else English.")


@verb("wiki", tool=True, safe=True)
async def wiki(call: Call, args: WikiArgs) -> PageView:
    """Read a Wikipedia article as it stands, or as it stood on a date."""
    page = await call.tools.corpus_reader.article(args.title, args.lang)
    page = page or await call.tools.reader.read(article_url(args.title, args.lang))
    with offline_advice(call):
        return await show_asked(call, page, args, args.title)


@verb("sources", safe=True)
async def sources(call: Call, args: Args) -> AllSources:
    """List each source, its health, and how it keeps to a date bound.

    Then the web chain, the families of engines, the SearXNG pool and the reference pages."""
    with within(entity=call.entity.id, engines=call.room.spec.search_engines):
        found = await all_sources(call.tools)
    found.sources += vouched_sources(call.world.layout.spec)
    return found


@lru_cache
def _check_engines(names: tuple[str, ...]) -> None:
    Registry().check(name for name in names if name.lower() not in CATEGORIES)


def search_tool_commands(
    verbs: Mapping[str, str] | None = None, engines: list[str] | str = ""
) -> list[Verb]:
    """The kit's verbs. `verbs` renames them, as in `{"search": "find"}`.

    `engines` is checked here, and read from the room by whatever searches there."""
    if engines:
        _check_engines(split_engines(engines))
    return renamed((search, fetch, wiki, sources), dict(verbs or {}))


def search_room(
    exits: Mapping[str, str] | None = None,
    *,
    title: str = "Search Room",
    description: str = "Index drawers, and a clock that can be set to any day.",
    verbs: Mapping[str, str] | None = None,
    engines: Sequence[str] = (),
    **room: Any,
) -> RoomSpec:
    """A room with the kit mounted. Further arguments are a room's keys in a world file."""
    options = {"engines": list(split_engines(engines))} if engines else {}
    tools = [{"use": "search", "verbs": verbs or {}, **options}, *room.pop("tools", ())]
    return RoomSpec.model_validate(
        {"title": title, "description": description, "exits": exits or {}, "tools": tools, **room}
    )
