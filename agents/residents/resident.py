"""An agent standing in its room: it hears, takes one turn at a time, and speaks."""

import asyncio
from collections import deque
from contextvars import Context
from datetime import datetime

from opentelemetry.trace import SpanKind, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from toolrooms.agents.residents.addressing import QUIET_SECONDS, Streaks, addresses
from toolrooms.agents.residents.dialogue import Dialect
from toolrooms.agents.residents.memory import Exchange, Memory
from toolrooms.agents.residents.turn import AgentTurn, Question
from toolrooms.engine.bounds import earliest
from toolrooms.engine.failures import Failure
from toolrooms.engine.observability.logs import log
from toolrooms.engine.observability.tracing import OPEN_SPAN
from toolrooms.engine.scope import current, within
from toolrooms.engine.text import duration
from toolrooms.world.call import Call, CommandPath
from toolrooms.world.reply import Event
from toolrooms.world.session import Session
from toolrooms.world.spec import AgentSpec
from toolrooms.world.state.credential import Credential
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.journal import Trace
from toolrooms.world.state.mail import told
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Said
from toolrooms.world.world import World

MAX_WAITING = 8


@verb("answer")
async def _answering(call: Call, args: Args) -> Said:
    """What a turn's steps see as their parent command. It is mounted nowhere."""
    return Said(text="")


class Resident(Session):
    door = "agent"

    def __init__(
        self, world: World, dispatcher: CommandPath, entity: Entity, spec: AgentSpec, home: str
    ) -> None:
        super().__init__(entity)
        self._dispatcher, self._world = dispatcher, world
        self.spec, self.home = spec, home
        entity.home = home
        self.dialect: Dialect = self._world.settings.agent_tools
        self.fault = ""
        """The kind of failure that ended its last turn, if one did."""
        self._memory = Memory(self._world.store, entity.id)
        self._streaks = Streaks(self._world.clock)
        self._waiting: deque[Question] = deque()
        self._task: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def close(self) -> None:
        self.leaving = True
        self._waiting.clear()
        if self._task:
            self._task.cancel()
        self._world.detach(self)

    async def stop(self) -> None:
        self.close()
        await self.answered()

    async def answered(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    def deliver(self, event: Event) -> None:
        if event.type not in ("say", "tell"):
            return
        message, private = event.data.get("message", ""), event.type == "tell"
        if not (private or addresses(message, self.entity.name)):
            return
        speaker = self._world.entities.get(event.data.get("name", "").lower())
        if speaker is None or any(isinstance(s, Resident) for s in speaker.sessions):
            return
        left, home = self._streaks.left(speaker), self._world.layout.rooms.get(self.home)
        if left < 0:
            if left == -1:
                pause = duration(QUIET_SECONDS)
                self._decline(speaker, f"That is many questions in a row. Leave me for {pause}.")
        elif home is None or not self._world.may_use(speaker, home):
            self._decline(speaker, "I answer only those who may enter my room.")
        elif len(self._waiting) >= MAX_WAITING:
            self._decline(speaker, "I have too many questions waiting. Ask again shortly.")
        else:
            # This runs inside the speaker's command, so their scope and span are the current ones.
            bound = earliest(self._lock(speaker), current().bound)
            text = f"{speaker.name} says: {message}"
            credential = _credential_in_use(speaker)
            self._waiting.append(
                Question(speaker, text, bound, private, _traceparent(), credential)
            )
            if not self.busy:
                self._task = asyncio.create_task(self._work(), context=Context())

    def _decline(self, speaker: Entity, why: str) -> None:
        self._world.notify(speaker, told(self.entity.name, why))

    def _lock(self, entity: Entity) -> datetime | None:
        room = self._world.layout.rooms.get(entity.room)
        return self._world.time_lock(entity, room) if room else entity.timelock

    async def _work(self) -> None:
        while self._waiting:
            question = self._waiting.popleft()
            try:
                await self._take_turn(question)
            except Exception:
                log.exception("agent's turn failed", name=self.entity.name)
                self._decline(question.speaker, "Something broke in the server. Its log has why.")

    async def settle(self) -> None:
        """Be at home, with a player's rights, whatever was granted or whichever macro moved it."""
        entity = self.entity
        if (entity.room, entity.role, entity.gates) != (self.home, "player", []):
            moved = {"room": self.home} if entity.room != self.home else {}
            await self._world.change(entity, way="", role="player", gates=[], **moved)

    async def _take_turn(self, question: Question) -> None:
        await self.settle()
        world, entity, speaker = self._world, self.entity, question.speaker
        # They were for another speaker, and their bound.
        entity.last_search = entity.last_page = entity.more = None
        bound = earliest(question.bound, self._lock(speaker), self._lock(entity))
        question = question._replace(bound=bound)
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": "openai",
            "gen_ai.agent.name": entity.name,
            "toolrooms.entity": entity.name,
            "toolrooms.room": self.home,
            "toolrooms.door": self.door,
        }
        name, outcome = f"invoke_agent {entity.name}", "cancelled"
        span = world.tools.telemetry.begin(name, attributes, SpanKind.SERVER, question.traceparent)
        try:
            with within(bound, entity=entity.id, locked=bound is not None):
                outcome = await self._answer(question)
        finally:
            span.finish(outcome)
            shown = f"answer {speaker.name}"
            world.journal.add(
                Trace(
                    span.trace_id, entity.id, self.home, shown, outcome, span.start_ns, span.steps
                ),
                durable=True,
            )

    async def _answer(self, question: Question) -> str:
        world, speaker = self._world, question.speaker
        room = world.layout.rooms[self.home]
        call = Call(self._dispatcher, world, self, self.entity, room, _answering)
        past = self._memory.recall(speaker.id, question.bound, question.private)
        turn = AgentTurn(call, self.spec, question, past, self.dialect)
        self.credential = question.credential
        try:
            answer = await turn.answer()
            exchange = Exchange(
                question.text,
                answer,
                turn.tool_results.cited(answer),
                question.bound,
                question.private,
                world.clock.now(),
            )
            await self._memory.add(speaker.id, exchange)
            words, outcome, self.fault = turn.spoken(answer), "ok", ""
        except Failure as failure:
            words, outcome, self.fault = turn.excuse(failure), failure.code, failure.kind
        finally:
            self.credential = None
        self.dialect = turn.conversation.dialect
        await self.settle()
        self._streaks.touch(speaker)
        await self._speak(call, question, words, safe=outcome == "unconfigured")
        return outcome

    async def _speak(self, call: Call, question: Question, words: str, safe: bool) -> None:
        def sealed(listener: Entity) -> bool:
            lock = None if safe else self._lock(listener)
            return lock is not None and (question.bound is None or lock < question.bound)

        speaker, here = question.speaker, self._world.present(self.home)
        name, typed = "tell", {"name": speaker.name, "message": words}
        if sealed(speaker):
            typed["message"] = "Your time lock changed while I worked. Please ask again."
        elif not question.private and speaker in here and not any(map(sealed, here)):
            name, typed = "say", {"message": words}
        reply = await self._dispatcher.run(self, name, typed, parent=call)
        if reply.failure:
            log.warning("agent not heard", name=self.entity.name, cause=reply.failure.message)


def _credential_in_use(speaker: Entity) -> Credential | None:
    """A session has one only while it holds the command lock, so at most one does."""
    return next((one.credential for one in speaker.sessions if one.credential), None)


def _traceparent() -> str | None:
    carrier: dict[str, str] = {}
    if opened := OPEN_SPAN.get():
        TraceContextTextMapPropagator().inject(carrier, set_span_in_context(opened.span))
    return carrier.get("traceparent")
