"""The private world of a sealed run: the world file's rooms, with no other players or edits."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from toolrooms.engine.access import Mountable
from toolrooms.engine.bounds import earliest
from toolrooms.engine.failures import NotFound
from toolrooms.engine.storage.cache import Cache
from toolrooms.world.layout import DIRECTIONS, Layout, Room
from toolrooms.world.mounts import EVERYWHERE
from toolrooms.world.plugin import Table
from toolrooms.world.problems import Problem
from toolrooms.world.session import Session
from toolrooms.world.spec import WorldSpec
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.items import UnmovedItems
from toolrooms.world.state.journal import Journal
from toolrooms.world.verb import Verb
from toolrooms.world.world import State, World

KEPT_IN_A_ROOM = ("look", "help", "commands", "read", "more")
"""The global verbs that a run keeps when it is confined to one room."""


class SealedLayout(Layout):
    """The world as its file has it, with only the verbs that are safe.

    With `only`, that room has no exits and no other room has verbs. The others stay listed, so
    that what they mount is still known to be theirs.
    """

    def __init__(
        self, written: WorldSpec, live: Layout, added: Collection[Verb], only: str | None = None
    ) -> None:
        self.only, self.added, ways = only, tuple(added), set[str]()
        if only:
            ways = {*written.rooms[only].exits, *DIRECTIONS, *DIRECTIONS.values()}
            shut = written.rooms[only].model_copy(update={"exits": {}})
            written = written.model_copy(update={"rooms": written.rooms | {only: shut}})
        plugins = [plugin.as_written() for plugin in live.plugins]
        super().__init__(written, plugins, live.file, strict=False)
        own = {verb.name: verb for verb in added}
        tables = [self.everywhere, *(room.verbs for room in self.rooms.values())]
        self.closed = {name for table in tables for name in table} | ways
        self.everywhere = _safe(self.everywhere, own) | own
        self.rooms = {
            name: replace(room, verbs=_safe(room.verbs, own)) for name, room in self.rooms.items()
        }
        self.closed -= {*self.everywhere, *self.homes}

    def _fill(self, table: Table) -> tuple[dict[str, Verb], list[Problem]]:
        if self.only and table.room and table.room_id != self.only:
            return {}, []
        verbs, problems = super()._fill(table)
        # Mark these before the room is filled, since a macro is as safe as its steps.
        if self.only and not table.room:
            for name in verbs.keys() - KEPT_IN_A_ROOM:
                verbs[name] = replace(verbs[name], safe=False)
        return verbs, problems

    def room(self, name: str, advice: str = "") -> Room:
        if self.only and self.named(name) is not self.rooms[self.only]:
            raise NotFound(f"This run has only the room {self.only}.")
        return super().room(name, advice)

    def own_verbs(self, entity: Entity) -> dict[str, Verb]:
        return {}


def _safe(verbs: Mapping[str, Verb], taken: Collection[str]) -> dict[str, Verb]:
    """The safe verbs. One that clashes with a run's own, such as `forecast`, gets `room_`."""
    kept = (
        verb.renamed(f"room_{verb.name}") if verb.word in taken else verb
        for verb in verbs.values()
        if verb.safe and verb.needs == "player"
    )
    return {verb.name: verb for verb in kept}


class SealedWorld(World):
    """One visitor's world. It shares the tools and their caches, and stores nothing of its own."""

    sealed = True

    def __init__(
        self, live: World, layout: SealedLayout, items: UnmovedItems, visitor: Entity
    ) -> None:
        state = State([visitor], items, Journal(live.store, keeping=False))
        super().__init__(layout, live.store, live.tools, state)
        self._live, self._only = live, layout.only
        self.online[visitor.id] = visitor

    def cache(self, room: str) -> Cache:
        return self._live.cache(room)

    def time_lock(self, entity: Entity, room: Room) -> datetime | None:
        return earliest(self.layout.spec.asof, room.spec.asof, entity.timelock)

    def may_use_mounted(self, entity: Entity | None, mountable: Mountable) -> bool:
        """Both the world file and the live world must allow it, since an edit may restrict it."""
        if self._only and (rooms := self.layout.mounted.get(mountable)):
            # A room that lists no engines has the corpora that the world lists for every room.
            as_written = self._only in rooms or (EVERYWHERE in rooms and mountable.kind == "corpus")
        else:
            as_written = super().may_use_mounted(entity, mountable)
        return as_written and self._live.may_use_mounted(entity, mountable)

    def is_public(self, room: Room) -> bool:
        return room.id == self._only if self._only else super().is_public(room)

    def may_use(self, entity: Entity, room: Room) -> bool:
        """A run has the room that it was given, even one for members. Else it is any player."""
        return room.id == self._only if self._only else super().may_use(entity, room)

    def may_see(self, entity: Entity, room: Room) -> bool:
        return room.id == self._only if self._only else super().may_see(entity, room)

    def barred(self, entity: Entity, layout: Layout) -> frozenset[str]:
        return layout.for_members

    def hides(self, entity: Entity, made_under: datetime | None) -> bool:
        return True

    def introduce(self, other: Entity) -> None:
        """Let the visitor see and speak to another run's, who stays in the room that it is in."""
        self.entities[other.name.lower()] = other
        self._present.setdefault(other.room, {})[other.id] = other

    def attach(self, session: Session) -> None:
        session.complete = True
        session.entity.sessions.append(session)

    def detach(self, session: Session) -> None:
        if session in session.entity.sessions:
            session.entity.sessions.remove(session)

    async def change(self, entity: Entity, *, way: str = "", **changes: Any) -> None:
        for name, value in changes.items():
            setattr(entity, name, value)
