"""Room scripts as a source of verbs."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager

from world.building.history import disown_edits
from world.call import CommandPath
from world.plugin import Found, Plugin, Table
from world.scripts.inspecting import inspect_store
from world.scripts.outside import ScriptConnectors
from world.scripts.runner import Scripts
from world.scripts.verbs import scripted_verbs
from world.world import World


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
