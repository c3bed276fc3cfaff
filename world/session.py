"""One way in for one entity: a connection, a stream, or an agent's own ears."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from engine.failures import Usage
from world.reply import Event
from world.state.entity import Entity
from world.view import Line


class Session(ABC):
    door: str
    json = False
    """Set by `set output`. It lasts for the connection, so logging in always looks the same."""
    held: Sequence[Line] = ()
    """The rest of a reply that did not fit the screen, kept for `more`."""
    leaving = False
    """Set by `quit`: the door closes once the reply is sent."""

    def __init__(self, entity: Entity) -> None:
        self.entity = entity

    @property
    def attended(self) -> bool:
        """Whether a person is at it, and not a program."""
        return False

    @abstractmethod
    def deliver(self, event: Event) -> None:
        """Take an event without waiting. Any queue behind this must be bounded."""

    def refresh(self) -> None:  # noqa: B027
        """The entity's room or preferences have changed."""

    def close(self) -> None:
        """End this way in now, for a kick or a ban. A door with a connection also drops it."""
        self.leaving = True

    async def answered(self) -> None:  # noqa: B027
        """Wait for whatever it is doing about the events that it has heard."""

    async def ask(self, prompt: str, *, secret: bool = False) -> str:
        """One more line from the person, on a door that has one at a keyboard."""
        raise Usage("This door cannot ask for more input. Give everything in the one command.")
