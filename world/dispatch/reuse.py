"""Replies that are given again as they were, drawn and all. That is about eight times faster."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from toolrooms.world.call import Call
from toolrooms.world.layout import Room
from toolrooms.world.reply import Reply
from toolrooms.world.state.entity import Continuation, LastSearch
from toolrooms.world.verb import Verb

MAX_TOOL_REPLIES = 256
MAX_OTHER_REPLIES = 10_000
MAX_KEPT_LINE_CHARS = 400


class _Kept(NamedTuple):
    room: Room
    verb: Verb
    state: Hashable
    reply: Reply
    last_search: LastSearch | None
    more: tuple[datetime | None, Continuation] | None


class KeptReplies:
    """For verbs with `reuse`. A tool's reply serves everyone in its room, and another its asker."""

    def __init__(self) -> None:
        self._tools: OrderedDict[Hashable, _Kept] = OrderedDict()
        self._others: OrderedDict[Hashable, _Kept] = OrderedDict()

    def state(self, call: Call, rest: str) -> Hashable:
        """What the reply depends on besides its line and room; None if it is not to be kept."""
        reuse = call.verb.reuse
        if reuse is None or call.parent or call.session.complete or len(rest) > MAX_KEPT_LINE_CHARS:
            return None
        if call.session.limits.room and not call.verb.tool:  # The account may be shown more.
            return None
        return None if call.verb.approve else reuse(call, rest)

    def give(self, call: Call, rest: str, state: Hashable, reply: Reply) -> bool:
        """Fill the reply and leave the entity as the command would have, if one is kept."""
        kept_in, key = self._place(call, rest)
        kept = kept_in.get(key)
        if not (kept and kept.room is call.room and kept.verb is call.verb and kept.state == state):
            return False
        earlier = kept.reply
        if call.verb.tool:
            if earlier.expires <= call.world.clock.time():
                return False
            call.world.cache(call.room.id).hits += 1
            call.entity.last_search, call.entity.more = kept.last_search, kept.more
        kept_in.move_to_end(key)
        reply.result, reply.trouble, reply.cached = earlier.result, earlier.trouble, earlier.cached
        reply.bound, reply.rendered = earlier.bound, earlier.rendered
        return True

    def keep(self, call: Call, rest: str, state: Hashable, reply: Reply) -> None:
        """A tool's reply is kept only if all of it came from the cache."""
        tool = call.verb.tool
        # A setting stays as it is; any other trouble may have mended by next time.
        if (tool and not reply.cached) or any(t.kind != "unconfigured" for t in reply.trouble):
            return
        kept_in, key = self._place(call, rest)
        search, more = (call.entity.last_search, call.entity.more) if tool else (None, None)
        reply.rendered = {}
        kept_in[key] = _Kept(call.room, call.verb, state, replace(reply), search, more)
        if len(kept_in) > (MAX_TOOL_REPLIES if tool else MAX_OTHER_REPLIES):
            kept_in.popitem(last=False)

    def _place(self, call: Call, rest: str) -> tuple[OrderedDict[Hashable, _Kept], Hashable]:
        verb, lock = call.verb, call.world.time_lock(call.entity, call.room)
        if verb.tool:
            return self._tools, (call.room.id, verb.name, rest, lock)
        return self._others, (call.entity.id, verb.name, rest, lock)
