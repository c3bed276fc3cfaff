"""Puts the stored watches on the schedule."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from toolrooms.world.call import CommandPath
from toolrooms.world.plugin import Plugin
from toolrooms.world.rooms.board.entries import Boards
from toolrooms.world.rooms.watch.watches import Watches
from toolrooms.world.scheduler import Scheduler
from toolrooms.world.world import World


class WatchPlugin(Plugin):
    _watches: Watches

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        scheduler, boards = dispatcher.part(Scheduler), dispatcher.part(Boards)
        self._watches = Watches(world, dispatcher, scheduler, boards)
        yield [self._watches]

    async def account_removed(self, entity_id: str) -> None:
        for watch in self._watches.of(entity_id):
            await self._watches.stop(watch)
