"""Keeping a destroyed room's history and data private to its former members."""

from toolrooms.engine.storage.store import Store
from toolrooms.world.building.history import History, Version
from toolrooms.world.call import Call
from toolrooms.world.spec import WorldSpec


def next_generation(store: Store, written: WorldSpec, history: History, name: str) -> int:
    """A new room's generation: 0 if its id was never used, and otherwise an unused number."""
    if filed := written.rooms.get(name):
        return filed.generation + len(history.versions) + 1
    return len(history.versions) + 1 if name in history.by_room or _left_data(store, name) else 0


def _left_data(store: Store, name: str) -> bool:
    """Whether the store holds data of a room that was removed from the world file."""
    prefixes = [(table, name) for table in ("room-store", "room-macro", "member")]
    with store.reading() as txn:
        if any(next(txn.keys(prefix), None) for prefix in (("board", f"room:{name}"), *prefixes)):
            return True
        return any(watch["room"] == name for _, watch in txn.items(("watch",)))


def was_closed_to(
    call: Call, written: WorldSpec, history: History, name: str, generation: int
) -> bool:
    """Whether a room that is gone had members, and did not name the caller and every author."""
    filed = written.rooms.get(name)
    members = filed.members if filed and filed.generation == generation else None
    for version in history.by_room.get(name, ()):
        for change in version.changes if version.generation(name) == generation else ():
            # An edit that set members counts even if reverted; one that lifted them does not.
            counts = change.value is not None or version.number not in history.undone
            if change[:2] == (name, ("members",)) and counts:
                members = change.value
    return members is not None and not call.is_admin_or_among(members)


def shown_to(
    call: Call, written: WorldSpec, history: History, versions: list[Version]
) -> list[Version]:
    """The versions, less those that touch a room, present or past, that is closed to the caller."""

    def is_hidden(name: str, generation: int) -> bool:
        room = call.world.layout.rooms.get(name)
        if room and room.spec.generation == generation:
            return not call.may_see(room)
        return was_closed_to(call, written, history, name, generation)

    rooms = [{(name, one.generation(name)) for name in one.rooms} for one in versions]
    hidden = {room for room in set().union(*rooms) if is_hidden(*room)}
    return [one for one, its in zip(versions, rooms, strict=True) if hidden.isdisjoint(its)]
