"""Starts what boards, watches and timed scripts need, and gives the verbs that work everywhere."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from typing import cast

from engine.failures import SetupError
from engine.storage.store import StoreError
from world.building.live_edits import LiveEdits
from world.call import CommandPath
from world.layout import Layout
from world.plugin import Found, Plugin, Table
from world.sharing.board_kit import NOTEBOOK
from world.sharing.entries import Boards
from world.sharing.scheduler import Scheduler
from world.sharing.timed_scripts import TimedScripts
from world.sharing.watches import Watches
from world.spec import WorldSpec
from world.state.entity import Entity
from world.world import World


class SharingPlugin(Plugin):
    _world: World
    _boards: Boards
    _watches: Watches
    _timed: TimedScripts | None = None

    def verbs(self, table: Table) -> Iterable[Found]:
        return () if table.room else ((table.place, verb) for verb in NOTEBOOK)

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        self._world, self._boards = world, Boards(world.store)
        try:
            scheduler = Scheduler(world.store, world.clock)
            self._watches = Watches(world, dispatcher, scheduler, self._boards)
        except StoreError as error:
            raise SetupError(f"Cannot open the world in {world.store.folder}. {error}") from None
        async with aclosing(scheduler):
            history = cast(LiveEdits, dispatcher.parts[LiveEdits]).history
            self._timed = TimedScripts(world, dispatcher, scheduler, history)
            self._timed.arrange()
            world.tools.checkers.append(self._timed.checks)
            yield [self._boards, self._watches, scheduler]

    def changed(self, old: Layout, new: Layout) -> None:
        if self._timed:
            self._timed.arrange()

    def left(self, entity: Entity) -> None:
        self._boards.forget_shown(entity)

    async def account_removed(self, entity_id: str) -> None:
        for watch in self._watches.of(entity_id):
            await self._watches.stop(watch)
        await self._boards.disown(entity_id)
        await self._world.members.forget(entity_id, self._world.layout.spec.rooms.items())

    def exported(self, world: WorldSpec) -> WorldSpec:
        members = self._world.members
        rooms = {
            name: room.model_copy(update={"members": members.of(name, room)})
            for name, room in world.rooms.items()
            if room.members is not None
        }
        return world.model_copy(update={"rooms": world.rooms | rooms})
