"""The live world: who is where and who hears what. Changes are stored before they are applied."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Protocol, Self

from toolrooms.engine.access import Mountable
from toolrooms.engine.bounds import earliest
from toolrooms.engine.effects import Action
from toolrooms.engine.failures import Denied, NotFound
from toolrooms.engine.storage.cache import Cache
from toolrooms.engine.storage.store import Store
from toolrooms.engine.tasks import shielded
from toolrooms.engine.text import shorten, suggestion
from toolrooms.engine.tools import Tools
from toolrooms.world.accounts.accounts import REMOVED, Accounts
from toolrooms.world.call import Call
from toolrooms.world.layout import Layout, Room
from toolrooms.world.mounts import EVERYWHERE
from toolrooms.world.problems import Problem
from toolrooms.world.reply import Event
from toolrooms.world.session import Session
from toolrooms.world.spec import WorldSpec
from toolrooms.world.state import ideas
from toolrooms.world.state.entity import Entity, Role
from toolrooms.world.state.items import Items, restocked
from toolrooms.world.state.journal import Journal
from toolrooms.world.state.mail import Mail
from toolrooms.world.state.members import Members


class State(NamedTuple):
    """What a world begins with."""

    entities: list[Entity]
    items: Items
    journal: Journal

    @classmethod
    def stored(cls, store: Store, spec: WorldSpec) -> Self:
        entities = [Entity(**record) for _, record in store.items(("entity",))]
        for entity in entities:
            if entity.room not in spec.rooms:
                entity.room = spec.start
        return cls(entities, Items(store, spec), Journal(store))


class Listening(Protocol):
    """Hooks for residents, which store a message before the speaker's command returns."""

    async def overheard(self, call: Call, message: str) -> None: ...

    async def told(self, call: Call, other: Entity, message: str) -> bool:
        """True if a resident took the tell, so that it need not be stored as mail."""


class World:
    sealed = False
    """True for the private world of a sealed run."""

    def __init__(
        self, layout: Layout, store: Store, tools: Tools, state: State | None = None
    ) -> None:
        """Without a `state`, it begins with what the store holds."""
        self.layout, self.store, self.tools = layout, store, tools
        self.settings, self.clock, self.ledger = tools.settings, tools.clock, tools.spend
        self._began = self.clock.monotonic()
        entities, self.items, self.journal = state or State.stored(store, layout.spec)
        self.entities = {entity.id: entity for entity in entities}
        if not self.sealed:  # No verb that a sealed run may use needs these.
            self.accounts = Accounts(self)
            self.mail = Mail(store, self.clock)
            self.members = Members(store)
        self.online: dict[str, Entity] = {}
        self.withheld: Collection[Mountable] = ()
        """Restricted resources of destroyed rooms. Only admins may use them until remounted."""
        self.hold: Callable[[Call, Action, Role], Awaitable[None]] | None = None
        """Stores a call and raises HeldForApproval. None in a run, where nobody can approve."""
        self.residents: Listening | None = None
        self.arranging = asyncio.Lock()
        self._present: dict[str, dict[str, Entity]] = {}
        self.comings: Counter[str] = Counter()
        """For each room, a count of arrivals and departures."""
        self._caches: dict[str, Cache] = {}

    @property
    def started(self) -> datetime:
        """When the server started, by the current wall clock."""
        return self.clock.now() - timedelta(seconds=self.clock.monotonic() - self._began)

    @property
    def start_room(self) -> str:
        return self.layout.spec.start

    def room_id(self, name: str) -> str:
        return self.layout.room(name).id

    def lists_member(self, entity_id: str) -> bool:
        """Whether an account of this name would be a member of some room."""
        rooms = self.layout.spec.rooms
        return any(self.members.has(n, rooms[n], entity_id) for n in self.layout.for_members)

    def entity(self, name: str) -> Entity:
        if found := self.entities.get(name.lower()):
            return found
        raise NotFound(f"Nobody is called {shorten(name, 40)}.{suggestion(name, self.online)}")

    def present(self, room: str) -> Collection[Entity]:
        here = self._present.get(room)
        return here.values() if here else ()

    def cache(self, room: str) -> Cache:
        if room not in self._caches:
            limit = self.settings.cache_bytes
            self._caches[room] = Cache(self.store, self.clock, room, limit)
        return self._caches[room]

    def caches(self) -> Collection[Cache]:
        """The room caches used since the server started."""
        return self._caches.values()

    def time_lock(self, entity: Entity, room: Room) -> datetime | None:
        """The earliest of the world's, the room's and the account's locks, if it is past."""
        if not (self.layout.spec.asof or room.spec.asof or entity.timelock):
            return None
        lock = earliest(self.layout.spec.asof, room.spec.asof, entity.timelock)
        return lock if lock and lock <= self.clock.now() else None

    def hides(self, entity: Entity, made_under: datetime | None) -> bool:
        """Whether the account's time lock hides content made under a later lock, or under none."""
        lock = entity.timelock
        if lock is None or lock > self.clock.now():
            return False
        return made_under is None or made_under > lock

    def is_public(self, room: Room) -> bool:
        """Whether everyone may use the room.

        Most rooms are public, which saves per-entity checks.
        """
        layout = self.layout
        return room.id == layout.spec.start or layout.open_to("player", room, layout.for_members)

    def may_use(self, entity: Entity, room: Room) -> bool:
        """Whether the entity may use the room's verbs, items and chat, wherever it is now."""
        if self.is_public(room) or room.id == entity.home:
            return True
        return self.layout.open_to(entity.role, room, self.barred(entity, self.layout))

    def may_use_mounted(self, entity: Entity | None, mountable: Mountable) -> bool:
        """Whether no room mounts it, or the entity may use one that does.

        With no entity, whether everyone may use it.
        """
        layout = self.layout
        if mountable in self.withheld and mountable not in layout.mounted:
            return entity is not None and entity.may("admin")
        if layout.is_open(mountable):
            return True
        if entity is None:
            return False
        rooms = [name for name, role in layout.mounted[mountable].items() if entity.may(role)]
        if EVERYWHERE in rooms:
            return True
        # A resident serves everyone in its room, so it may use only what that room mounts.
        if entity.home:
            return entity.home in rooms
        barred = self.barred(entity, layout)
        return any(layout.admits(entity.role, name, barred) for name in rooms)

    def barred(self, entity: Entity, layout: Layout) -> frozenset[str]:
        """The members-only rooms that the entity is not a member of."""
        rooms, has = () if entity.may("admin") else layout.for_members, self.members.has
        return frozenset(n for n in rooms if not has(n, layout.spec.rooms[n], entity.id))

    def may_see(self, entity: Entity, room: Room) -> bool:
        """Whether the entity may read about the room. Only member lists hide one; roles do not."""
        return not self.layout.is_private(room) or self.may_use(entity, room)

    def check_use(self, entity: Entity, room: Room) -> None:
        if not self.may_use(entity, room):
            way = f"Leave by an exit, or type: goto {self.start_room}"
            raise Denied(f"{room.spec.title} is now closed to you. {way}")

    async def relayout(self, *rooms: str) -> list[Problem]:
        """Rebuild the verbs of these rooms, or of all rooms, and return any problems.

        It waits for any edit under way, so a plugin's `changed` must not wait for it.
        """
        async with self.arranging:
            old = self.layout
            afresh = set(rooms) or old.rooms
            await self.adopt(await asyncio.to_thread(old.revised, old.spec, afresh))
            return self.layout.problems

    async def adopt(self, layout: Layout) -> None:
        """Switch to a new layout, with `arranging` held.

        Anyone in a removed room goes to the start.
        """
        old = self.layout

        def survey() -> set[str]:
            # Fill these caches now, so that the next `look` or search need not wait for them.
            layout.reachable("player", layout.for_members)
            _ = layout.closed_mountables
            return restocked(old.spec, layout.spec)

        rooms = await asyncio.to_thread(survey)
        self.layout = layout
        self.items.rearrange(layout.spec, rooms)
        moved = [entity for entity in self.entities.values() if entity.room not in layout.rooms]
        for entity in moved:
            self._present.pop(entity.room, None)
            entity.room = layout.spec.start
            if entity.id in self.online:
                self._enter(entity, "arrives")
                text = f"The room is gone. You are now in {layout.rooms[entity.room].spec.title}."
                self.notify(entity, Event("moved", text, {"room": entity.room}))
        for plugin in layout.plugins:
            plugin.changed(old, layout)
        # Ignore a failed write: start-up would move them again.
        await asyncio.gather(*map(self.change, moved), return_exceptions=True)

    def attach(self, session: Session) -> None:
        """An entity is present for as long as it has a session."""
        entity = session.entity
        entity.sessions.append(session)
        if entity.id not in self.online:
            self.online[entity.id] = entity
            self._enter(entity, "has connected")

    def detach(self, session: Session) -> None:
        entity = session.entity
        if session in entity.sessions:
            entity.sessions.remove(session)
            if not entity.sessions:
                del self.online[entity.id]
                self._leave(entity, "has disconnected")
                for plugin in self.layout.plugins:
                    plugin.left(entity)

    def put_out(self, sessions: Iterable[Session], event: Event) -> None:
        """Tell each session why, and end it with whatever it is running."""
        for session in list(sessions):
            session.deliver(event)
            session.end(Denied(event.text))
            self.detach(session)

    def notify(self, entity: Entity, event: Event) -> None:
        for session in entity.sessions:
            session.deliver(event)

    def announce(self, room: str, event: Event, but: Collection[Entity] = ()) -> None:
        place = self.layout.rooms.get(room)
        private = place if place and self.layout.is_private(place) else None
        for entity in self.present(room):
            if entity not in but and (not private or self.may_use(entity, private)):
                for session in entity.sessions:
                    session.deliver(event)

    def speak(self, speaker: Entity, event: Event) -> None:
        """Deliver speech to the others in the room, unless they ignore the speaker.

        Raises Denied.
        """
        name, room = speaker.id, self.layout.rooms[speaker.room]
        if not (public := self.is_public(room)):
            self.check_use(speaker, room)
        for entity in self.present(room.id):
            if (
                entity is not speaker
                and name not in entity.ignoring
                and (public or self.may_use(entity, room))
            ):
                for session in entity.sessions:
                    session.deliver(event)

    @shielded
    async def change(self, entity: Entity, *, way: str = "", **changes: Any) -> None:
        """Store new values of an entity's fields, then apply them. `way` names the exit taken."""
        async with entity.saving:
            if self.entities.get(entity.id) is not entity:
                raise NotFound(f"The account {entity.name} has been removed.")
            await self.store.put(("entity", entity.id), entity.record() | changes)
            moves = "room" in changes and entity.id in self.online
            if moves:
                self._leave(entity, f"leaves {way}".strip())
            for name, value in changes.items():
                setattr(entity, name, value)
            if entity.room not in self.layout.rooms:  # Removed during the commit.
                entity.room = self.layout.spec.start
            if moves:
                self._enter(entity, "arrives")
            for session in entity.sessions:
                session.refresh()

    async def clear_removed(self) -> None:
        """Delete the data of removed accounts. The plugins must be running."""
        for key, name in self.store.items((REMOVED,)):
            gone = key[1]
            await self.mail.forget(gone)
            await self.items.send_home(f"@{gone}")
            await ideas.disown(self.store, name)
            for other in [one for one in self.entities.values() if gone in one.ignoring]:
                await self.change(other, ignoring=[n for n in other.ignoring if n != gone])
            for plugin in self.layout.plugins:
                await plugin.account_removed(gone)
            await self.members.forget(gone, self.layout.spec.rooms.items())
            await self.journal.forget(gone)
            await self.store.delete(key)

    def _enter(self, entity: Entity, how: str) -> None:
        self.announce(entity.room, Event("arrive", f"{entity.name} {how}.", {"name": entity.name}))
        self._present.setdefault(entity.room, {})[entity.id] = entity
        self.comings[entity.room] += 1

    def _leave(self, entity: Entity, how: str) -> None:
        del self._present[entity.room][entity.id]
        self.comings[entity.room] += 1
        self.announce(entity.room, Event("leave", f"{entity.name} {how}.", {"name": entity.name}))
