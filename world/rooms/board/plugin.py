"""Opens the boards, and gives the notebook's verbs, which work everywhere."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from toolrooms.world.call import CommandPath
from toolrooms.world.plugin import Found, Plugin, Table
from toolrooms.world.rooms.board.entries import Boards
from toolrooms.world.rooms.board.verbs import NOTEBOOK
from toolrooms.world.state.entity import Entity
from toolrooms.world.world import World


class BoardPlugin(Plugin):
    serves_runs = True  # An episode's agents keep notes.
    _boards: Boards

    def __init__(self, *, keeping: bool = True) -> None:
        self._verbs = NOTEBOOK if keeping else ()

    def verbs(self, table: Table) -> Iterable[Found]:
        return () if table.room else ((table.place, verb) for verb in self._verbs)

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        self._boards = Boards(world.store)
        yield [self._boards]

    def left(self, entity: Entity) -> None:
        self._boards.forget_shown(entity)

    async def account_removed(self, entity_id: str) -> None:
        await self._boards.disown(entity_id)
