"""One way in for one entity: a connection, a stream, or an agent's own ears."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from toolrooms.engine.effects import Effect
from toolrooms.engine.failures import Denied, Failure, Usage
from toolrooms.world.reply import Event
from toolrooms.world.state.credential import NO_LIMITS, Credential, Limits
from toolrooms.world.state.entity import Continuation, Entity, LastSearch, Role
from toolrooms.world.state.mail import Letter
from toolrooms.world.view import Line


class Clicked(NamedTuple):
    """What `read` and `more` meant when a reply was made, for the buttons of that reply."""

    last_search: LastSearch | None
    more: tuple[datetime | None, Continuation] | None


class Errand(NamedTuple):
    """The task for which a resident makes a call."""

    cause: str
    """Names the task, and this call of it."""
    asker: str
    """Who began the chain of tasks. What is spent counts against their cap too."""
    closed_rooms: tuple[str, ...]
    """The rooms, not open to all, in which the task has read something."""


class Session(ABC):
    door: str
    json = False
    """Set by `set output`. It lasts for the connection, so logging in always looks the same."""
    held: Sequence[Line] = ()
    """The rest of a reply that did not fit the screen, kept for `more`."""
    clicked: Clicked | None = None
    """Set while a command runs that came from a reply's button."""
    has_editor = False
    """Whether `edit` works."""
    complete = False
    """Every tool call of it is complete, as if it had `complete:true`."""
    afresh = False
    """Its tool calls go past the room's cache."""
    depth = 0
    """If set, its searches give up to so many hits at once, and not a screenful."""
    scheduled = False
    """It is a watch's or a timed script's, so its entity is a stand-in that cannot be changed."""
    leaving = False
    """Set by `quit`: the door closes once the reply is sent."""
    ended: Failure | None = None
    """Set by `end`: the reply to every further command and step."""
    by_password = False
    """It was let in by the account's password, and so ends when that changes."""
    credential: Credential | None = None
    """The one that its current command came by, whose limits hold for every step."""
    errand: Errand | None = None
    approved: Role | None = None
    """While it runs a call that was held: the role of the person who agreed."""

    def __init__(self, entity: Entity) -> None:
        self.entity = entity
        self.running: dict[asyncio.Task[Any], Failure | None] = {}
        """The task of each command under way, with why it is being interrupted, if it is."""

    @property
    def limits(self) -> Limits:
        return self.credential.limits if self.credential else NO_LIMITS

    @property
    def attended(self) -> bool:
        """Whether a person is at it, and not a program."""
        return False

    @property
    def by_program(self) -> bool:
        """Whether a program makes its calls: one with a token, or any MCP client."""
        return self.credential is not None or self.door == "mcp"

    def permit(self, what: str, effect: Effect) -> None:
        """Raise Denied if this way in may not make a change. Every change is put to it first."""
        if self.limits.readonly:
            raise Denied(f"This access is read-only, and {what} may change something.")

    @abstractmethod
    def deliver(self, event: Event) -> None:
        """Take an event without waiting. Any queue behind this must be bounded."""

    def deliver_letter(self, letter: Letter) -> None:
        """A door that can lose what it sends calls `received` only once it knows better."""
        self.deliver(letter)
        letter.received()

    def call_held(self, number: int) -> None:  # noqa: B027
        """A call of its command now waits for approval, though a script may hide that."""

    def refresh(self) -> None:  # noqa: B027
        """The entity's room or preferences have changed."""

    def interrupt(self, why: Failure) -> int:
        """Cancel its commands, but for the one that asks. Each replies with `why`."""
        asking = asyncio.current_task()
        tasks = [task for task, cause in self.running.items() if not cause and task is not asking]
        for task in tasks:
            self.running[task] = why
            task.cancel()
        return len(tasks)

    def stop_commands(self, why: Failure) -> int:
        """As `interrupt`; a door that keeps lines typed ahead also forgets those."""
        return self.interrupt(why)

    def end(self, why: Failure) -> None:
        """End this way in now, with whatever it is running."""
        self.ended = why
        self.interrupt(why)
        self.close()

    def close(self) -> None:
        """Leave the world. A door with a connection also drops it."""
        self.leaving = True

    async def answered(self) -> None:  # noqa: B027
        """Wait for whatever it is doing about the events that it has heard."""

    async def ask(self, prompt: str, *, secret: bool = False) -> str:
        """One more line from the person, on a door that has one at a keyboard."""
        raise Usage("This door cannot ask for more input. Give everything in the one command.")

    async def edit(self, title: str, text: str, problem: str = "") -> str:
        """The text as the person saves it, from an editor that shows what was wrong before."""
        raise Usage("This door has no editor.")
