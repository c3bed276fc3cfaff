"""One entity's connection to the world: a socket, a stream, or an in-process agent."""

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
    """The `read` and `more` state when a reply was made, so that its buttons keep working."""

    last_search: LastSearch | None
    more: tuple[datetime | None, Continuation] | None


class Errand(NamedTuple):
    """The task for which a resident makes a call."""

    cause: str
    """Identifies the task, and this call within it."""
    asker: str
    """Who began the chain of tasks. What is spent counts against their cap too."""
    closed_rooms: tuple[str, ...]
    """The restricted rooms in which the task has read something."""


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
    """Whether all its tool calls behave as if they had `complete:true`."""
    afresh = False
    """Whether its tool calls bypass the room's cache."""
    depth = 0
    """If set, how many hits its searches return, in place of a screenful."""
    scheduled = False
    """True for a watch or timed script, whose entity is a copy that must not be changed."""
    leaving = False
    """Set by `quit`: the door closes once the reply is sent."""
    ended: Failure | None = None
    """Set by `end`: the reply to every further command and step."""
    by_password = False
    """True if it logged in by password, so that changing the password ends it."""
    credential: Credential | None = None
    """The credential of the current command. Its limits apply to every step."""
    errand: Errand | None = None
    approved: Role | None = None
    """While it runs an approved call: the role of the person who approved it."""

    def __init__(self, entity: Entity) -> None:
        self.entity = entity
        self.running: dict[asyncio.Task[Any], Failure | None] = {}
        """The task of each command under way, with why it is being interrupted, if it is."""

    @property
    def limits(self) -> Limits:
        return self.credential.limits if self.credential else NO_LIMITS

    @property
    def attended(self) -> bool:
        """Whether a person is using it interactively, and not a program."""
        return False

    @property
    def by_program(self) -> bool:
        """Whether a program makes its calls: one with a token, or any MCP client."""
        return self.credential is not None or self.door == "mcp"

    def permit(self, what: str, effect: Effect) -> None:
        """Called before every change. Raises Denied if this session is read-only."""
        if self.limits.readonly:
            raise Denied(f"This access is read-only, and {what} may change something.")

    @abstractmethod
    def deliver(self, event: Event) -> None:
        """Take an event without waiting. Any queue behind this must be bounded."""

    def deliver_letter(self, letter: Letter) -> None:
        """Deliver a stored tell. A lossy door delays `received` until delivery is confirmed."""
        self.deliver(letter)
        letter.received()

    def call_held(self, number: int) -> None:  # noqa: B027
        """Called when a call is held for approval, even if a script then catches the error."""

    def refresh(self) -> None:  # noqa: B027
        """Called when the entity's room or preferences change."""

    def interrupt(self, why: Failure) -> int:
        """Cancel its running commands, except the caller's own. Each replies with `why`."""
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
        """End the session now, and interrupt its commands."""
        self.ended = why
        self.interrupt(why)
        self.close()

    def close(self) -> None:
        """Leave the world. A door with a connection also drops it."""
        self.leaving = True

    async def answered(self) -> None:  # noqa: B027
        """Wait until it has finished reacting to the events delivered so far."""

    async def ask(self, prompt: str, *, secret: bool = False) -> str:
        """Prompt the person for one more line. Only interactive doors support this."""
        raise Usage("This door cannot ask for more input. Give everything in the one command.")

    async def edit(self, title: str, text: str, problem: str = "") -> str:
        """Open an editor and return the saved text. `problem` is why the last try was refused."""
        raise Usage("This door has no editor.")
