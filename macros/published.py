"""Macros for everyone: those in the world file, and those that builders have published."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from toolrooms.engine.failures import Failure, Usage
from toolrooms.engine.storage.store import Store
from toolrooms.engine.text import suggestion
from toolrooms.macros.body import (
    FIRST_KEYWORDS,
    VERB_LIKE,
    Body,
    body_among,
    read_body,
    stored_keywords,
)
from toolrooms.macros.declared import Declared
from toolrooms.macros.macro import Macro, check_name
from toolrooms.macros.running import written_call
from toolrooms.world.dispatch.steps import NOBODY
from toolrooms.world.plugin import Found, Table
from toolrooms.world.problems import Problem
from toolrooms.world.spec import RoomSpec, WorldSpec
from toolrooms.world.spec.commands import MacroSpec

MAX_PUBLISHED = 50


class Publication(NamedTuple):
    spec: MacroSpec
    author: str
    keywords: frozenset[str]


class Published:
    """What `macro publish` has stored, by room and name."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.rooms: dict[str, dict[str, Publication]] = {}
        for (_, room, name), record in store.items(("room-macro",)):
            self.rooms.setdefault(room, {})[name] = Publication(
                MacroSpec(**record["spec"]), record["author"], stored_keywords(record)
            )

    async def put(self, room: str, name: str, new: Publication) -> None:
        record = {
            "spec": new.spec.model_dump(exclude_defaults=True),
            "author": new.author,
            "keywords": sorted(new.keywords),
        }
        await self._store.put(("room-macro", room, name), record)
        self.rooms[room] = self.rooms.get(room, {}) | {name: new}

    async def delete(self, room: str, name: str) -> None:
        await self._store.delete(("room-macro", room, name))
        self.rooms[room] = {n: kept for n, kept in self.rooms[room].items() if n != name}

    async def disown(self, author: str) -> set[str]:
        """Their macros stay for a builder to publish again, with no rights. Returns the rooms."""
        theirs = [
            (room, name, one)
            for room, there in self.rooms.items()
            for name, one in there.items()
            if one.author == author
        ]
        for room, name, one in theirs:
            await self.put(room, name, one._replace(author=NOBODY))
        return {room for room, _, _ in theirs}


def in_force(room: RoomSpec, published: Mapping[str, Publication]) -> dict[str, Publication]:
    """A macro, command or exit of the room's own wins over one that was published."""
    own = {*room.commands, *room.exits, *room.macros}
    return {name: one for name, one in published.items() if name not in own}


def shared_macro(name: str, spec: MacroSpec, body: Body, author: str | None) -> Macro:
    """Raises Usage."""
    macro = Macro.of(name, body, published=True, author=author, help=spec.help, rights=spec.rights)
    return replace(macro, declared=Declared(spec.args, macro.signature)) if spec.args else macro


def keyword_verbs(world: WorldSpec) -> set[str]:
    """Those of the macro keywords that the world file uses as names of verbs or exits."""
    names = {name for kit in world.everywhere for name in kit.verbs.values()}
    names.update(world.commands, world.macros)
    for room in world.rooms.values():
        names.update(room.commands, room.macros, room.exits)
        names.update(*(kit.verbs.values() for kit in room.tools))
    return {name.lower().partition(" ")[0] for name in names} & VERB_LIKE


def table_macros(
    table: Table, published: Mapping[str, Publication], keywords_taken: Collection[str]
) -> Iterator[Found]:
    """The macros of one room, or those of the whole world."""
    world, room = table.world, table.room
    home = (*table.place, "macros") if room else ("macros",)
    filed = (room or world).macros
    published = in_force(room, published) if room else {}
    # Format 1 lets a room's macro be called agent, so such a world opens, and `check` warns.
    reserved = {*table.reserved} - {"agent", *world.macros, *world.commands}
    verbs = {*keywords_taken, *table.taken, *table.reserved, *published}
    macros: dict[str, Macro] = {}
    for name in (*published, *filed):
        try:
            check_name(name, reserved if room else table.reserved)
            if room and name in room.exits:
                raise Usage(f"A macro cannot be called {name}, which is an exit here.")
            if name in filed:
                macros[name] = shared_macro(name, filed[name], _filed(filed[name], verbs), None)
            else:
                spec, author, keywords = published[name]
                macros[name] = shared_macro(name, spec, read_body(spec.body, keywords), author)
        except Failure as wrong:
            yield Problem((*home, name), wrong.message, "Correct the macro.")

    def find(_: Macro, head: str) -> Macro | None:
        return macros.get(head.split()[0].lower())

    for name, macro in macros.items():
        try:
            macro.check_plan(find)
        except Failure as wrong:
            yield Problem((*home, name), wrong.message, "Remove one of those steps.")
        for server, _ in filter(None, map(written_call, macro.signature.heads)):
            if name in filed and server not in world.connectors:
                near = suggestion(server, world.connectors).strip()
                fix = near or "Add it to the top `connectors:`."
                yield Problem((*home, name), f"There is no connector {server}.", fix)
        yield (*home, name), macro.verb


def means_the_same_in_a_file(one: Publication, verbs: Collection[str]) -> bool:
    """It may be older than a keyword, which a world file would read in place of its verb."""
    return _filed(one.spec, verbs).steps == read_body(one.spec.body, one.keywords).steps


def _filed(spec: MacroSpec, verbs: Collection[str]) -> Body:
    """Whatever format 1 could read still opens, even with a `let` or `if` that could never run."""
    try:
        return body_among(spec.body, verbs)
    except Usage as wrong:
        for keywords in (FIRST_KEYWORDS, frozenset[str]()):
            with suppress(Usage):
                return read_body(spec.body, keywords)
        raise wrong from None
