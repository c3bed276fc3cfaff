"""One tool call on its way through the dispatcher."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from toolrooms.gateways.presence import Visit
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.dispatch.scopes import Progress
from toolrooms.world.reply import Reply
from toolrooms.world.runs.run import Run
from toolrooms.world.state.credential import NO_LIMITS, Credential, Limits
from toolrooms.world.state.entity import Entity

PATIENCE_SECONDS = 30.0
"""For how long a rate limit is waited out."""


class ReplyForm(StrEnum):
    FULL = "full"
    TEXT = "text"


@dataclass(frozen=True, slots=True)
class Caller:
    entity: Entity
    dispatcher: Dispatcher
    room: str | None
    """The room that is its server; None if it roams."""
    form: ReplyForm | None = None
    """As it asked."""
    run: Run | None = None
    credential: Credential | None = None
    """None over stdio, where whoever starts the process has the data folder."""

    @property
    def limits(self) -> Limits:
        return self.credential.limits if self.credential else NO_LIMITS

    @property
    def text_only(self) -> bool:
        return self.form is ReplyForm.TEXT if self.form else self.run is not None

    @property
    def lock(self) -> datetime | None:
        world = self.dispatcher.world
        room = world.layout.rooms.get(self.room or "") or world.layout.rooms[self.entity.room]
        return world.time_lock(self.entity, room)


@dataclass(frozen=True, slots=True)
class ToolRequest:
    caller: Caller
    visit: Visit
    traceparent: str | None
    on_progress: Progress

    @property
    def dispatcher(self) -> Dispatcher:
        return self.caller.dispatcher

    async def run(self, line: str, typed: Mapping[str, Any] | None = None) -> Reply:
        """Hold the entity's command lock while this runs."""
        reply = await self.dispatcher.run_patiently(
            self.visit,
            line,
            PATIENCE_SECONDS,
            typed=typed,
            traceparent=self.traceparent,
            on_progress=self.on_progress,
        )
        lock = self.caller.lock
        reply.bound, reply.stamped = reply.bound or lock, self.caller.text_only or lock is not None
        return reply
