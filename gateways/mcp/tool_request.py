"""One tool call on its way through the dispatcher."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gateways.presence import Visit
from world.dispatch.dispatcher import Dispatcher
from world.dispatch.scopes import Progress
from world.reply import Reply
from world.state.entity import Entity

Watch = Callable[[Callable[[], object]], Callable[[], None]]


@dataclass(frozen=True, slots=True)
class Caller:
    entity: Entity
    room: str | None
    """The room that is its server; None if it roams."""
    patience: float = 0
    """Seconds for which a rate limit is waited out."""
    check: Callable[[], object] = lambda: None
    """Raises a Failure if its token no longer holds."""
    watch: Watch = lambda revoked: lambda: None
    """As `Tokens.watch`, for its token."""


@dataclass(frozen=True, slots=True)
class ToolRequest:
    dispatcher: Dispatcher
    caller: Caller
    visit: Visit
    traceparent: str | None
    on_progress: Progress

    async def run(self, line: str, typed: Mapping[str, Any] | None = None) -> Reply:
        """Hold `visit.turn()` while this runs."""
        self.caller.check()
        return await self.dispatcher.run_patiently(
            self.visit,
            line,
            self.caller.patience,
            typed=typed,
            traceparent=self.traceparent,
            on_progress=self.on_progress,
        )
