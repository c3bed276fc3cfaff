"""Entities that only make requests: present from the first one until they have been idle."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import Context
from typing import NamedTuple

from engine.failures import Denied, Failure, RateLimited
from engine.observability.logs import log
from world.reply import Event
from world.session import Session
from world.state.entity import Entity
from world.world import World

MAX_UNREAD_EVENTS = 200
MAX_OPEN_REQUESTS = 64


class Listener(NamedTuple):
    hear: Callable[[Event], None]
    ended: Callable[[], None]
    """Called if the visit ends first, as by `quit` or a ban."""


class Visit(Session):
    """An entity's session on one such door. Events wait here while nobody listens."""

    def __init__(self, entity: Entity, presence: "Presence") -> None:
        super().__init__(entity)
        self.door, self._presence = presence.door, presence
        self.listeners: list[Listener] = []
        self.requests = 0
        self.idle: asyncio.TimerHandle | None = None
        self._unread: deque[tuple[Event, bool]] = deque()
        """Each with whether it is a tell that no other session has shown."""
        self._missed = 0
        self._stirred = asyncio.Event()
        self._collecting = asyncio.Lock()

    @property
    def deaf(self) -> bool:
        return not (self.listeners or self._presence.sink)

    def deliver(self, event: Event) -> None:
        if self._presence.sink:
            self._presence.sink(self.entity, event)
        for listener in tuple(self.listeners):
            listener.hear(event)
        if self.deaf:
            self._unread.append((event, event.type == "tell" and self._alone_holds()))
            if len(self._unread) > MAX_UNREAD_EVENTS:
                self._drop_oldest()
            self._stirred.set()

    def close(self) -> None:
        """End the visit now. An unread tell becomes mail."""
        self.leaving = True
        self._stirred.set()
        if self.idle:
            self.idle.cancel()
        if self._presence.forget(self):
            while self._unread:
                self._drop_oldest()
            for listener in tuple(self.listeners):
                listener.ended()

    def check_requests(self) -> None:
        if self.requests > MAX_OPEN_REQUESTS and self._presence.world.settings.rate_limits:
            message = f"{self.entity.name} already has {MAX_OPEN_REQUESTS} requests open."
            raise RateLimited(message, retry_after=1)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Hold the entity's turn, unless it was put out while this request waited."""
        self.check_requests()
        await self.entity.turn.take()
        try:
            if self.leaving:
                raise Denied(f"{self.entity.name} left the world before this command's turn.")
            yield
        finally:
            self.entity.turn.release()

    async def collect_mail(self) -> None:
        """Hear each waiting letter once, even one that is still on its way to the store."""
        async with self._collecting:
            await self._presence.kept()
            await self._presence.world.mail.deliver(self)

    async def wait_for_unread(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (self._unread or self.leaving):
                    self._stirred.clear()
                    await self._stirred.wait()

    def take_unread(self) -> list[Event]:
        """What has waited, led by a `missed` event if some of it was dropped."""
        events = [event for event, _ in self._unread]
        if self._missed:
            text = f"{self._missed} earlier events were dropped unread."
            events.insert(0, Event("missed", text, {"count": self._missed}))
        self._unread.clear()
        self._missed = 0
        return events

    def _drop_oldest(self) -> None:
        event, owed = self._unread.popleft()
        if owed:
            self._presence.keep(self.entity, event)
        else:
            self._missed += 1

    def _alone_holds(self) -> bool:
        sessions = self.entity.sessions
        return sessions[:1] == [self] and all(isinstance(s, Visit) and s.deaf for s in sessions)


class Presence:
    """The visits of one door. With a `sink`, every event goes to it and none waits."""

    def __init__(
        self, world: World, door: str, sink: Callable[[Entity, Event], None] | None = None
    ) -> None:
        self.world, self.door, self.sink = world, door, sink
        self._visits: dict[str, Visit] = {}
        self._keeping: set[asyncio.Task[None]] = set()

    @contextmanager
    def visit(self, entity: Entity) -> Iterator[Visit]:
        """The entity's session for one request or stream. Idle time runs from the last one."""
        visit = self._visits.get(entity.id)
        if visit is None:
            visit = self._visits[entity.id] = Visit(entity, self)
            self.world.attach(visit)
        if visit.idle:
            visit.idle.cancel()
        visit.requests += 1
        try:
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
        self.world.detach(visit)
        return True

    def keep(self, entity: Entity, tell: Event) -> None:
        """Turn an unread tell into mail, since its sender was told that it arrived."""
        task = asyncio.create_task(self._keep(entity, tell), context=Context())
        self._keeping.add(task)
        task.add_done_callback(self._keeping.discard)

    async def kept(self) -> None:
        if self._keeping:
            await asyncio.wait(self._keeping)

    async def close(self) -> None:
        for visit in list(self._visits.values()):
            visit.close()
        await self.kept()

    async def _keep(self, entity: Entity, tell: Event) -> None:
        try:
            sender = self.world.entity(tell.data["name"])
            await self.world.mail.keep(sender, entity, tell.data["message"])
        except Failure as failure:
            log.warning("unread tell lost", name=entity.name, cause=failure.message)
