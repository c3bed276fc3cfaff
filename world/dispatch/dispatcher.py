"""The one command path: span, resolve, authorise, parse, time bound, cache, rate limit, run."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from opentelemetry.trace import SpanKind

from engine.failures import Denied, Failure, Interrupted, NotHere, RateLimited, TooLarge
from engine.observability.logs import log
from engine.text import clean, duration, shorten, without_url_secrets
from engine.upstream.limits import Buckets
from world.call import Arguments, Call
from world.dispatch.arguments import Parser
from world.dispatch.placeholders import NO_PLACEHOLDERS, Placeholders
from world.dispatch.resolver import closed_to_visitor, lookup, resolve, unresolved
from world.dispatch.scopes import Progress, Scopes
from world.reply import Reply
from world.session import Session
from world.state.entity import Entity
from world.state.journal import Trace
from world.verb import Verb
from world.world import World

MAX_LINE_CHARS = 8192
MAX_TYPED_CHARS = 65536
FINISH_SECONDS = 1.0
_BESIDE = " beside"  # A rate of its own, since a macro's steps may use up the entity's.


class Dispatcher:
    def __init__(self, world: World) -> None:
        self.world = world
        settings = world.settings
        rate = settings.commands_per_second
        self.commands = Buckets(world.clock, 1 / rate, 3 * rate, settings.rate_limits)
        self._scopes = Scopes(world)
        self._debug = settings.log_level == "debug"
        self.parts: dict[type, object] = {}
        self._closing = False

    def provide(self, *parts: object) -> None:
        """Running parts, for handlers that ask for them by type."""
        self.parts.update((type(part), part) for part in parts)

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
        author: Entity | None = None,
    ) -> Reply:
        """Run one command and return its one reply; only cancellation is raised.

        `command` is a line; or with `typed` arguments, a verb's name; or a verb itself, for which
        `typed` may also be the rest of a line. With a `parent`, the command is a step of that
        call: a child span, under the same time bound or an earlier one. A step may have
        `placeholders` in its line, and needs the rights of its `author` as well.

        A command waits for the entity's turn, unless its task holds that already or it is one
        that a person may use at any time.
        """
        world, entity = self.world, session.entity
        task, turn, refusal = asyncio.current_task(), entity.turn, None
        assert task
        if parent is None:
            beside = turn.holder is not None and self._runs_beside(session, command)
            takes_turn = not (beside or turn.holder is task)
            session.running[task] = None
        else:  # A step runs in its command's turn, and takes one if that had none.
            takes_turn = turn.holder is not task and task in session.running
        try:
            if takes_turn:
                try:
                    await turn.take(task)
                except asyncio.CancelledError:
                    if parent or not (refusal := _interruption(session, task)):
                        raise
                if parent and parent.room.id != entity.room:
                    refusal = NotHere(f"You left {parent.room.spec.title} before its turn came.")
            layout = world.layout
            room = layout.rooms[entity.room]
            line = command if isinstance(command, str) else ""
            too_long = len(line) > MAX_LINE_CHARS
            line = "" if too_long else clean(line).strip()
            own = partial(layout.own_verbs, entity)
            if typed is None and isinstance(command, str):
                verb, rest = resolve(layout, room, line, own) or (None, "")
            else:
                verb = (
                    command
                    if isinstance(command, Verb)
                    else lookup(layout, room, line.lower(), own)
                )
                rest = (
                    typed
                    if isinstance(typed, str)
                    else json.dumps(typed, default=str)
                    if typed is not None
                    else ""
                )
            # A line that is no command may be a mistyped password or private message.
            name = shown = verb.name if verb else "(unknown)"
            if verb and rest and not verb.private:
                shown = shorten(without_url_secrets(f"{name} {placeholders.fill(rest)}"), 200)
            attributes = {
                "toolrooms.entity": entity.name,
                "toolrooms.room": room.id,
                "toolrooms.door": session.door,
                "toolrooms.command": shown,
            }
            kind = SpanKind.INTERNAL if parent else SpanKind.SERVER
            span = world.tools.telemetry.begin(name, attributes, kind, traceparent)
            reply, outcome, lock = Reply(span.trace_id), "cancelled", entity.timelock
            try:
                if refusal or session.ended or entity.banned or (self._closing and not parent):
                    raise refusal or _turned_away(session)
                if too_long or (len(rest) > MAX_TYPED_CHARS and _size(typed) > MAX_TYPED_CHARS):
                    limit = MAX_LINE_CHARS if too_long else MAX_TYPED_CHARS
                    raise TooLarge(f"A command may have at most {limit:,} characters.")
                if parent is None and (
                    wait := self.commands.take(entity.id + _BESIDE if beside else entity.id)
                ):
                    message = f"Too many commands at once. Try again in {duration(wait)}."
                    raise RateLimited(message, retry_after=wait)
                if verb is None:
                    raise unresolved(layout, room, line)
                if world.sealed and not verb.safe:
                    raise closed_to_visitor(verb.name)
                call = Call(self, world, session, entity, room, verb, parent, reply=reply)
                if parent:
                    call.authors = (*parent.authors, author) if author else parent.authors
                if verb.needs != "player" and not call.may(verb.needs):
                    raise _denied(verb)
                if verb.name in room.verbs:
                    world.check_use(entity, room)
                parser = Parser(verb, call.now)
                if typed is not None and not isinstance(typed, str):
                    args = parser.named(typed)
                else:
                    args = parser.line(rest, placeholders)
                handler = partial(verb.handler, call)
                for parameter, part in verb.parts.items():
                    handler.keywords[parameter] = self.parts[part]
                if self._scopes.needed(call):
                    reply.result = await self._scopes.run(
                        call, args, handler, reply, on_progress, parser.complete
                    )
                    span.span.set_attribute("toolrooms.cached", reply.cached)
                else:
                    reply.result = await handler(args)
                if parser.notes:
                    reply.trouble = [*parser.notes, *reply.trouble]
                outcome = "ok"
            except Failure as failure:
                failure.message = world.settings.redact(failure.message)
                reply.failure, outcome = failure.with_traceback(None), failure.code
            except asyncio.CancelledError:
                if parent or not (why := _interruption(session, task)):
                    raise
                reply.failure, outcome = why, why.code
            except Exception:
                log.exception("command failed", command=shown, entity=entity.name)
                message = f"Something broke in the server. Its log has trace {span.trace_id}."
                reply.failure, outcome = Failure(message), "internal"
            finally:
                if self._debug or (verb and verb.tool and not reply.cached):
                    log.info("command", command=shown, entity=entity.name, outcome=outcome)
                span.finish(outcome)
                if parent is None:
                    trace = Trace(
                        span.trace_id,
                        entity.id,
                        room.id,
                        shown,
                        outcome,
                        span.start_ns,
                        span.steps,
                        lock,
                    )
                    world.journal.add(trace, bool(verb and (verb.tool or verb.changes)))
            return reply
        finally:
            if takes_turn:
                turn.release(task)
            if parent is None and session.running.pop(task):
                task.uncancel()

    def verb_meant(self, entity: Entity, line: str) -> Verb | None:
        layout = self.world.layout
        own = partial(layout.own_verbs, entity)
        found = resolve(layout, layout.rooms[entity.room], clean(line).strip(), own)
        return found[0] if found else None

    def pause(self, session: Session, line: str) -> float:
        """Seconds until this line would not be refused for coming too fast."""
        entity = session.entity
        beside = entity.turn.holder is not None and self._runs_beside(session, line)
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


def _interruption(session: Session, task: "asyncio.Task[Any]") -> Failure | None:
    """Why the task was interrupted; None if it is also being cancelled outright."""
    return session.running[task] if task.cancelling() == 1 else None


def _turned_away(session: Session) -> Failure:
    if session.entity.banned:
        return Denied(f"{session.entity.name} is banned from this world.")
    if session.ended:
        return type(session.ended)(session.ended.message)
    return Interrupted("The server is stopping, so this was not run.")


def _size(typed: object) -> int:
    """The characters of typed arguments as they were given, before any escaping."""
    size, parts = 0, [typed]
    while parts and size <= MAX_TYPED_CHARS:
        part = parts.pop()
        if isinstance(part, Mapping | list | tuple):
            parts += [*part, *part.values()] if isinstance(part, Mapping) else part
            size += 1
        else:
            size += max(1, len(str(part)))
    return size


def _denied(verb: Verb) -> Denied:
    kind = "gate" if "." in verb.needs else "role"
    return Denied(f"{verb.name} needs the {verb.needs} {kind}.")
