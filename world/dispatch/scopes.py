"""Running a handler in its scope: under its time bound, and a tool with its cache and limits."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from engine.bounds import earliest, show
from engine.failures import Trouble
from engine.scope import SCOPE, Scope, current
from engine.upstream.limits import Turns
from world.call import Call
from world.reply import ADJUSTED, Reply
from world.view import Result
from world.world import World

WORKING_AFTER_SECONDS = 0.5

Progress = Callable[[str], None]


class Scopes:
    def __init__(self, world: World) -> None:
        self._world = world
        self._turns = Turns(world.store, world.clock, world.settings.rate_limits)

    def needed(self, call: Call) -> bool:
        """False for the usual command, which has no bound and asks no source."""
        verb = call.verb
        return bool(verb.tool or verb.bound_option or self._world.time_lock(call.entity, call.room))

    async def run(
        self,
        call: Call,
        args: object,
        handler: Callable[[], Awaitable[Result]],
        reply: Reply,
        on_progress: Progress | None,
    ) -> Result:
        """The handler's result. The reply is given the scope's trouble, also after a failure."""
        tool = call.verb.tool
        scope = self._open(call, args, on_progress if tool else None)
        working = None
        if tool and scope.on_progress:
            loop = asyncio.get_running_loop()
            working = loop.call_later(WORKING_AFTER_SECONDS, scope.progress, "Working...")
        token = SCOPE.set(scope)
        try:
            result = await handler()
        finally:
            SCOPE.reset(token)
            if working:
                working.cancel()
            if scope.tally.give_back and not scope.tally.charged:
                scope.tally.give_back()
            if scope.trouble:
                redact = self._world.settings.redact
                reply.trouble = [
                    t.model_copy(update={"message": redact(t.message)}) for t in scope.trouble
                ]
        reply.cached = scope.tally.hits > 0 and not scope.tally.misses
        if tool:
            call.entity.more = call.more
        return result

    def _open(self, call: Call, args: object, on_progress: Progress | None) -> Scope:
        world, option = self._world, call.verb.bound_option
        lock = world.time_lock(call.entity, call.room)
        scope = Scope(
            entity=call.entity.id,
            bound=lock,
            locked=lock is not None,
            engines=call.room.spec.search_engines,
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
