"""How approvals join a world."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager

from toolrooms.engine.effects import Action
from toolrooms.world.approvals.approvals import Approvals
from toolrooms.world.approvals.verbs import VERBS
from toolrooms.world.call import CommandPath
from toolrooms.world.plugin import Everywhere
from toolrooms.world.scheduler import Scheduler
from toolrooms.world.verb import Verb
from toolrooms.world.world import World


class ApprovalPlugin(Everywhere):
    _approvals: Approvals

    def __init__(self, connector_verb: Callable[[Action], Verb], *, keeping: bool) -> None:
        """`connector_verb` makes a held call of a connector into a verb that runs it.

        Without `keeping`, nobody could ever decide, so a call that needs approval is refused.
        """
        super().__init__(VERBS)
        self._connector_verb, self._keeping = connector_verb, keeping

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        approvals = Approvals(world, dispatcher, dispatcher.part(Scheduler), self._connector_verb)
        self._approvals, world.hold = approvals, approvals.hold if self._keeping else None
        async with aclosing(approvals):
            await approvals.recover()
            yield [approvals]

    async def account_removed(self, entity_id: str) -> None:
        await self._approvals.forget(entity_id)
