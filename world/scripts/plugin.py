"""Room scripts as a source of verbs."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager

from world.call import CommandPath
from world.plugin import Found, Plugin, Table
from world.scripts.outside import ScriptConnectors
from world.scripts.runner import Scripts
from world.scripts.verbs import scripted_verbs
from world.world import World


class ScriptPlugin(Plugin):
    def __init__(self, connectors: ScriptConnectors) -> None:
        self._connectors = connectors

    def verbs(self, table: Table) -> Iterable[Found]:
        return scripted_verbs(table)

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        async with aclosing(Scripts(self._connectors)) as scripts:
            yield [scripts]
