"""How resident agents join a world."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from toolrooms.agents.residents.commands import VERBS
from toolrooms.agents.residents.roster import Roster
from toolrooms.engine.failures import Failure
from toolrooms.world.accounts.accounts import check_spelling
from toolrooms.world.call import CommandPath
from toolrooms.world.layout import Layout
from toolrooms.world.plugin import Found, Plugin, Table
from toolrooms.world.problems import Problem
from toolrooms.world.spec import WorldSpec
from toolrooms.world.world import World


class ResidentPlugin(Plugin):
    def __init__(self) -> None:
        self._roster: Roster | None = None

    def verbs(self, table: Table) -> Iterator[Found]:
        if table.room is None:
            yield from ((table.place, verb) for verb in VERBS)
            yield from self._problems(table.world)

    def _problems(self, world: WorldSpec) -> Iterator[Problem]:
        homes: dict[str, str] = {}
        for name, room in world.rooms.items():
            for n, agent in enumerate(room.agents):
                place, key = ("rooms", name, "agents", n), agent.name.lower()
                try:
                    check_spelling(agent.name)
                except Failure as failure:
                    yield Problem(place, f"An agent cannot be called {key!r}.", failure.message)
                if key in homes:
                    cause = f"There is already an agent {agent.name} in {homes[key]}."
                    yield Problem(place, cause, "Rename one of them.")
                homes.setdefault(key, name)

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        self._roster = roster = Roster(world, dispatcher)
        world.tools.checkers.append(roster.checks)
        try:
            await roster.arrange()
            yield [roster]
        finally:
            await roster.close()

    def changed(self, old: Layout, new: Layout) -> None:
        if self._roster:
            self._roster.arrange_soon()

    async def account_removed(self, entity_id: str) -> None:
        if self._roster:
            await self._roster.forget(entity_id)
