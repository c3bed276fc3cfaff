"""One run: its visitor, what it has asked and been told, and its forecast."""

import secrets
from collections.abc import Sequence
from copy import copy
from datetime import datetime
from typing import Any, Self, cast

from pydantic import BaseModel, Field

from toolrooms.engine.bounds import Instant
from toolrooms.engine.failures import Denied, TooLarge
from toolrooms.engine.json_data import well_formed
from toolrooms.engine.text import clean, shorten
from toolrooms.world.call import Arguments
from toolrooms.world.dispatch.command import MAX_TYPED_CHARS
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.dispatch.tool_schemas import by_tool_name
from toolrooms.world.layout import Room
from toolrooms.world.reply import Event, Reply, WireReply
from toolrooms.world.runs.forecast import ANSWERING, Asked, Forecast, Forecasts
from toolrooms.world.runs.seal import SealedLayout, SealedWorld
from toolrooms.world.session import Session
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.items import UnmovedItems
from toolrooms.world.verb import Verb

MAX_CALLS = 1000
VISITOR = "Visitor"
FOR_VISITORS = ("read", "more")


class RunCall(BaseModel, defer_build=True):
    command: str = Field(description="The line; with `arguments`, just the verb.")
    arguments: dict[str, Any] | None
    reply: WireReply
    seconds: float


class RunRecord(BaseModel, defer_build=True):
    id: str
    asof: Instant | None
    room: str
    calls: list[RunCall]
    forecast: float | None = Field(description="The last probability that was given.")
    reason: str
    dollars: float = Field(description="What its paid calls have cost.")
    ended: bool


class _InProcess(Session):
    door = "run"
    json = True

    def deliver(self, event: Event) -> None:
        pass


class Run:
    """Get one from `Runs.open`. `with` ends it; what it recorded can still be read."""

    def __init__(
        self,
        live: Dispatcher,
        layout: SealedLayout,
        items: UnmovedItems,
        asof: datetime | None,
        room: str,
        asked: Sequence[Asked] = (),
    ) -> None:
        self.id = secrets.token_hex(8)
        # Every visitor has the same name, so that a replayed run reads the same.
        self.visitor = visitor = Entity(VISITOR, room, "agent", timelock=asof)
        visitor.id, visitor.home = f"run:{self.id}", layout.only or ""
        self.token, self.credential = live.world.accounts.credentials.issue_for_run(visitor)
        self.world = SealedWorld(live.world, layout, items, visitor)
        self.room = room
        self.asof = self.world.time_lock(visitor, layout.rooms[room]) or asof
        """The date in force, which is a room's own lock if that is earlier."""
        self._calls: list[RunCall] = []
        self._unwritten: list[tuple[str, dict[str, Any] | None, Reply, float]] = []
        self.calls_noted = 0
        self.keeps_calls = True
        """If not, calls are only counted, and `calls` stays empty."""
        self.ended = False
        self.forecasts = Forecasts(asked)
        self.own_verbs = layout.added
        """The verbs that exist only in a run, such as `forecast`."""
        self.max_calls = MAX_CALLS
        """After this many calls, only the verbs in `ANSWERING` are allowed."""
        self.calls_made = 0
        """The calls so far that count towards `max_calls`."""
        self.dispatcher: Dispatcher = _Recording(self)
        self.dispatcher.provide(*live.parts.values(), self.forecasts)
        self.session: Session = _InProcess(visitor)
        """For an agent in this process, to pass to `dispatcher.run`."""
        self.world.attach(self.session)
        self._spent = live.world.ledger.running_total(visitor.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.end()

    @property
    def calls(self) -> list[RunCall]:
        """The calls so far. Their replies are serialised only on demand."""
        self._calls += (
            RunCall.model_construct(
                command=command,
                arguments=arguments,
                reply=cast(WireReply, reply.wire()),
                seconds=round(seconds, 3),
            )
            for command, arguments, reply, seconds in self._unwritten
        )
        self._unwritten.clear()
        return self._calls

    @property
    def forecast(self) -> Forecast | None:
        return self.forecasts.last

    @property
    def dollars(self) -> float:
        return (self._spent.micros - self._spent.replayed) / 1e6

    @property
    def mcp_path(self) -> str:
        return f"/mcp/rooms/{self.room}?reply=text"

    def tool_verbs(self, room: Room) -> dict[str, Verb]:
        """The verbs offered as tools: the room's, `read`, `more` and the run's own."""
        everywhere = self.world.layout.everywhere
        names = [*FOR_VISITORS, *(verb.name for verb in self.own_verbs)]
        added = (
            everywhere[name] for name in names if name in everywhere and name not in room.verbs
        )
        return by_tool_name([*room.verbs.values(), *added])

    def move_to(self, asof: datetime) -> None:
        """Let time pass, as in an episode."""
        self.visitor.timelock = asof
        self.asof = self.world.time_lock(self.visitor, self.world.layout.rooms[self.room])

    def record(self) -> RunRecord:
        return RunRecord.model_construct(
            id=self.id,
            asof=self.asof,
            room=self.room,
            calls=self.calls,
            forecast=self.forecast.probability if self.forecast else None,
            reason=self.forecast.reason if self.forecast else "",
            dollars=self.dollars,
            ended=self.ended,
        )

    def note(self, command: str, typed: Arguments, reply: Reply, seconds: float = 0) -> None:
        """Add to `calls`. The dispatcher does this; a door need do it only for calls it refuses."""
        if isinstance(typed, str):
            command, typed = f"{command} {typed}".rstrip(), None
        if self.calls_noted >= max(MAX_CALLS, self.max_calls):
            return
        self.calls_noted += 1
        if self.keeps_calls:
            arguments = None if typed is None else well_formed(dict(typed), finite=True)
            line = shorten(clean(command), MAX_TYPED_CHARS)
            self._unwritten.append((line, arguments, copy(reply), seconds))  # Doors alter a reply.

    def end(self) -> None:
        """Its token stops working, and a command under way is interrupted."""
        if not self.ended:
            self.ended = True
            self.world.put_out(self.visitor.sessions, Event("run", "The run has ended."))
            self.credential.end()


class _Recording(Dispatcher):
    """A run's own command path. Commands wait out its rate limit, and each is recorded."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.world)
        self._run = run

    async def run(
        self, session: Session, command: str | Verb, typed: Arguments = None, **options: Any
    ) -> Reply:
        if options.get("parent"):
            return await super().run(session, command, typed, **options)
        run, clock = self._run, self.world.clock
        name, began = command if isinstance(command, str) else command.name, clock.monotonic()
        while wait := self.commands.wait(run.visitor.id):
            await clock.sleep(wait + 0.001)
        if run.ended:
            return Reply(secrets.token_hex(16), failure=Denied("The run has ended."))
        if not (answers := self._answers(name)):
            if run.calls_made >= run.max_calls:
                limit = TooLarge(f"A run may make {run.max_calls:,} calls. Give your forecast.")
                return Reply(secrets.token_hex(16), failure=limit)
            run.calls_made += 1
        reply = await super().run(session, command, typed, **options)
        room = self.world.layout.rooms[run.visitor.room]
        if answers or not reply.bound:  # After `next_day`, the date is the new one.
            reply.bound = self.world.time_lock(run.visitor, room)
        reply.stamped = True
        reply.cached = False  # A cache hit would reveal what someone else had asked.
        run.note(name, typed, reply, clock.monotonic() - began)
        return reply

    def _answers(self, line: str) -> bool:
        verb = self.verb_meant(self._run.visitor, line)
        return verb in self._run.own_verbs and verb.name in ANSWERING
