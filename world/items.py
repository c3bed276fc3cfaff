"""Where every item is. An item has one record, so it can be neither doubled nor lost."""

import asyncio
from collections.abc import Collection
from typing import TYPE_CHECKING

from engine.failures import NotFound
from engine.store import Store
from world.entity import Item

if TYPE_CHECKING:
    from world.layout import Layout


class Items:
    def __init__(self, store: Store, layout: "Layout") -> None:
        self._store = store
        self._moving = asyncio.Lock()
        self._at: dict[str, dict[str, Item]] = {}
        self.arrange(layout)

    def arrange(self, layout: "Layout") -> None:
        """Put each item where it was left, or in its own room if that place is gone."""
        stored = {record["id"]: record["place"] for _, record in self._store.items(("item",))}
        self._at = {}
        for room in layout.rooms.values():
            for key, spec in room.spec.items.items():
                name, item_id = spec.name or key.replace("_", " "), f"{room.id}/{key}"
                place = stored.get(item_id, room.id)
                if spec.fixed or not (place.startswith("@") or place in layout.rooms):
                    place = room.id
                item = Item(item_id, name, spec.description, spec.fixed, place)
                self._at.setdefault(place, {})[item_id] = item

    def rearrange(self, old: "Layout", new: "Layout") -> None:
        """The same, but only if a room has come or gone, or its items have changed."""
        before = old.rooms
        if len(before) != len(new.rooms) or any(
            name not in before or room.spec.items != before[name].spec.items
            for name, room in new.rooms.items()
            if before.get(name) is not room
        ):
            self.arrange(new)

    def at(self, place: str) -> Collection[Item]:
        here = self._at.get(place)
        return here.values() if here else ()

    def everything(self) -> list[Item]:
        return [item for here in self._at.values() for item in here.values()]

    async def move(self, item: Item, origin: str, place: str) -> None:
        async def commit() -> None:
            async with self._moving:
                if item.id not in self._at.get(origin, ()):
                    raise NotFound(f"The {item.name} is no longer there.")
                await self._store.put(("item", item.id), {"id": item.id, "place": place})
                # The world may have been rearranged meanwhile, from the record just written.
                if moved := self._at.get(origin, {}).pop(item.id, None):
                    moved.place = place
                    self._at.setdefault(place, {})[item.id] = moved

        await asyncio.shield(commit())  # Memory must follow the store even if the caller leaves.
