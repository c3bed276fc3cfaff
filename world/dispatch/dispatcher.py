"""The one command path: span, resolve, authorise, parse, time bound, cache, rate limit, run."""

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from opentelemetry.trace import SpanKind

from engine.bounds import earliest, show
from engine.failures import Denied, Failure, RateLimited, TooLarge, Trouble
from engine.observability.logs import log
from engine.scope import SCOPE, Scope, current
from engine.text import clean, duration, shorten
from engine.upstream.limits import Buckets, Turns
from world.call import Call
from world.dispatch.arguments import parse_line, parse_typed
from world.dispatch.placeholders import NO_PLACEHOLDERS, Placeholders
from world.dispatch.resolver import lookup, resolve, unresolved
from world.reply import ADJUSTED, Reply
from world.session import Session
from world.state.entity import Entity
from world.state.journal import Trace
from world.verb import Args, Given, Verb
from world.view import Result
from world.world import World

MAX_LINE_CHARS = 8192
MAX_TYPED_CHARS = 65536
WORKING_AFTER_SECONDS = 0.5
_IN_ORDER = nullcontext()  # A step runs inside its parent's turn.

Progress = Callable[[str], None]


class Dispatcher:
    def __init__(self, world: World) -> None:
        self.world = world
        settings = world.settings
        rate = settings.commands_per_second
        self.commands = Buckets(world.clock, 1 / rate, 3 * rate, settings.rate_limits)
        self._turns = Turns(world.store, world.clock, settings.rate_limits)
        self._debug = settings.log_level == "debug"
        self.personal: Callable[[Entity], Mapping[str, Verb]] = lambda entity: {}
        """An entity's own verbs, which are tried when a line means nothing else."""

    async def run(
        self,
        session: Session,
        line: str,
        typed: Mapping[str, Any] | None = None,
        *,
        traceparent: str | None = None,
        on_progress: Progress | None = None,
        parent: Call | None = None,
        placeholders: Placeholders = NO_PLACEHOLDERS,
        lent: Verb | None = None,
        in_turn: bool = False,
    ) -> Reply:
        """Run one command and return its one reply; only cancellation is raised.

        With `typed` arguments, `line` is just the verb's name. With a `parent`, the command is
        a step of that call: a child span, under the same time bound or an earlier one. A step
        may have `holes` in its line, and may use the verb that is `lent` without the right to it.
        `in_turn` says that the caller already holds `entity.turn`.
        """
        world, entity = self.world, session.entity
        async with _IN_ORDER if parent or in_turn else entity.turn:
            layout = world.layout
            room = layout.rooms[entity.room]
            too_long = len(line) > MAX_LINE_CHARS
            line = "" if too_long else clean(line).strip()
            if typed is None:
                verb, rest = resolve(layout, room, line) or (None, "")
            else:
                verb = lent if lent and lent.name == line else lookup(layout, room, line.lower())
                rest = json.dumps(typed, default=str)
            if verb is None and line:
                first, *others = line.split(None, 1)
                verb = self.personal(entity).get(first.lower())
                rest = rest or "".join(others)
            # A line that is no command may be a mistyped password or private message.
            name = shown = verb.name if verb else "(unknown)"
            if verb and rest and not verb.private:
                shown = shorten(f"{name} {placeholders.fill(rest)}", 200)
            attributes = {
                "toolrooms.entity": entity.name,
                "toolrooms.room": room.id,
                "toolrooms.door": session.door,
                "toolrooms.command": shown,
            }
            kind = SpanKind.INTERNAL if parent else SpanKind.SERVER
            span = world.tools.telemetry.begin(name, attributes, kind, traceparent)
            reply, outcome = Reply(span.trace_id), "cancelled"
            try:
                if too_long or len(rest) > MAX_TYPED_CHARS:
                    limit = MAX_LINE_CHARS if too_long else MAX_TYPED_CHARS
                    raise TooLarge(f"A command may have at most {limit:,} characters.")
                if parent is None and (wait := self.commands.take(entity.id)):
                    message = f"Too many commands at once. Try again in {duration(wait)}."
                    raise RateLimited(message, retry_after=wait)
                if verb is None:
                    raise unresolved(layout, room, line)
                if verb.needs != "player" and not entity.may(verb.needs) and verb is not lent:
                    raise _denied(verb)
                args = (
                    parse_line(verb, rest, placeholders)
                    if typed is None
                    else parse_typed(verb, typed)
                )
                call = Call(self, world, session, entity, room, verb, parent)
                if verb.tool:
                    reply.result = await self._use_tool(call, args, reply, on_progress)
                    span.span.set_attribute("toolrooms.cached", reply.cached)
                else:
                    reply.result = await verb.handler(call, args)
                outcome = "ok"
            except Failure as failure:
                failure.message = world.settings.redact(failure.message)
                reply.failure, outcome = failure.with_traceback(None), failure.code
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
                        span.trace_id, entity.id, room.id, shown, outcome, span.start_ns, span.steps
                    )
                    world.journal.add(trace, bool(verb and (verb.tool or verb.changes)))
            return reply

    async def run_patiently(
        self, session: Session, line: str, patience: float, **options: Any
    ) -> Reply:
        """Like `run`, but wait out rate limits, for up to `patience` seconds in all."""
        while True:
            reply = await self.run(session, line, **options)
            wait = reply.failure.retry_after if isinstance(reply.failure, RateLimited) else None
            if not wait or wait > patience:
                return reply
            patience -= wait
            await self.world.clock.sleep(wait + 0.001)

    async def _use_tool(
        self, call: Call, args: Args | Given, reply: Reply, on_progress: Progress | None
    ) -> Result:
        scope = self._scope(call, args, on_progress)
        working = scope.on_progress and asyncio.get_running_loop().call_later(
            WORKING_AFTER_SECONDS, scope.progress, "Working..."
        )
        token = SCOPE.set(scope)
        try:
            result = await call.verb.handler(call, args)
        finally:
            SCOPE.reset(token)
            if working:
                working.cancel()
            if scope.trouble:
                redact = self.world.settings.redact
                reply.trouble = [
                    t.model_copy(update={"message": redact(t.message)}) for t in scope.trouble
                ]
        reply.cached = scope.tally.hits > 0 and not scope.tally.misses
        call.entity.more = call.more
        return result

    def _scope(self, call: Call, args: Args | Given, on_progress: Progress | None) -> Scope:
        world, option = self.world, call.verb.bound_option
        lock = world.time_lock(call.entity, call.room)
        scope = Scope(
            entity=call.entity.id,
            bound=lock,
            locked=lock is not None,
            cache=world.cache(call.room.id),
            admit=partial(self._turns.take, call.entity.id, call.room.spec.rate_limit),
            on_progress=on_progress,
        )
        if call.parent:
            outer = current()
            scope.bound, scope.locked = earliest(lock, outer.bound), scope.locked or outer.locked
            scope.on_progress = on_progress or outer.on_progress
        if option and (asked := getattr(args, option)):
            note = ""
            if scope.bound and asked > scope.bound:
                note = f"The time lock of {show(scope.bound)} applies in place of {show(asked)}."
            elif asked > world.clock.now():
                note = f"{show(asked)} is in the future, so this is as of now."
            else:
                scope.bound = asked
            if note:
                scope.note(Trouble(source=option, kind=ADJUSTED, message=note))
        return scope


def _denied(verb: Verb) -> Denied:
    kind = "gate" if "." in verb.needs else "role"
    return Denied(f"{verb.name} needs the {verb.needs} {kind}.")
