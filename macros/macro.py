"""A macro as a verb: its steps go through the dispatcher in order, and it gives one reply."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from engine.failures import Failure, TooLarge, Usage
from engine.scope import current
from macros.body import Body, Step
from macros.connectors.verbs import CONNECT_CALL
from world.call import Call
from world.dispatch.placeholders import PLACEHOLDER, Given
from world.dispatch.resolver import resolve, unresolved
from world.layout import Layout, Room
from world.reply import Reply
from world.verb import VERB_NAME, Verb
from world.view import Line, Result

MAX_DEPTH = 5
MAX_STEPS_RUN = 100
PATIENCE_SECONDS = 10.0

_WRITTEN_CALL = replace(CONNECT_CALL, needs="player")
"""A published macro may call the tools that are written in its body, whoever runs it."""

Finder = Callable[["Macro", Step], "Macro | None"]
"""The macro that a step of another one runs, if it runs one."""

# A step may walk into a room where a name means something else, so the plan is checked again.
_RUN: ContextVar[tuple[list[str], list[Step]] | None] = ContextVar("macro_run", default=None)


class Done(BaseModel, defer_build=True):
    verb: str
    ok: bool
    text: str


class Ran(Result):
    """Beside `steps`, it has the fields of its last step's data."""

    model_config = ConfigDict(extra="allow")

    steps: list[Done]
    shown: Sequence[Line] = Field(exclude=True)
    onward: Sequence[str] = Field(exclude=True)

    def lines(self) -> Sequence[Line]:
        return self.shown

    def next_steps(self) -> Sequence[str]:
        return self.onward


class Stopped(Failure):
    """A later step failed. It has that step's code but not its class, so nothing that waits out
    a rate limit runs the earlier steps twice."""

    def __init__(self, cause: Failure, message: str) -> None:
        super().__init__(message, retry_after=cause.retry_after, data=cause.data)
        self.__dict__["code"] = cause.code


@dataclass(frozen=True, eq=False)
class Macro:
    name: str
    body: Body
    published: bool = False
    help: str = ""

    @cached_property
    def verb(self) -> Verb:
        """Private, since each step shows its own arguments unless they are private."""
        runs = ", then ".join(map(_gist, self.body.steps))
        return Verb(
            self.name,
            self,
            self.help.strip() or f"A macro that runs {runs}.",
            returns=Ran,
            tool=True,
            changes=True,
            private=True,
            schema=self.body.schema,
            syntax=self.body.syntax,
        )

    def check_plan(self, find: Finder) -> None:
        """Refuse a cycle or a runaway before any step has run."""
        for count, _ in enumerate(self._plan(find, []), 1):
            _check_count(count)

    def _plan(self, find: Finder, chain: list[str]) -> Iterator[Step]:
        chain = _deeper(chain, self.name)
        for step in self.body.steps:
            yield step
            if inner := find(self, step):
                yield from inner._plan(find, chain)

    async def __call__(self, call: Call, given: Given) -> Ran:
        try:
            values = self.body.bind(given)
        except Usage as wrong:
            raise Usage(f"{wrong.message} Usage: {call.verb.usage}") from None
        if not (outer := _RUN.get() if call.parent else None):
            own = call.world.layout.own_verbs(call.entity)
            self.check_plan(finder(call.world.layout, call.room, own))
        chain, taken = outer or ([], [])
        token = _RUN.set((_deeper(chain, self.name), taken))
        try:
            return await self._run(call, values, taken)
        finally:
            _RUN.reset(token)

    async def _run(self, call: Call, values: dict[str, str], taken: list[Step]) -> Ran:
        scope, done, shown = current(), list[Done](), list[Line]()
        for step in self.body.steps:
            try:
                taken.append(step)
                _check_count(len(taken))
                reply = await self._take(call, step, values)
            except Failure as failure:
                reply = Reply("", failure=failure)
            scope.note(*reply.trouble)
            scope.tally.hits += reply.cached
            scope.tally.misses += not reply.cached
            done.append(Done(verb=_gist(step), ok=reply.ok, text=reply.text))
            if reply.failure:
                raise self._stopped(reply.failure, done)
            assert reply.result
            shown += reply.result.lines()
        assert reply.result
        call.more = call.entity.more
        data = reply.result.model_dump(mode="json")
        data.update(steps=done, shown=shown, onward=reply.result.next_steps())
        return Ran.model_construct(**data)

    async def _take(self, call: Call, step: Step, values: dict[str, str]) -> Reply:
        dispatcher, layout = call.dispatcher, call.world.layout
        room, (line, placeholders) = layout.rooms[call.entity.room], step.expand(values)
        command: str | Verb = line
        rest = None
        if self.published:  # Resolved here, so that a step is never the caller's own macro.
            if not (found := resolve(layout, room, line)):
                raise unresolved(layout, room, step.outline)
            command, rest = found
            if command is CONNECT_CALL and written_call(step):
                command = _WRITTEN_CALL
        while wait := dispatcher.commands.take(call.entity.id):
            await call.world.clock.sleep(wait + 0.001)
        return await dispatcher.run_patiently(
            call.session,
            command,
            PATIENCE_SECONDS,
            typed=rest,
            parent=call,
            placeholders=placeholders,
        )

    def _stopped(self, failure: Failure, done: list[Done]) -> Failure:
        *before, last = done
        if (total := len(self.body.steps)) > 1:
            where = f"{self.name} stopped at step {len(done)} of {total} ({last.verb})"
            message = "\n".join([*(one.text for one in before), f"{where}: {failure.message}"])
            failure = Stopped(failure, message) if before else failure
            failure.message = message
        steps: dict[str, Any] = {"steps": [one.model_dump() for one in done]}
        failure.data = failure.data | steps
        return failure


def check_name(name: str, reserved: Collection[str]) -> None:
    if name in reserved:
        raise Usage(f"A macro cannot be called {name}, which is a built-in verb.")
    if " " in name or not VERB_NAME.fullmatch(name):
        raise Usage("A macro's name is one word of up to 40 letters, digits, _ and -.")


def finder(layout: Layout, room: Room, own: Mapping[str, Verb]) -> Finder:
    """Finds macros as the dispatcher would for someone in that room who has those of their own."""

    def find(macro: Macro, step: Step) -> Macro | None:
        usable = {} if macro.published else own
        verb, _ = resolve(layout, room, step.outline, lambda: usable) or (None, "")
        return verb.handler if verb and isinstance(verb.handler, Macro) else None

    return find


def written_call(step: Step) -> tuple[str, str] | None:
    """The connector and tool of a `connect call` step, if no argument has a say in either."""
    words = step.outline.split(None, 4)[:4]
    if len(words) < 4 or " ".join(words[:2]).lower() != CONNECT_CALL.name:
        return None
    return None if PLACEHOLDER.search(words[2] + words[3]) else (words[2].lower(), words[3])


def _gist(step: Step) -> str:
    """What a step does, without its arguments, which may be private."""
    if tool := written_call(step):
        return " ".join(tool)
    return "say" if step.outline[0] == "'" else step.outline.split()[0].lower()


def _deeper(chain: list[str], name: str) -> list[str]:
    path = " > ".join([*chain, name])
    if name in chain:
        raise Usage(f"A macro may not call itself, and this is a cycle: {path}.")
    if len(chain) >= MAX_DEPTH:
        raise TooLarge(f"Macros may be nested at most {MAX_DEPTH} deep: {path}.")
    return [*chain, name]


def _check_count(steps: int) -> None:
    if steps > MAX_STEPS_RUN:
        raise TooLarge(f"One command may run at most {MAX_STEPS_RUN} macro steps in all.")
