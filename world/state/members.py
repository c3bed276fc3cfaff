"""Who is a member of which room: its `members:`, and the invitations since."""

from collections.abc import Iterable

from toolrooms.engine.storage.store import Store
from toolrooms.engine.tasks import shielded
from toolrooms.world.spec import RoomSpec, WorldSpec
from toolrooms.world.state.records import fields_of, versioned

_TABLE = "member"


class Members:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._changed: dict[str, dict[str, str | None]] = {}
        """For each room and entity, who invited them; None for a named member who was put out."""
        for key, record in store.items((_TABLE,)):
            self._changed.setdefault(key[1], {})[key[2]] = fields_of(key, record)["invited_by"]

    def has(self, room: str, spec: RoomSpec, entity_id: str) -> bool:
        changed = self._changed.get(spec.stored_as(room), {})
        if entity_id in changed:
            return changed[entity_id] is not None
        return entity_id in (spec.members or ())

    def of(self, room: str, spec: RoomSpec) -> list[str]:
        names = {*(spec.members or ()), *self._changed.get(spec.stored_as(room), ())}
        return sorted(name for name in names if self.has(room, spec, name))

    def invited_by(self, room: str, spec: RoomSpec, entity_id: str) -> str | None:
        return self._changed.get(spec.stored_as(room), {}).get(entity_id)

    async def add(self, room: str, spec: RoomSpec, entity_id: str, by: str) -> None:
        await self._set(spec.stored_as(room), entity_id, by, entity_id not in (spec.members or ()))

    async def remove(self, room: str, spec: RoomSpec, entity_id: str) -> None:
        await self._set(spec.stored_as(room), entity_id, None, entity_id in (spec.members or ()))

    @shielded
    async def reset(self, room: str, spec: RoomSpec) -> None:
        """Forget every invitation and removal, so that the members are exactly those named."""
        key = spec.stored_as(room)
        await self._store.write(lambda txn: txn.clear((_TABLE, key)))
        self._changed.pop(key, None)

    async def forget(self, entity_id: str, rooms: Iterable[tuple[str, RoomSpec]]) -> None:
        """Drop a removed account's memberships, so that a new one of that name inherits none."""
        for room, changed in list(self._changed.items()):
            for guest, by in list(changed.items()):
                if by is not None and entity_id in (guest, by):
                    await self._set(room, guest, "", differs=guest != entity_id)
        for room, spec in rooms:
            if entity_id in (spec.members or ()):
                await self.remove(room, spec, entity_id)

    @shielded
    async def _set(self, room: str, entity_id: str, by: str | None, differs: bool) -> None:
        """Store only differences from `members:`, so that removing a name there takes effect."""
        key, changed = (_TABLE, room, entity_id), self._changed.setdefault(room, {})
        if differs:
            await self._store.put(key, versioned({"invited_by": by}))
            changed[entity_id] = by
        else:
            await self._store.delete(key)
            changed.pop(entity_id, None)

    def written_into(self, world: WorldSpec) -> WorldSpec:
        """The world with each room's `members` as invitations have left it. New ones come last."""
        rooms = {}
        for name, room in world.rooms.items():
            if room.members is not None:
                listed = dict.fromkeys([*room.members, *self.of(name, room)])
                members = [one for one in listed if self.has(name, room, one)]
                rooms[name] = room.model_copy(update={"members": members})
        return world.model_copy(update={"rooms": world.rooms | rooms})

    async def settle(self, world: WorldSpec) -> None:
        """Drop the stored invitations and removals that `members:` now reflects."""
        for name, room in world.rooms.items():
            key = room.stored_as(name)
            for entity_id in list(self._changed.get(key, ())) if room.members is not None else ():
                if self.has(name, room, entity_id) == (entity_id in (room.members or ())):
                    await self._set(key, entity_id, None, differs=False)
