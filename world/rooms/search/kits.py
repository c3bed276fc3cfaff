"""Which of the search and read verbs each kit mounts."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, get_args

from toolrooms.engine.search.registry import CATEGORIES, Registry, is_corpus, split_engines
from toolrooms.engine.search_providers.provider import Sort
from toolrooms.world.rooms.search.changes import changes
from toolrooms.world.rooms.search.described import sorted_by
from toolrooms.world.rooms.search.finding import (
    web_image_search,
    web_search,
    web_search_family,
)
from toolrooms.world.rooms.search.reading import fetch, web_fetch, web_read, web_screenshot, wiki
from toolrooms.world.rooms.search.sources import sources
from toolrooms.world.rooms.search.timeline import timeline
from toolrooms.world.spec import RoomSpec
from toolrooms.world.verb import Verb, renamed


@lru_cache
def _check_engines(names: tuple[str, ...]) -> None:
    Registry().check(name for name in names if name.lower() not in CATEGORIES)


def search_tool_commands(
    verbs: Mapping[str, str] | None = None, engines: list[str] | str = "", sort: Sort = "relevance"
) -> list[Verb]:
    """The kit's verbs. `verbs` renames them, as in `{"search": "find"}`.

    `engines` is checked here, and read from the room by whatever searches there. `sort` is
    the order of a search that names none."""
    if engines:
        _check_engines(split_engines(engines))
    if sort not in get_args(Sort):
        raise ValueError(f"sort is one of {', '.join(get_args(Sort))}")
    kit = renamed((sorted_by(sort), fetch, wiki, changes, timeline, sources), dict(verbs or {}))
    counts = not engines or any(map(is_corpus, split_engines(engines)))
    return [verb for verb in kit if counts or verb.handler is not timeline.handler]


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


def web_commands() -> list[Verb]:
    """The `web` family, for a world's `everywhere`."""
    return [web_search_family, web_fetch, sources.renamed("web sources")]


def web_desk_commands() -> list[Verb]:
    return [web_search, web_read, web_image_search, web_screenshot]


def sources_commands() -> list[Verb]:
    """`sources` alone, for a room without the search kit."""
    return [sources]
