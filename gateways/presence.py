"""Entities that only make requests: present from the first one until they have been idle."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import Context
from typing import NamedTuple

from toolrooms.engine.failures import Denied, NotFound, RateLimited
from toolrooms.gateways.backlog import missed
from toolrooms.world.reply import Event
from toolrooms.world.session import Session
from toolrooms.world.state.credential import Credential
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.mail import Letter
from toolrooms.world.world import World

MAX_UNREAD_EVENTS = 200
MAX_OPEN_REQUESTS = 64
_ROOM_EVENTS = {"say", "emote", "arrive", "leave", "get", "drop", "give", "script", "kick", "ban"}
"""What happens in a room, and why a visit to it ends. The rest is for the account as a whole."""


class Listener(NamedTuple):
    hear: Callable[[Event], None]
    ended: Callable[[], None]
    """Called if the visit ends first, as by `quit` or a ban."""


class Visit(Session):
    """An entity's session on one such door. Events wait here while nobody listens."""

    def __init__(
        self, entity: Entity, presence: "Presence", world: World, room: str | None
    ) -> None:
        super().__init__(entity)
        self.room = room
        """Set if its tokens are for one room. It then hears nothing but that room."""
        self.door, self._presence, self.world = presence.door, presence, world
        self.listeners: list[Listener] = []
        self.requests = 0
        self.idle: asyncio.TimerHandle | None = None
        self._unread: deque[Event] = deque()
        self._missed = 0
        self._stirred = asyncio.Event()

    @property
    def deaf(self) -> bool:
        return not (self.listeners or self._presence.sink)

    def deliver(self, event: Event) -> None:
        if self.room and not (self.entity.room == self.room and event.type in _ROOM_EVENTS):
            return
        if self._presence.sink:
            self._presence.sink(self.entity, event)
        for listener in tuple(self.listeners):
            listener.hear(event)
        if self.deaf:
            self._unread.append(event)
            # A letter that is dropped here still waits in the store.
            if len(self._unread) > MAX_UNREAD_EVENTS and not isinstance(
                self._unread.popleft(), Letter
            ):
                self._missed += 1
            self._stirred.set()

    def deliver_letter(self, letter: Letter) -> None:
        """Whichever stream, sink or reply sends it on says that it was sent."""
        self.deliver(letter)

    def close(self) -> None:
        self.leaving = True
        self._stirred.set()
        if self.idle:
            self.idle.cancel()
        if self._presence.forget(self):
            for listener in tuple(self.listeners):
                listener.ended()

    def check_requests(self) -> None:
        if self.requests > MAX_OPEN_REQUESTS and self._presence.world.settings.rate_limits:
            message = f"{self.entity.name} already has {MAX_OPEN_REQUESTS} requests open."
            raise RateLimited(message, retry_after=1)

    @asynccontextmanager
    async def exclusively(self, credential: Credential | None) -> AsyncIterator[None]:
        """Hold the entity's command lock for a request, under the limits of its credential.

        Raises a Failure if the credential ended, or the entity was put out, during the wait.
        """
        self.check_requests()
        async with self.entity.command_lock.held():
            if self.leaving:
                raise Denied(f"{self.entity.name} left the world before this command could run.")
            if credential:
                credential.check()
            if self.room and self.entity.room != self.room:
                await self._enter(self.room)
            self.credential = credential
            try:
                yield
            finally:
                self.credential = None  # The entity's other tokens share this visit.

    async def _enter(self, name: str) -> None:
        room = self.world.layout.rooms.get(name)
        if room is None:
            raise NotFound(f"This token is for the room {name}, which this world does not have.")
        if not self.world.may_use(self.entity, room):
            raise Denied(f"This token is for the room {name}, which is closed to its account.")
        await self.world.change(self.entity, room=name)

    @property
    def gets_mail(self) -> bool:
        return not (self.world.sealed or self.room)

    def collect_mail(self) -> None:
        """Add the letters that wait in the store to what is unread here."""
        if not self.gets_mail:
            return
        held = {event.key for event in self._unread if isinstance(event, Letter)}
        letters = self._presence.world.mail.waiting(self.entity)
        self._unread.extend(letter for letter in letters if letter.key not in held)

    def unconfirmed(self) -> Event | None:
        return self.world.mail.unconfirmed(self.entity) if self.gets_mail else None

    async def wait_for_unread(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (self._unread or self.leaving):
                    self._stirred.clear()
                    await self._stirred.wait()

    def take_unread(self) -> list[Event]:
        """What has waited, led by a `missed` event if some of it was dropped."""
        events = [missed(self._missed), *self._unread] if self._missed else [*self._unread]
        self._unread.clear()
        self._missed = 0
        return events


class Presence:
    """The visits of one door. With a `sink`, every event goes to it and none waits."""

    def __init__(
        self, world: World, door: str, sink: Callable[[Entity, Event], None] | None = None
    ) -> None:
        self.world, self.door, self.sink = world, door, sink
        self._visits: dict[tuple[str, str | None], Visit] = {}
        """By entity, and by the room to which its tokens are limited."""

    @contextmanager
    def visit(
        self, entity: Entity, world: World | None = None, room: str | None = None
    ) -> Iterator[Visit]:
        """The entity's session for one request or stream. Idle time runs from the last one.

        A run's visitor has a `world` of its own. `room` is the limit of the request's token.
        """
        key = entity.id, room
        if arriving := key not in self._visits:
            self._visits[key] = arrival = Visit(entity, self, world or self.world, room)
            arrival.world.attach(arrival)
        visit = self._visits[key]
        if visit.idle:
            visit.idle.cancel()
        visit.requests += 1
        try:
            if arriving and self.sink and visit.gets_mail:
                self.world.mail.hand_over(visit)
            yield visit
        finally:
            visit.requests -= 1
            if visit.leaving:
                visit.close()
            elif not visit.requests:
                visit.idle = asyncio.get_running_loop().call_later(
                    self.world.settings.idle_seconds, visit.close, context=Context()
                )

    def leave(self, entity: Entity, room: str | None) -> None:
        """End the entity's visit now, if it has one."""
        if visit := self._visits.get((entity.id, room)):
            visit.close()

    def forget(self, visit: Visit) -> bool:
        """Take a visit out of the world; False if it was already out."""
        key = visit.entity.id, visit.room
        if self._visits.get(key) is not visit:
            return False
        del self._visits[key]
        visit.world.detach(visit)
        return True

    def close(self) -> None:
        for visit in list(self._visits.values()):
            visit.close()
