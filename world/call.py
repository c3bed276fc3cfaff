"""What a handler is given: who is calling, from where, and the world and tools to use."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from engine.scope import current
from engine.tools import Tools
from world.session import Session
from world.state.entity import Continuation, Entity

if TYPE_CHECKING:
    from world.dispatch.dispatcher import Dispatcher
    from world.layout import Room
    from world.verb import Verb
    from world.world import World


@dataclass(slots=True)
class Call:
    dispatcher: "Dispatcher"
    world: "World"
    session: Session
    entity: Entity
    room: "Room"
    """Where the command was given, even if it then moves the entity."""
    verb: "Verb"
    parent: "Call | None" = None
    """The command of which this one is a step."""
    more: tuple[datetime | None, Continuation] | None = None

    @property
    def tools(self) -> Tools:
        return self.world.tools

    @property
    def bound(self) -> datetime | None:
        """For a tool, the earliest of every time lock and the typed date."""
        return current().bound

    def continue_with(self, continuation: Continuation) -> None:
        """Say what `more` does next. It runs under the bound that holds now."""
        self.more = (self.bound, continuation)
