"""Entities that only make requests: present from the first one until they have been idle."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import Context
from typing import NamedTuple

from toolrooms.engine.failures import Denied, Failure, RateLimited
from toolrooms.gateways.backlog import missed
from toolrooms.world.reply import Event
from toolrooms.world.session import Session
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.mail import Letter
from toolrooms.world.world import World

MAX_UNREAD_EVENTS = 200
MAX_OPEN_REQUESTS = 64


class Listener(NamedTuple):
    hear: Callable[[Event], None]
    ended: Callable[[], None]
    """Called if the visit ends first, as by `quit` or a ban."""


class Visit(Session):
    """An entity's session on one such door. Events wait here while nobody listens."""

    def __init__(self, entity: Entity, presence: "Presence", world: World) -> None:
        super().__init__(entity)
        self.door, self._presence, self.world = presence.door, presence, world
        self.listeners: list[Listener] = []
        self.requests = 0
        self.idle: asyncio.TimerHandle | None = None
        self._unread: deque[Event] = deque()
        self._missed = 0
        self._stirred = asyncio.Event()
        self._check: Callable[[], object] | None = None

    @property
    def deaf(self) -> bool:
        return not (self.listeners or self._presence.sink)

    def deliver(self, event: Event) -> None:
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

    def token_revoked(self) -> None:
        try:
            if self._check:
                self._check()
        except Failure:
            self.ended = Denied("The token was revoked.")

    def check_requests(self) -> None:
        if self.requests > MAX_OPEN_REQUESTS and self._presence.world.settings.rate_limits:
            message = f"{self.entity.name} already has {MAX_OPEN_REQUESTS} requests open."
            raise RateLimited(message, retry_after=1)

    @asynccontextmanager
    async def exclusively(self, check: Callable[[], object]) -> AsyncIterator[None]:
        """Hold the entity's command lock, unless it was put out while this request waited.

        `check` raises a Failure once the request's token no longer holds.
        """
        self.check_requests()
        async with self.entity.command_lock.held():
            if self.leaving:
                raise Denied(f"{self.entity.name} left the world before this command could run.")
            check()
            self._check = check
            try:
                yield
            finally:
                self._check = None
                if not self.leaving:  # The entity's other tokens share this visit.
                    self.ended = None

    def collect_mail(self) -> None:
        """Add the letters that wait in the store to what is unread here."""
        if self.world.sealed:
            return
        held = {event.key for event in self._unread if isinstance(event, Letter)}
        letters = self._presence.world.mail.waiting(self.entity)
        self._unread.extend(letter for letter in letters if letter.key not in held)

    def unconfirmed(self) -> Event | None:
        return None if self.world.sealed else self.world.mail.unconfirmed(self.entity)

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
        self._visits: dict[str, Visit] = {}

    @contextmanager
    def visit(self, entity: Entity, world: World | None = None) -> Iterator[Visit]:
        """The entity's session for one request or stream. Idle time runs from the last one.

        A run's visitor has a `world` of its own.
        """
        if arriving := entity.id not in self._visits:
            self._visits[entity.id] = arrival = Visit(entity, self, world or self.world)
            arrival.world.attach(arrival)
        visit = self._visits[entity.id]
        if visit.idle:
            visit.idle.cancel()
        visit.requests += 1
        try:
            if arriving and self.sink:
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

    def leave(self, entity: Entity) -> None:
        """End the entity's visit now, if it has one."""
        if visit := self._visits.get(entity.id):
            visit.close()

    def forget(self, visit: Visit) -> bool:
        """Take a visit out of the world; False if it was already out."""
        if self._visits.get(visit.entity.id) is not visit:
            return False
        del self._visits[visit.entity.id]
        visit.world.detach(visit)
        return True

    def close(self) -> None:
        for visit in list(self._visits.values()):
            visit.close()
