"""Macros as a source of verbs: the world's, each room's, and each entity's own."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace

from toolrooms.connectors import dating
from toolrooms.connectors.results import Tool
from toolrooms.engine.access import Mountable
from toolrooms.macros.macro import Macro
from toolrooms.macros.personal import PersonalMacros
from toolrooms.macros.published import (
    Publication,
    Published,
    in_force,
    keyword_verbs,
    means_the_same_in_a_file,
    table_macros,
)
from toolrooms.macros.running import gist, written_call
from toolrooms.macros.verbs import VERBS
from toolrooms.macros.wrapping import Listed, with_tool_types
from toolrooms.world.call import CommandPath
from toolrooms.world.dispatch.steps import exported_rights, would_gain_rights
from toolrooms.world.mounts import mounted_in
from toolrooms.world.plugin import Additions, Found, Plugin, Table
from toolrooms.world.spec import WorldSpec
from toolrooms.world.spec.commands import MacroSpec
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Verb
from toolrooms.world.world import World


class MacroPlugin(Plugin):
    serves_runs = True
    _world: World
    _stored: Published

    def __init__(self, listed: Listed) -> None:
        self._listed = listed
        self._personal: PersonalMacros | None = None
        self._published: Mapping[str, Mapping[str, Publication]] = {}
        self._keywords: tuple[WorldSpec | None, set[str]] = None, set()

    def verbs(self, table: Table) -> Iterator[Found]:
        if table.room is None:
            yield from ((table.place, verb) for verb in VERBS)
        if self._has_macros(table):
            published = self._published.get(table.stored_as, {})
            yield from table_macros(table, published, self._keyword_verbs(table.world))

    def refined(self, table: Table, verbs: Mapping[str, Verb]) -> Iterator[Verb]:
        if not self._has_macros(table):
            return

        def listed(name: str) -> Mapping[str, Tool] | None:
            """What a connector says of its tools is for those who may use it."""
            mountable = Mountable.connector(name)
            shown = table.is_open(mountable) or (table.room and mountable in mounted_in(table.room))
            return self._listed(name) if shown else None

        for name in (
            *(table.room or table.world).macros,
            *self._published.get(table.stored_as, ()),
        ):
            macro = verbs[name].handler if name in verbs else None
            if isinstance(macro, Macro) and not macro.declared:
                yield with_tool_types(macro, verbs, listed).verb

    def as_written(self) -> Plugin:
        return _AsWritten(self._listed)

    def own_verbs(self, entity: Entity) -> Mapping[str, Verb]:
        return self._personal.verbs(entity) if self._personal else {}

    def left(self, entity: Entity) -> None:
        if self._personal:
            self._personal.forget(entity)

    async def account_removed(self, entity_id: str) -> None:
        assert self._personal
        await self._personal.delete_all(entity_id)
        if rooms := await self._stored.disown(entity_id):
            await self._world.relayout(*_ids(rooms))

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        self._personal, published = PersonalMacros(world), Published(world.store)
        self._world, self._stored, self._published = world, published, published.rooms
        if published.rooms:
            await world.relayout(*_ids(published.rooms))
        yield [self._personal, published]

    def exported(self, world: WorldSpec) -> WorldSpec:
        rooms = dict(world.rooms)
        for name in rooms.keys() & _ids(self._published):
            there = self._published.get(rooms[name].stored_as(name), {})
            added = {n: self._exported(one) for n, one in in_force(rooms[name], there).items()}
            rooms[name] = rooms[name].model_copy(update={"macros": added | rooms[name].macros})
        return world.model_copy(update={"rooms": rooms})

    def to_save(self, world: WorldSpec) -> Additions:
        saved = [
            (room, spec.stored_as(room), name, one)
            for room, spec in world.rooms.items()
            for name, one in in_force(spec, self._published.get(spec.stored_as(room), {})).items()
        ]
        obstacles = [
            f"Whoever published {name} in {room} has lost the right to run it there, and the "
            "file would give that back. Unpublish it, or publish it again."
            for room, _, name, one in saved
            if would_gain_rights(self._world, [one.author], room, "player")
        ]
        verbs = keyword_verbs(whole := self.exported(world))
        obstacles += [
            f"In the file, a step of {name} in {room} would be read as a keyword. Publish it again."
            for room, _, name, one in saved
            if not means_the_same_in_a_file(one, verbs)
        ]

        async def forget() -> None:
            for _, stored_as, name, one in saved:
                if self._published[stored_as].get(name) is one:
                    await self._stored.delete(stored_as, name)

        return Additions(whole, obstacles=obstacles, forget=forget)

    def _exported(self, one: Publication) -> MacroSpec:
        rights = exported_rights(self._world, [one.author], one.spec.rights)
        return one.spec.model_copy(update={"rights": rights})

    def _has_macros(self, table: Table) -> bool:
        return bool((table.room or table.world).macros or self._published.get(table.stored_as))

    def _keyword_verbs(self, world: WorldSpec) -> set[str]:
        """Worked out once for a world, and not for each of its rooms."""
        known = self._keywords
        if known[0] is not world:
            known = self._keywords = world, keyword_verbs(world)
        return known[1]


def _ids(stored_as: Iterable[str]) -> set[str]:
    return {key.partition("#")[0] for key in stored_as}


class _AsWritten(MacroPlugin):
    """The world file's macros alone. One is safe unless it has a step that is known not to be."""

    def refined(self, table: Table, verbs: Mapping[str, Verb]) -> Iterator[Verb]:
        def is_safe(verb: Verb, outer: tuple[str, ...] = ()) -> bool:
            if not isinstance(verb.handler, Macro):
                return verb.safe
            heads, path = verb.handler.signature.heads, (*outer, verb.name)
            return verb.name not in outer and all(may_run(head, path) for head in heads)

        def may_run(head: str, outer: tuple[str, ...]) -> bool:
            if tool := written_call(head):
                spec = table.world.connectors.get(tool[0])
                return spec is not None and dating.of_tool(spec, tool[1:]).vouched
            words = head.lower().split()
            verb = verbs.get(" ".join(words[:2])) or verbs.get(gist(head))
            return verb is None or is_safe(verb, outer)  # It may be another room's.

        typed = {verb.name: verb for verb in super().refined(table, verbs)}
        for name in (table.room or table.world).macros:
            if name in verbs and isinstance(verbs[name].handler, Macro):
                yield replace(typed.get(name, verbs[name]), safe=is_safe(verbs[name]))
