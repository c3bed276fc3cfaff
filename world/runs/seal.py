"""What a visitor has in place of the live world: the world file's rooms, with nobody in them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from toolrooms.engine.access import Mountable
from toolrooms.engine.bounds import earliest
from toolrooms.engine.storage.cache import Cache
from toolrooms.world.layout import Layout, Room
from toolrooms.world.session import Session
from toolrooms.world.spec import WorldSpec
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.items import UnmovedItems
from toolrooms.world.state.journal import Journal
from toolrooms.world.verb import Verb
from toolrooms.world.world import State, World


class SealedLayout(Layout):
    """The world as its file has it, with only the verbs that are safe."""

    def __init__(self, written: WorldSpec, live: Layout, added: Collection[Verb]) -> None:
        plugins = [plugin.as_written() for plugin in live.plugins]
        super().__init__(written, plugins, live.file, strict=False)
        own = {verb.name: verb for verb in added}
        tables = [self.everywhere, *(room.verbs for room in self.rooms.values())]
        self.closed = {name for table in tables for name in table}
        self.everywhere = _safe(self.everywhere, own) | own
        self.rooms = {
            name: replace(room, verbs=_safe(room.verbs, own)) for name, room in self.rooms.items()
        }
        self.closed -= {*self.everywhere, *self.homes}

    def own_verbs(self, entity: Entity) -> dict[str, Verb]:
        return {}


def _safe(verbs: Mapping[str, Verb], taken: Collection[str]) -> dict[str, Verb]:
    """One that has the name of a run's own verb, as a weather service's may, gets another."""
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
        self._live, self.online[visitor.id] = live, visitor

    def cache(self, room: str) -> Cache:
        return self._live.cache(room)

    def time_lock(self, entity: Entity, room: Room) -> datetime | None:
        return earliest(self.layout.spec.asof, room.spec.asof, entity.timelock)

    def may_use_mounted(self, entity: Entity | None, mountable: Mountable) -> bool:
        """An edit may have closed what the world file leaves open."""
        as_written = super().may_use_mounted(entity, mountable)
        return as_written and self._live.may_use_mounted(entity, mountable)

    def barred(self, entity: Entity, layout: Layout) -> frozenset[str]:
        """A visitor is a member only of the room in which an admin opened its run."""
        return layout.for_members - {entity.home}

    def hides(self, entity: Entity, made_under: datetime | None) -> bool:
        return True

    def attach(self, session: Session) -> None:
        session.complete = True
        session.entity.sessions.append(session)

    def detach(self, session: Session) -> None:
        if session in session.entity.sessions:
            session.entity.sessions.remove(session)

    async def change(self, entity: Entity, *, way: str = "", **changes: Any) -> None:
        for name, value in changes.items():
            setattr(entity, name, value)
