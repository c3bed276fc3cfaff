"""Macros as a source of verbs: each room's, and each entity's own."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager

from macros.personal import PersonalMacros
from macros.published import Published, room_macros, with_published
from macros.verbs import VERBS
from world.call import CommandPath
from world.plugin import Found, Plugin, Table
from world.spec import MacroSpec, WorldSpec
from world.state.entity import Entity
from world.verb import Verb
from world.world import World


class MacroPlugin(Plugin):
    def __init__(self) -> None:
        self._personal: PersonalMacros | None = None
        self._published: Mapping[str, Mapping[str, MacroSpec]] = {}

    def verbs(self, table: Table) -> Iterable[Found]:
        if table.room is None:
            return ((table.place, verb) for verb in VERBS)
        return room_macros(table, table.room, self._published.get(table.room_id, {}))

    def own_verbs(self, entity: Entity) -> Mapping[str, Verb]:
        return self._personal.verbs(entity) if self._personal else {}

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        self._personal, published = PersonalMacros(world.store), Published(world.store)
        self._published = published.rooms
        if published.rooms:
            await world.relayout(*published.rooms)
        yield [self._personal, published]

    def exported(self, world: WorldSpec) -> WorldSpec:
        rooms = {
            name: room.model_copy(update={"macros": with_published(room, added)})
            for name, room in world.rooms.items()
            if (added := self._published.get(name))
        }
        return world.model_copy(update={"rooms": world.rooms | rooms})
