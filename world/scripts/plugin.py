"""Room scripts as a source of verbs."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager

from toolrooms.world.building.history import disown_edits
from toolrooms.world.call import CommandPath
from toolrooms.world.plugin import Found, Plugin, Table
from toolrooms.world.scripts.inspecting import inspect_store
from toolrooms.world.scripts.outside import ScriptConnectors
from toolrooms.world.scripts.runner import Scripts
from toolrooms.world.scripts.verbs import scripted_verbs
from toolrooms.world.world import World


class ScriptPlugin(Plugin):
    _world: World

    def __init__(self, connectors: ScriptConnectors) -> None:
        self._connectors = connectors

    def verbs(self, table: Table) -> Iterable[Found]:
        if table.room is None:
            yield table.place, inspect_store
        yield from scripted_verbs(table)

    async def account_removed(self, entity_id: str) -> None:
        await disown_edits(self._world.store, entity_id)

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        self._world = world
        async with aclosing(Scripts(self._connectors)) as scripts:
            yield [scripts]
