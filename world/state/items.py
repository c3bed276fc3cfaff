"""Where every item is. An item has one record, so it can be neither doubled nor lost."""

import asyncio
from collections.abc import Collection, Iterable

from toolrooms.engine.failures import NotFound
from toolrooms.engine.storage.store import Store
from toolrooms.engine.tasks import shielded
from toolrooms.world.spec import WorldSpec
from toolrooms.world.state.entity import PortableItem


def restocked(old: WorldSpec, new: WorldSpec) -> set[str]:
    """The rooms that came or went, or whose items changed."""
    before = old.rooms
    return (before.keys() ^ new.rooms.keys()) | {
        name
        for name, room in new.rooms.items()
        if (was := before.get(name, room)) is not room and was.items != room.items
    }


class Items:
    def __init__(self, store: Store, world: WorldSpec) -> None:
        self._store = store
        self._moving = asyncio.Lock()
        self._at: dict[str, dict[str, PortableItem]] = {}
        self._from: dict[str, list[PortableItem]] = {}
        self.version = 0
        """Goes up whenever an item moves or changes."""
        self._arrange(world, world.rooms, self._stored())

    def rearrange(self, world: WorldSpec, rooms: set[str]) -> None:
        """Follow a new layout, touching only the items from the `restocked` rooms, or in them."""
        if rooms:
            stored = self._stored()
            homes = {key.partition("/")[0] for key, at in stored.items() if at in rooms}
            self._arrange(world, sorted(rooms | homes), stored)

    def _stored(self) -> dict[str, str]:
        return {record["id"]: record["place"] for _, record in self._store.items(("item",))}

    def _arrange(self, world: WorldSpec, homes: Iterable[str], stored: dict[str, str]) -> None:
        """Put each item where it was left, or in its own room if that place is gone."""
        self.version += 1
        for home in homes:
            for item in self._from.pop(home, ()):
                del self._at[item.place][item.id]
            room = world.rooms.get(home)
            for key, spec in room.items.items() if room else ():
                name, item_id = spec.name or key.replace("_", " "), f"{home}/{key}"
                place = stored.get(item_id, home)
                if spec.fixed or not (place.startswith("@") or place in world.rooms):
                    place = home
                item = PortableItem(item_id, name, spec.description, spec.fixed, place)
                self._at.setdefault(place, {})[item_id] = item
                self._from.setdefault(home, []).append(item)

    def at(self, place: str) -> Collection[PortableItem]:
        here = self._at.get(place)
        return here.values() if here else ()

    def everything(self) -> list[PortableItem]:
        return [item for here in self._at.values() for item in here.values()]

    @shielded
    async def move(self, item: PortableItem, origin: str, place: str) -> None:
        async with self._moving:
            if item.id not in self._at.get(origin, ()):
                raise NotFound(f"The {item.name} is no longer there.")
            await self._store.put(("item", item.id), {"id": item.id, "place": place})
            # The world may have been rearranged meanwhile, from the record just written.
            if moved := self._at.get(origin, {}).pop(item.id, None):
                self.version += 1
                moved.place = place
                self._at.setdefault(place, {})[item.id] = moved

    async def send_home(self, place: str) -> None:
        """Return the items at a place to their own rooms, and forget any no longer defined."""
        for item in list(self.at(place)):
            await self.move(item, place, item.id.partition("/")[0])
        for item_id, at in self._stored().items():
            if at == place:
                await self._store.delete(("item", item_id))


class UnmovedItems(Items):
    """Items in their starting places, ignoring stored moves. For sealed runs."""

    def _stored(self) -> dict[str, str]:
        return {}
