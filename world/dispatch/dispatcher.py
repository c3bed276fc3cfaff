"""The one command path: span, resolve, authorise, parse, time bound, cache, rate limit, run."""

import asyncio
from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

from opentelemetry.trace import SpanKind

from toolrooms.engine.access import JUDGE
from toolrooms.engine.effects import Action
from toolrooms.engine.failures import Denied, Failure, Interrupted, NotHere, RateLimited
from toolrooms.engine.observability.logs import log
from toolrooms.engine.text import clean, duration
from toolrooms.engine.upstream.limits import Buckets
from toolrooms.world.call import Arguments, Call
from toolrooms.world.dispatch.arguments import Parser, by_name
from toolrooms.world.dispatch.command import Command
from toolrooms.world.dispatch.limits import check_limits
from toolrooms.world.dispatch.placeholders import NO_PLACEHOLDERS, Placeholders
from toolrooms.world.dispatch.resolver import closed_to_visitor, resolve
from toolrooms.world.dispatch.reuse import KeptReplies
from toolrooms.world.dispatch.scopes import Progress, Scopes
from toolrooms.world.reply import Reply
from toolrooms.world.session import Session
from toolrooms.world.state.entity import CODE_GATE, Entity
from toolrooms.world.state.journal import Trace
from toolrooms.world.verb import Verb
from toolrooms.world.world import World

FINISH_SECONDS = 1.0
_BESIDE = " beside"
"""Suffix of a second rate limit, for `anytime` verbs: a running macro may use up the first."""

T = TypeVar("T")


class Dispatcher:
    def __init__(self, world: World) -> None:
        self.world, self._telemetry = world, world.tools.telemetry
        settings = world.settings
        rate = settings.commands_per_second
        self.commands = Buckets(world.clock, 1 / rate, 3 * rate, settings.rate_limits)
        self._scopes = Scopes(world)
        self._kept = KeptReplies()
        self._debug = settings.log_level == "debug"
        self.parts: dict[type, object] = {}
        self._closing = False

    def provide(self, *parts: object) -> None:
        """Register objects that handlers may then ask for by type, after `args`."""
        self.parts.update((type(part), part) for part in parts)

    def part(self, kind: type[T]) -> T:
        return cast(T, self.parts[kind])

    async def run(
        self,
        session: Session,
        command: str | Verb,
        typed: Arguments = None,
        *,
        traceparent: str | None = None,
        on_progress: Progress | None = None,
        parent: Call | None = None,
        placeholders: Placeholders = NO_PLACEHOLDERS,
    ) -> Reply:
        """Run one command and return its one reply; only cancellation is raised.

        `command` is a line; or with `typed` arguments, a verb's name; or a verb itself, for which
        `typed` may also be the rest of a line. With a `parent`, the command is a step of that
        call: a child span, under the same time bound or an earlier one. A step may have
        `placeholders` in its line, and needs the rights of its parent's authors as well.

        A command waits for the entity's command lock, unless its task holds that already, or its
        verb is marked `anytime`, in which case it runs beside the command that holds the lock.
        """
        entity, task, refusal = session.entity, asyncio.current_task(), None
        lock, beside = entity.command_lock, False
        assert task
        if parent is None:
            beside = lock.holder is not None and self._runs_beside(session, command)
            takes_lock = not (beside or lock.holder is task)
            session.running[task] = None
        else:  # A step runs under its command's lock, and takes it if that command did not.
            takes_lock = lock.holder is not task and task in session.running
        try:
            if takes_lock:
                try:
                    await lock.take(task)
                except asyncio.CancelledError:
                    if parent or not (refusal := _interruption(session)):
                        raise
                if parent and parent.room.id != entity.room:
                    refusal = NotHere(f"You left {parent.room.spec.title} before this could run.")
            read = Command(self.world.layout, entity, command, typed, placeholders)
            return await self._traced(
                session, read, parent, traceparent, on_progress, refusal, beside
            )
        finally:
            if takes_lock:
                lock.release(task)
            if parent is None and session.running.pop(task):
                task.uncancel()

    async def _traced(
        self,
        session: Session,
        command: Command,
        parent: Call | None,
        traceparent: str | None,
        on_progress: Progress | None,
        refusal: Failure | None,
        beside: bool,
    ) -> Reply:
        """One span and one reply, whatever happens."""
        world, entity, verb, shown = self.world, session.entity, command.verb, command.shown
        logged = shown if world.settings.log_arguments or not verb else verb.name
        attributes = {
            "toolrooms.entity": entity.name,
            "toolrooms.room": command.room.id,
            "toolrooms.door": session.door,
            "toolrooms.command": logged,
        }
        kind = SpanKind.INTERNAL if parent else SpanKind.SERVER
        span = self._telemetry.begin(verb.name if verb else shown, attributes, kind, traceparent)
        reply, outcome, lock = Reply(span.trace_id), "cancelled", entity.timelock
        try:
            if refusal:
                raise refusal
            call = self._admit(session, command, parent, reply, beside)
            state = self._kept.state(call, command.rest)
            if state is None or not self._kept.give(call, command.rest, state, reply):
                await self._answer(call, command, state, reply, on_progress)
            if call.verb.tool:
                span.span.set_attribute("toolrooms.cached", reply.cached)
            outcome = "ok"
        except Failure as failure:
            failure.message = world.settings.redact(failure.message)
            reply.failure, outcome = failure.with_traceback(None), failure.code
        except asyncio.CancelledError:
            if parent or not (why := _interruption(session)):
                raise
            reply.failure, outcome = why, why.code
        except Exception:
            log.exception("command failed", command=logged, entity=entity.name)
            message = f"Something broke in the server. Its log has trace {span.trace_id}."
            reply.failure, outcome = Failure(message), "internal"
        finally:
            if self._debug or (verb and verb.tool and not reply.cached):
                log.info("command", command=logged, entity=entity.name, outcome=outcome)
            took_ns = span.finish(outcome)
            if parent is None:
                self._telemetry.commands.add(span.name, outcome, took_ns)
                room, began = command.room.id, span.start_ns
                trace = Trace(
                    span.trace_id, entity.id, room, shown, outcome, began, span.steps, lock
                )
                world.journal.add(trace, bool(verb and (verb.tool or verb.changes)))
        return reply

    def _admit(
        self, session: Session, command: Command, parent: Call | None, reply: Reply, beside: bool
    ) -> Call:
        """The call, if the limits and the caller's rights allow it."""
        world, entity, room = self.world, session.entity, command.room
        if session.ended or entity.banned or (self._closing and not parent):
            raise _turned_away(session)
        command.check_size()
        if parent is None and (
            wait := self.commands.take(entity.id + _BESIDE if beside else entity.id)
        ):
            message = f"Too many commands at once. Try again in {duration(wait)}."
            raise RateLimited(message, retry_after=wait)
        verb = command.known_verb()
        if world.sealed and not verb.safe:
            raise closed_to_visitor(verb.name)
        call = Call(self, world, session, entity, room, verb, parent, reply)
        if parent:
            call.authors = parent.authors
        check_limits(call)
        if verb.needs != "player" and not call.may(verb.needs):
            raise _denied(verb)
        if verb.name in room.verbs or (verb.tool and room.engines):  # It would ask the room's.
            world.check_use(entity, room)
        if verb.needs_permit:
            call.permit(verb.name, verb.effect)
        return call

    async def _answer(
        self,
        call: Call,
        command: Command,
        state: Hashable,
        reply: Reply,
        on_progress: Progress | None,
    ) -> None:
        parser = Parser(call.verb, call.now)
        if command.named is None:
            args = parser.line(command.rest, command.placeholders)
        else:
            args = parser.named(command.named)
        if (call.verb.approve or call.verb.effect.may_destroy) and call.by_agent:
            named = await by_name(call, args)
            action = Action(call.verb.name, named, call.verb.name)
            await call.hold_if_needed(action, call.verb.effect)
        handler = partial(call.verb.handler, call)
        for parameter, part in call.verb.parts.items():
            handler.keywords[parameter] = self.parts[part]
        token = JUDGE.set(call.may_use)
        try:
            if self._scopes.needed(call):
                reply.result = await self._scopes.run(
                    call, args, handler, reply, on_progress, parser.switched_on
                )
            else:
                reply.result = await handler(args)
        finally:
            JUDGE.reset(token)
        if parser.notes:
            reply.trouble = [*parser.notes, *reply.trouble]
        if state is not None and not (parser.read_the_time or call.used):
            self._kept.keep(call, command.rest, state, reply)

    def verb_meant(self, entity: Entity, line: str) -> Verb | None:
        layout = self.world.layout
        own = partial(layout.own_verbs, entity)
        found = resolve(layout, layout.rooms[entity.room], clean(line).strip(), own)
        return found[0] if found else None

    def pause(self, session: Session, line: str) -> float:
        """Seconds until this line would not be refused for coming too fast."""
        entity = session.entity
        beside = entity.command_lock.holder is not None and self._runs_beside(session, line)
        return self.commands.wait(entity.id + _BESIDE if beside else entity.id)

    def _runs_beside(self, session: Session, command: str | Verb) -> bool:
        if not (session.attended and isinstance(command, str)):
            return False
        verb = self.verb_meant(session.entity, command)
        return verb is not None and verb.anytime

    async def close(self) -> None:
        """Refuse new commands, let the others finish if they are quick, and interrupt the rest."""
        self._closing = True
        sessions = [one for entity in self.world.online.values() for one in entity.sessions]

        async def finished() -> None:
            with suppress(TimeoutError):
                async with asyncio.timeout(FINISH_SECONDS):
                    while any(session.running for session in sessions):
                        await asyncio.sleep(0.01)

        await finished()
        for session in sessions:
            session.interrupt(Interrupted("The server is stopping, so this did not finish."))
        await finished()

    async def run_patiently(
        self, session: Session, command: str | Verb, patience: float, **options: Any
    ) -> Reply:
        """Like `run`, but wait out rate limits, for up to `patience` seconds in all."""
        while True:
            reply = await self.run(session, command, **options)
            wait = reply.failure.retry_after if isinstance(reply.failure, RateLimited) else None
            if not wait or wait > patience:
                return reply
            patience -= wait
            await self.world.clock.sleep(wait + 0.001)


def _interruption(session: Session) -> Failure | None:
    """Why this task was interrupted; None if it is also being cancelled outright."""
    task = asyncio.current_task()
    return session.running[task] if task and task.cancelling() == 1 else None


def _turned_away(session: Session) -> Failure:
    if session.entity.banned:
        return Denied(f"{session.entity.name} is banned from this world.")
    if session.ended:
        return type(session.ended)(session.ended.message)
    return Interrupted("The server is stopping, so this was not run.")


def _denied(verb: Verb) -> Denied:
    if verb.needs == CODE_GATE:
        how = f"which an admin gives with: grant NAME {CODE_GATE}"
        return Denied(f"{verb.name} needs the {CODE_GATE} gate, {how}")
    kind = "gate" if "." in verb.needs else "role"
    return Denied(f"{verb.name} needs the {verb.needs} {kind}.")
