"""From a `use:` entry to its verbs. A kit is a function of its options that returns verbs."""

from collections.abc import Mapping
from functools import cache
from inspect import signature
from pkgutil import resolve_name
from typing import Any

from engine.text import suggestion
from world.extension import Kit
from world.spec import Mount, WorldSpec
from world.verb import Verb, renamed

# By name, so that a world imports only the kits that it mounts.
KITS = {
    "search": "world.rooms.search_room:search_tool_commands",
    "markets": "world.rooms.data_room:market_commands",
    "data": "world.rooms.data_room:data_commands",
    "web": "world.rooms.web_room:web_commands",
    "web_desk": "world.rooms.web_room:web_desk_commands",
    "sources": "world.rooms.web_room:sources_commands",
    "research": "world.rooms.research_room:research_commands",
    "deep_search": "world.rooms.research_room:deep_search_commands",
    "ground": "world.rooms.idea_room:ground_commands",
    "audit": "world.rooms.idea_room:audit_commands",
    "ideas": "world.rooms.idea_room:idea_commands",
}


def mount(entry: Mount, world: WorldSpec, further: Mapping[str, Kit]) -> list[Verb]:
    """`further` holds the extensions' kits. Raises ValueError, with the cause."""
    if entry.use in further:
        return list(further[entry.use](entry, world))
    if entry.use not in KITS and ":" not in entry.use:
        known = [*KITS, *further]
        near = suggestion(entry.use, known).lower().rstrip("?")
        raise ValueError(f"the kits are {', '.join(known)}{near and ';' + near}")
    kit, parameters = _kit(KITS.get(entry.use, entry.use))
    try:
        parameters.bind(**entry.options)
        verbs = list(kit(**entry.options))
    except Exception as error:
        raise ValueError(str(error) or type(error).__name__) from None
    if not all(isinstance(verb, Verb) for verb in verbs):
        raise ValueError("it must return a list of verbs")
    return renamed(verbs, entry.verbs)


@cache
def _kit(path: str) -> tuple[Any, Any]:
    try:
        kit = resolve_name(path)
        return kit, signature(kit)
    except Exception as error:  # The operator's own module may raise anything.
        raise ValueError(f"{type(error).__name__}: {error}") from None
