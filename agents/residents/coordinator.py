"""The state that all residents share, and finishing a task: logging it and telling the asker."""

import asyncio
from dataclasses import dataclass, field

from toolrooms.agents.residents.inbox import Inbox, Write
from toolrooms.agents.residents.intake import Intake
from toolrooms.agents.residents.secrecy import is_later_than, is_let_in, lock_of
from toolrooms.agents.residents.task import AgentTask, TaskId, TaskState
from toolrooms.engine.failures import TooLarge
from toolrooms.engine.models.routes import route_to
from toolrooms.engine.storage.store import Transaction
from toolrooms.engine.tasks import GiveWay, Tasks, shielded
from toolrooms.world.approvals.approvals import Approvals
from toolrooms.world.call import CommandPath
from toolrooms.world.state.entity import Entity
from toolrooms.world.world import World


@dataclass(slots=True)
class Coordinator:
    world: World
    dispatcher: CommandPath
    inbox: Inbox
    intake: Intake
    approvals: Approvals
    workers: Tasks = field(default_factory=Tasks)
    """One asyncio task for each resident that is working."""
    give_way: GiveWay = field(default_factory=GiveWay)
    _ending: set[TaskId] = field(default_factory=set)
    _asking: dict[str, asyncio.Semaphore] = field(default_factory=dict)

    def model_queue(self, model: str) -> asyncio.Semaphore:
        """A semaphore per model service.

        Tasks wait here, since its fair queue would refuse them.
        """
        settings = self.world.settings
        service = route_to(settings, model or settings.llm_model).service
        return self._asking.setdefault(service, asyncio.Semaphore(settings.llm_at_once))

    @shielded
    async def finish(
        self,
        task: AgentTask,
        state: TaskState,
        words: str,
        *,
        tell: bool,
        also: Write | None = None,
    ) -> None:
        """End a task.

        With `tell`, the answer is mailed in the same transaction, so exactly once.
        """
        if task.id in self._ending or not self.inbox.is_open(task.id):
            return
        self._ending.add(task.id)
        try:
            await self._finish(task, state, words, tell, also)
        finally:
            self._ending.discard(task.id)

    async def _finish(
        self, task: AgentTask, state: TaskState, words: str, tell: bool, also: Write | None
    ) -> None:
        world, prefix = self.world, task.cause_prefix
        await self.approvals.withdraw(lambda one: one.cause.startswith(prefix), "Its task ended.")
        ended = task.model_copy(update={"state": state, "answer": words, "log": list(task.log)})
        ended.record(world.clock.now(), task.agent, "answered", state, result=words)
        closing = self.inbox.closing(ended)

        def write(txn: Transaction) -> None:
            closing(txn)
            if also:
                also(txn)

        if not (tell and await self.tell_asker(task, words, write)):
            await world.store.write(write)
        self.inbox.closed(task)

    async def tell_asker(self, task: AgentTask, words: str, also: Write | None = None) -> bool:
        """Mail the asker. False if there is none or their mail is full; the log has the answer."""
        asker = self.world.entities.get(task.asker.lower())
        if asker is None or task.parent or task.id.agent in asker.ignoring:
            return False
        sender = Entity(task.agent, task.room)
        try:
            await self.world.mail.send(sender, asker, self._for(asker, task, words), also=also)
        except TooLarge:
            return False
        return True

    def _for(self, asker: Entity, task: AgentTask, words: str) -> str:
        log = f"agent log {task.agent} {task.number}"
        if not is_let_in(task, self.world, asker):
            return f"Task {task.number} has ended, but it read in a room that is closed to you."
        if task.error != "unconfigured" and is_later_than(task, lock_of(asker, self.world)):
            return f"Your time lock changed while I worked. Ask again, or later see: {log}"
        return words if task.kind != "board" else f"{words} (See: {log})"
