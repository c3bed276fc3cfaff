"""How resident agents join a world."""

from collections.abc import Iterable

from engine.failures import Failure
from toolrooms_agents.residents.commands import agent_verbs
from toolrooms_agents.residents.roster import Roster
from world.accounts.accounts import check_spelling
from world.dispatch.dispatcher import Dispatcher
from world.layout import Layout
from world.plugin import Plugin
from world.problems import Problem
from world.spec import WorldSpec
from world.verb import Verb


class Agents(Plugin):
    def __init__(self) -> None:
        self._roster: Roster | None = None
        self._verbs = agent_verbs(self._started)

    def _started(self) -> Roster:
        assert self._roster, "a verb ran before the world was open"
        return self._roster

    def verbs(self) -> Iterable[Verb]:
        return self._verbs

    def problems(self, world: WorldSpec) -> Iterable[Problem]:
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

    async def start(self, dispatcher: Dispatcher) -> None:
        self._roster = Roster(dispatcher)
        dispatcher.world.tools.checkers.append(self._roster.checks)
        await self._roster.arrange()

    def changed(self, old: Layout, new: Layout) -> None:
        if self._roster:
            self._roster.arrange_soon()

    async def close(self) -> None:
        if self._roster:
            await self._roster.close()
