"""An agent in the world: it takes one task at a time, with that task's rights, and answers."""

import asyncio
from collections.abc import Callable

from opentelemetry.trace import SpanKind

from toolrooms.agents.residents.addressing import Streaks
from toolrooms.agents.residents.coordinator import Coordinator
from toolrooms.agents.residents.dialogue import Dialect
from toolrooms.agents.residents.inbox import Write
from toolrooms.agents.residents.memory import Exchange, Memory
from toolrooms.agents.residents.post import Post
from toolrooms.agents.residents.secrecy import is_later_than, lock_of, may_write_in, note_room
from toolrooms.agents.residents.task import AgentTask, Chain, TaskState
from toolrooms.agents.residents.task_turn import Paused, TaskTurn
from toolrooms.agents.residents.turn import Question, TurnState, excuse
from toolrooms.engine.bounds import earliest
from toolrooms.engine.effects import Effect
from toolrooms.engine.failures import (
    Denied,
    Failure,
    Interrupted,
    NotFound,
    SpendCap,
    TimedOut,
    TimeLocked,
    TooLarge,
)
from toolrooms.engine.models.routes import gen_ai_provider
from toolrooms.engine.observability.logs import log
from toolrooms.engine.scope import within
from toolrooms.engine.storage.store import StoreError
from toolrooms.world.call import Call
from toolrooms.world.reply import Event
from toolrooms.world.session import Errand, Session
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.journal import Trace
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Said

STORE_RETRY_SECONDS = 10


@verb("answer")
async def _answering(call: Call, args: Args) -> Said:
    """What a task's steps see as their parent command. It is mounted nowhere."""
    return Said(text="")


class Resident(Session):
    door = "agent"

    def __init__(
        self,
        coordinator: Coordinator,
        entity: Entity,
        post: Post,
        put_out: Callable[["Resident"], None],
    ) -> None:
        """`put_out` is called if it is kicked or banned."""
        super().__init__(entity)
        self.coordinator, self.post = coordinator, post
        self._world, self._put_out = coordinator.world, put_out
        self.streaks = Streaks(self._world.clock)
        self.task: AgentTask | None = None
        self.chain: Chain | None = None
        self.fault = ""
        """The kind of failure that ended its last task, if one did."""
        self._dialect: Dialect = self._world.settings.agent_tools
        self._memory = Memory(self._world.store, entity.id)
        self._worker: asyncio.Task[None] | None = None
        self._closed = False

    @property
    def busy(self) -> bool:
        return self._worker is not None and not self._worker.done()

    def wake(self) -> None:
        if not (self.busy or self._closed):
            self._worker = self.coordinator.workers.start(self._work())

    def deliver(self, event: Event) -> None:
        """Ignore events: messages for a resident arrive as tasks."""

    def end(self, why: Failure) -> None:
        super().end(why)
        self._put_out(self)

    def close(self) -> None:
        if self._worker and not self._closed:
            self._worker.cancel()
        self.leaving = self._closed = True
        self._world.detach(self)

    async def stop(self) -> None:
        """Stop working. Its open tasks stay in the store, to be resumed."""
        self.close()
        if self._worker:
            await asyncio.wait([self._worker])

    async def answered(self) -> None:
        """Any resident may hand work to any other, so this waits for them all."""
        while self.coordinator.workers:
            await asyncio.wait(self.coordinator.workers)

    def permit(self, what: str, effect: Effect) -> None:
        super().permit(what, effect)
        world, task = self._world, self.task
        if task is None:
            return
        room = world.layout.rooms[self.entity.room]
        if not may_write_in(task, world, room) or (what == "shout" and task.closed_rooms):
            raise Denied(f"This task has read in a closed room, so {what} might show that here.")
        if is_later_than(task, room.spec.asof and world.time_lock(self.entity, room)):
            raise TimeLocked(
                f"This task knows of later than this room's date, so {what} is closed."
            )

    def refresh(self) -> None:
        """Note each room that a macro or script moves it through, since it may read there."""
        if self.task and self.task.calling:
            note_room(self.task, self._world, self._world.layout.rooms[self.entity.room])
            self.update_errand()

    def call_held(self, number: int) -> None:
        if self.task and self.task.calling and (approval := self.coordinator.approvals.get(number)):
            self.task.waits_for(approval)

    def update_errand(self) -> None:
        if task := self.task:
            self.errand = Errand(task.call_id, task.asker, tuple(task.closed_rooms))

    async def settle(self, room: str) -> None:
        """Put it in that room with a player's rights, undoing any `grant` or macro's move."""
        entity = self.entity
        entity.home = room
        if (entity.room, entity.role, entity.gates) != (room, "player", []):
            moved = {"room": room} if entity.room != room else {}
            await self._world.change(entity, way="", role="player", gates=[], **moved)

    async def take_place(self, task: AgentTask) -> Call:
        """Move to the task's room, and return a parent call with the askers' current rights.

        Raises Failure if the task may not go on.
        """
        world, room = self._world, self._world.layout.rooms.get(task.room)
        askers = task.standing.entities(world)
        self.credential = task.standing.credential(world)
        if task.parent and not self.coordinator.inbox.is_open(task.parent):
            raise Interrupted("The task that handed this on has ended")
        if room is None or room.id not in self.post.rooms:
            raise NotFound(f"I can no longer work in {task.room}")
        if not all(world.may_use(one, room) for one in askers):
            raise Denied(f"{room.spec.title} is now closed to whoever asked")
        locks = [one.timelock for one in (self.entity, *askers) if world.hides(one, None)]
        if task.turn is None:
            task.standing = task.standing.narrowed((), earliest(*locks))
        elif is_later_than(task, earliest(*locks)):
            raise TimeLocked("A time lock changed while I worked")
        await self.settle(room.id)
        self.entity.confined_to = self.limits.room
        self.update_errand()
        return Call(
            self.coordinator.dispatcher, world, self, self.entity, room, _answering, authors=askers
        )

    async def _work(self) -> None:
        inbox, name = self.coordinator.inbox, self.entity.id
        while True:
            await self.coordinator.give_way()
            task = inbox.take(name)
            try:
                if task:
                    await self._advance(task)
                elif self.entity.room == self.post.room or self._homeless():
                    return
                else:
                    await self.settle(self.post.room)
            except StoreError:  # The task stays open, and goes on once the disk has room.
                await asyncio.sleep(STORE_RETRY_SECONDS)
                if task:
                    inbox.wake(task.id)

    def _homeless(self) -> bool:
        return self.post.room not in self._world.layout.rooms

    async def _advance(self, task: AgentTask) -> None:
        """Work on a task until it ends or must wait."""
        world, entity = self._world, self.entity
        self.task, self.chain = task, self.coordinator.inbox.chain_of(task)
        model = self.post.spec.model or world.settings.llm_model
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": gen_ai_provider(model),
            "gen_ai.agent.name": entity.name,
            "toolrooms.entity": entity.name,
            "toolrooms.room": task.room,
            "toolrooms.door": self.door,
        }
        name, outcome = f"invoke_agent {entity.name}", "cancelled"
        span = world.tools.telemetry.begin(name, attributes, SpanKind.SERVER, task.traceparent)
        try:
            outcome = await self._attempt(task)
        finally:
            self.task = self.chain = self.errand = self.credential = None
            span.finish(outcome)
            shown = f"answer {task.asker}"
            trace = Trace(
                span.trace_id, entity.id, task.room, shown, outcome, span.start_ns, span.steps
            )
            world.journal.add(trace, durable=True)

    async def _attempt(self, task: AgentTask) -> str:
        remembering = None
        try:
            call = await self.take_place(task)
            bound = task.standing.bound
            with within(bound, entity=self.entity.id, asker=task.asker.lower(), locked=bool(bound)):
                task.shown.restore(self.entity)
                task.state, task.turn = "working", task.turn or self._begin(task, call)
                turn = TaskTurn(self, task, call, task.turn)
                answer = await turn.answer()
            words, remembering = turn.spoken(answer), self._remembering(task, task.turn, answer)
            state: TaskState = "limit" if task.turn.limit else "done"
            task.error, self.fault = TooLarge.code if task.turn.limit else "", ""
        except Paused:
            return "ok"
        except StoreError:
            raise
        except Failure as failure:
            state = "limit" if isinstance(failure, TooLarge | SpendCap | TimedOut) else "failed"
            words = " ".join([excuse(failure, self._world.settings), *task.warnings_so_far()])
            task.error, self.fault = failure.code, failure.kind
        except Exception:
            log.exception("agent's task failed", name=self.entity.name, task=task.number)
            state, words = "failed", "Something broke in the server. Its log has why."
            task.error = self.fault = Failure.code
        if task.turn:
            self._dialect = task.turn.conversation.dialect
        await self._answer(task, state, words, remembering)
        return task.error or "ok"

    def _begin(self, task: AgentTask, call: Call) -> TurnState:
        past: list[Exchange] = []
        if _has_memory(task):
            known = {task.room, *task.closed_rooms}
            recalled = self._memory.recall(
                task.asker.lower(), task.standing.bound, _is_private(task)
            )
            past = [one for one in recalled if known.issuperset(one.rooms)]
            if any(one.rooms for one in past):
                note_room(task, self._world, call.room)
        question = Question(task.text, task.standing.bound, past, [h.url for h in task.shown.hits])
        return TurnState.of(call, self.post.spec, question, self._dialect)

    def _remembering(self, task: AgentTask, turn: TurnState, answer: str) -> Write | None:
        if not _has_memory(task):
            return None
        exchange = Exchange(
            task.text,
            answer,
            turn.results.cited(answer),
            task.standing.bound,
            _is_private(task),
            self._world.clock.now(),
            task.closed_rooms,
        )
        return self._memory.adding(task.asker.lower(), exchange)

    async def _answer(
        self, task: AgentTask, state: TaskState, words: str, also: Write | None
    ) -> None:
        task.calling, task.warnings = False, task.warnings_so_far()
        asker = self._world.entities.get(task.asker.lower())
        if asker and task.kind in ("say", "tell", "script"):
            self.streaks.touch(asker)
        call = await self._place_to_speak(task, asker)
        await self.coordinator.finish(task, state, words, tell=call is None, also=also)
        if call is None:
            return
        if not self._all_may_hear(task):  # Someone came in while it was being stored.
            await self.coordinator.tell_asker(task, words)
            return
        with within(task.standing.bound, locked=bool(task.standing.bound)):
            reply = await call.dispatcher.run(self, "say", {"message": words}, parent=call)
        if reply.failure:
            log.warning("agent not heard", name=self.entity.name, cause=reply.failure.message)

    async def _place_to_speak(self, task: AgentTask, asker: Entity | None) -> Call | None:
        """The call with which to say the answer aloud, or None if it must be sent as a tell.

        A question asked aloud is answered in that room, if the asker is still there. A task with no
        account behind it, such as a timer's, is answered where it began.
        """
        here = self._world.present(task.asked_in)
        if task.parent or (asker and not (task.kind == "say" and asker in here)):
            return None
        task.room = task.asked_in
        try:
            call = await self.take_place(task)
        except Failure:
            return None
        return call if self._all_may_hear(task) else None

    def _all_may_hear(self, task: AgentTask) -> bool:
        world, room = self._world, self._world.layout.rooms.get(task.asked_in)
        if room is None or not may_write_in(task, world, room):
            return False
        people = (one for one in world.present(room.id) if not one.home)
        sealed = (is_later_than(task, lock_of(one, world)) for one in people)
        return task.error == "unconfigured" or not any(sealed)


def _has_memory(task: AgentTask) -> bool:
    """Memory is used only for an asker's own words, or another's script could extract it."""
    return task.kind in ("say", "tell", "timer") and len(task.standing.parties) == 1


def _is_private(task: AgentTask) -> bool:
    return task.kind == "tell"
