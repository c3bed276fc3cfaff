"""The plugin that starts resident agents and provides the `agent` verbs."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from toolrooms.agents.residents.commands import VERBS
from toolrooms.agents.residents.post import declared
from toolrooms.agents.residents.roster import Roster
from toolrooms.engine.failures import Failure
from toolrooms.engine.text import suggestion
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
        for place, post in declared(world):
            name, key = post.spec.name, post.spec.name.lower()
            try:
                check_spelling(name)
            except Failure as failure:
                yield Problem(place, f"An agent cannot be called {key!r}.", failure.message)
            if key in homes:
                cause = f"There is already an agent {name} in {homes[key]}."
                yield Problem(place, cause, "Rename one of them.")
            homes.setdefault(key, post.room)
            for n, room in enumerate(post.spec.rooms):
                if room not in world.rooms:
                    fix = suggestion(room, world.rooms).strip() or "Name a room that is there."
                    cause = f"There is no room {room} for {name} to work in."
                    yield Problem((*place, "rooms", n), cause, fix)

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
