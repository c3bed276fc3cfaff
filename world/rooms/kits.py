"""From a `use:` entry to its verbs. A kit is a function of its options that returns verbs."""

import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from importlib import invalidate_caches
from inspect import isfunction, signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import ConfigDict, ValidationError, validate_call

from toolrooms.engine.bounds import show
from toolrooms.engine.failures import TimeLocked
from toolrooms.engine.scope import current
from toolrooms.engine.validation import explain
from toolrooms.world.call import Call
from toolrooms.world.layout import Layout
from toolrooms.world.plugin import Found, Plugin, Table, unmountable
from toolrooms.world.problems import Problem
from toolrooms.world.spec.kits import Mount, listed_engines
from toolrooms.world.verb import Verb, renamed
from toolrooms.world.view import Result

# By name, so that a world imports only the kits that it mounts.
KITS = {
    "search": "toolrooms.world.rooms.search.kits:search_tool_commands",
    "markets": "toolrooms.world.rooms.data:market_commands",
    "data": "toolrooms.world.rooms.data:data_commands",
    "web": "toolrooms.world.rooms.search.kits:web_commands",
    "web_desk": "toolrooms.world.rooms.search.kits:web_desk_commands",
    "sources": "toolrooms.world.rooms.search.kits:sources_commands",
    "research": "toolrooms.world.rooms.research.verbs:research_commands",
    "deep_search": "toolrooms.world.rooms.research.verbs:deep_search_commands",
    "ground": "toolrooms.world.rooms.research.ideas:ground_commands",
    "audit": "toolrooms.world.rooms.research.ideas:audit_commands",
    "ideas": "toolrooms.world.rooms.research.ideas:idea_commands",
    "board": "toolrooms.world.rooms.board.verbs:board_commands",
    "watch": "toolrooms.world.rooms.watch.verbs:watch_commands",
}
_KEEPING = ("board", "ideas", "watch")
_MOVED = {"world.rooms:search_tool_commands": "toolrooms:search_tool_commands"}
"""A path that world files and live edits of format 1 may hold."""
_ANY_TYPE = ConfigDict(arbitrary_types_allowed=True)


class KitPlugin(Plugin):
    """Mounts the kits that ship, and `module:function` ones."""

    kits = tuple(KITS)

    def __init__(self, *, keeping: bool = True) -> None:
        """Without `keeping`, the kits that store things (board, ideas, watch) give no verbs."""
        self._left_out = () if keeping else _KEEPING

    def verbs(self, table: Table) -> Iterator[Found]:
        for place, entry in table.mounts():
            try:
                if entry.use in self._left_out:
                    continue
                if entry.use in KITS:
                    yield from [(place, verb) for verb in _shipped(entry.model_dump_json())]
                elif ":" in entry.use:
                    yield from [(place, verb) for verb in _mount(entry, table.file)]
            except ValueError as error:
                yield unmountable(place, entry, error)

    def options_of(self, kit: str) -> Collection[str]:
        return list(_kit(KITS[kit])[1].parameters)

    def refined(self, table: Table, verbs: Mapping[str, Verb]) -> Iterator[Verb]:
        if engines := listed_engines(entry for _, entry in table.mounts()):
            from toolrooms.world.rooms.search.described import described_for

            yield from filter(None, (described_for(verb, engines) for verb in verbs.values()))


def undeclared(layout: Layout) -> Iterator[Problem]:
    """For `check`: the verbs of an operator's own kits that do not say how they treat a date."""
    rooms = [("", None), *layout.spec.rooms.items()]
    for table in (Table(layout.spec, layout.file, (), name, room) for name, room in rooms):
        for place, entry in table.mounts():
            for verb in _mount(entry, layout.file) if ":" in entry.use else ():
                if _is_undeclared(verb):
                    cause = f"Warning: {verb.name} is refused under a time lock."
                    fix = "Declare it dated=True if it keeps to call.bound, or else timeless=True."
                    yield Problem(place, cause, fix)


@lru_cache(maxsize=256)
def _shipped(entry: str) -> list[Verb]:
    """A shipped kit's verbs. They keep no state, so identical mounts share them."""
    return _mount(Mount.model_validate_json(entry), None)


def _mount(entry: Mount, file: Path | None) -> list[Verb]:
    """Raises ValueError, with the cause."""
    if entry.use not in KITS and file and (folder := str(file.absolute().parent)) not in sys.path:
        sys.path.append(folder)  # Last, so that a file beside the world's hides no module.
    kit, parameters = _kit((KITS | _MOVED).get(entry.use, entry.use))
    try:
        options = entry.options if entry.use in KITS else _expanded(entry.options)
        parameters.bind(**options)
        # A world file's values are all text, until the kit's annotations say otherwise.
        typed = validate_call(config=_ANY_TYPE)(kit) if options and isfunction(kit) else kit
        verbs = list(typed(**options))
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    except Exception as error:
        raise ValueError(str(error) or type(error).__name__) from None
    if not all(isinstance(verb, Verb) for verb in verbs):
        raise ValueError("it must return a list of verbs")
    return renamed(map(_by_its_dates, verbs), entry.verbs)


def _is_undeclared(verb: Verb) -> bool:
    return not (verb.built_in or verb.dated or verb.timeless or verb.safe)


def _by_its_dates(verb: Verb) -> Verb:
    """Mark a dated or timeless verb as safe. Make an undeclared one refuse any time lock."""
    if not _is_undeclared(verb):
        return replace(verb, safe=True) if verb.dated or verb.timeless else verb

    async def unless_locked(call: Call, *args: Any, **parts: Any) -> Result:
        if call.bound and (current().locked or not verb.bounds):
            raise TimeLocked(
                f"{call.verb.name} is closed as of {show(call.bound)}, since its kit declares it "
                "neither dated nor timeless."
            )
        return await verb.handler(call, *args, **parts)

    return replace(verb, handler=unless_locked)


def _expanded(value: Any) -> Any:
    """With each `${NAME}` read from the environment."""
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    if not isinstance(value, str):
        return value
    try:
        return re.sub(r"\$\{(\w+)\}", lambda found: os.environ[found[1]], value)
    except KeyError as error:
        raise ValueError(f"the variable {error.args[0]} is not set") from None


@cache
def _kit(path: str) -> tuple[Any, Any]:
    try:
        invalidate_caches()  # The module may have been written since the server started.
        kit = resolve_name(path)
        return kit, signature(kit)
    except Exception as error:  # The operator's own module may raise anything.
        raise ValueError(f"{type(error).__name__}: {error}") from None
