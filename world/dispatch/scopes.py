"""Running a handler in its scope: under its time bound, and a tool with its cache and limits."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from datetime import UTC, date, datetime, time
from functools import partial
from math import ceil, inf
from typing import Any

from toolrooms.engine.bounds import earliest, in_utc, show
from toolrooms.engine.failures import Failure, SourceFailure, Trouble, adjusted
from toolrooms.engine.scope import SCOPE, Scope, current
from toolrooms.engine.upstream.limits import QueryLimit, TooSoon
from toolrooms.engine.upstream.retries import retry
from toolrooms.world.call import Call
from toolrooms.world.reply import Event, Reply
from toolrooms.world.verb import COMPLETE, FRESH
from toolrooms.world.view import Result
from toolrooms.world.world import World

WORKING_AFTER_SECONDS = 0.5
CLICK_WAIT_SECONDS = 30.0

Progress = Callable[[str], None]


class Scopes:
    def __init__(self, world: World) -> None:
        self._world = world
        store = None if world.sealed else world.store
        self._queries = QueryLimit(store, world.clock, world.settings.rate_limits)

    def needed(self, call: Call) -> bool:
        """False for the usual command, which has no bound and asks no source."""
        verb = call.verb
        return bool(verb.tool or verb.bounds or self._world.time_lock(call.entity, call.room))

    async def run(
        self,
        call: Call,
        args: Any,
        handler: Callable[[Any], Awaitable[Result]],
        reply: Reply,
        on_progress: Progress | None,
        switches: Collection[str],
    ) -> Result:
        """The handler's result. The reply is given the scope's trouble, also after a failure."""
        tool = call.verb.tool
        scope = self._open(call, on_progress if tool else None, switches)
        if call.verb.bounds:
            args = self._bound(scope, call, args)
        call.answer_as_of(scope.bound)
        working = None
        if tool and scope.on_progress and not (call.parent and current().on_progress):
            loop = asyncio.get_running_loop()
            working = loop.call_later(WORKING_AFTER_SECONDS, scope.progress, "Working...")
        token = SCOPE.set(scope)
        try:
            if tool and scope.complete_by is not None:
                result = await self._whole(scope, partial(handler, args))
            elif tool and call.session.clicked:
                result = await self._when_allowed(scope, partial(handler, args), CLICK_WAIT_SECONDS)
            else:
                result = await handler(args)
        except SourceFailure as failure:
            failure.retry_after = self._allowed(failure.retry_after, scope, call)
            raise
        finally:
            SCOPE.reset(token)
            if working:
                working.cancel()
            if scope.tally.give_back and not scope.tally.charged:
                scope.tally.give_back()
            if scope.trouble:
                reply.trouble = [self._told(trouble, scope, call) for trouble in scope.trouble]
        reply.cached = scope.tally.hits > 0 and not scope.tally.misses
        reply.expires = scope.tally.expires
        if call.verb.caches and scope.tally.oldest < inf:
            self._show_age(call, reply, scope.tally.oldest)
        if tool:
            call.entity.more = call.more
        return result

    def _show_age(self, call: Call, reply: Reply, stored: float) -> None:
        """Report the cached answer's age on the outermost reply. Sealed runs omit it, to replay."""
        if call.parent:
            outer = current().tally
            outer.oldest = min(outer.oldest, stored)
        elif not self._world.sealed:
            reply.age = max(0, round(self._world.clock.time() - stored))

    async def _when_allowed(
        self, scope: Scope, handler: Callable[[], Awaitable[Result]], seconds: float
    ) -> Result:
        """Run the handler, waiting up to `seconds` for the entity's rate limit."""

        def too_soon(failure: Failure) -> bool:
            return isinstance(failure, TooSoon) and not scope.tally.charged

        clock, times = self._world.clock, 3 if self._world.settings.rate_limits else 0
        return await retry(clock, handler, times=times, pause=0, worth=too_soon, seconds=seconds)

    async def _whole(self, scope: Scope, handler: Callable[[], Awaitable[Result]]) -> Result:
        """A complete command waits out its rate limit, and fails if a source is missing."""
        result = await self._when_allowed(scope, handler, scope.wait_left(self._world.clock))
        if gaps := [t for t in scope.trouble if t.gap]:
            missing = "; ".join(f"{gap.source}: {gap.message}" for gap in gaps)
            wait = max((gap.retry_after for gap in gaps if gap.retry_after), default=None)
            raise SourceFailure(f"The answer would not be whole. {missing}", retry_after=wait)
        return result

    def _allowed(self, wait: float | None, scope: Scope, call: Call) -> float | None:
        """A source's `retry_after`, extended until the entity's own rate limit allows a query."""
        if wait and (scope.tally.charged or not scope.tally.give_back):
            wait = max(wait, self._queries.wait(call.entity.id, call.room.spec.query_seconds))
        return wait and ceil(round(wait * 1000, 3)) / 1000

    def _told(self, trouble: Trouble, scope: Scope, call: Call) -> Trouble:
        message = self._world.settings.redact(trouble.message)
        wait = self._allowed(trouble.retry_after, scope, call)
        return trouble.model_copy(update={"message": message, "retry_after": wait})

    def _open(self, call: Call, on_progress: Progress | None, switches: Collection[str]) -> Scope:
        world, complete = self._world, COMPLETE in switches
        lock = world.time_lock(call.entity, call.room)
        scope = Scope(
            entity=call.entity.id,
            asker=call.session.errand.asker.lower() if call.session.errand else "",
            bound=lock,
            locked=lock is not None,
            sealed=world.sealed,
            engines=call.room.engines,
            cache=None if call.session.afresh else world.cache(call.room.id),
            admit=partial(self._queries.take, call.entity.id, call.room.spec.query_seconds),
            default_rate=call.room.spec.rate_limit is None,
            fresh=FRESH in switches,
            permit=call.permit,
            hold=call.hold_if_needed,
            on_progress=on_progress,
        )
        if complete and (call.session.json or not on_progress):
            scope.on_progress = lambda text: call.session.deliver(Event("progress", text))
        if call.parent:
            outer = current()
            scope.bound, scope.locked = earliest(lock, outer.bound), scope.locked or outer.locked
            scope.on_progress = scope.on_progress or outer.on_progress
            scope.complete_by = outer.complete_by
            scope.fresh |= outer.fresh
        if scope.complete_by is None and (complete or call.session.complete):
            scope.complete_by = world.clock.monotonic() + world.settings.complete_seconds
        if scope.complete_by is None and call.session.attended and not call.parent:
            scope.carry_on = world.tools.in_background
        return scope

    def _bound(self, scope: Scope, call: Call, args: Any) -> Any:
        """Tighten the scope's bound to the date arguments, then clamp those arguments to it."""
        lock, clamped = scope.bound, {}
        for name, bounds_call in call.verb.bounds.items():
            asked, note = _instant(getattr(args, name)), ""
            if lock and asked and asked > lock:
                note = f"The time lock of {show(lock)} applies in place of {show(asked)}."
            elif asked and bounds_call and asked > self._world.clock.now():
                note = f"{show(asked)} is in the future, so this is as of now."
            elif bounds_call:
                scope.bound = earliest(scope.bound, asked)
            if note:
                scope.note(adjusted(name, note))
        for name, bounds_call in call.verb.bounds.items():
            asked, latest = _instant(getattr(args, name)), scope.bound if bounds_call else lock
            if latest and (asked is None or asked > latest):
                clamped[name] = latest if name in call.verb.instants else latest.date()
        return args.model_copy(update=clamped) if clamped else args


def _instant(value: date | None) -> datetime | None:
    if isinstance(value, datetime):
        return in_utc(value)
    return datetime.combine(value, time(), UTC) if value else None
