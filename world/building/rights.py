"""Who may make an edit. It is judged by its effect, so a revert can do no more than a verb."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from engine.failures import Denied
from world.spec import RoomSpec
from world.state.entity import CODE_GATE, Entity

if TYPE_CHECKING:
    from world.layout import Layout, Room

_NO_ROOM = RoomSpec(title="None")
# With one of these hidden, a room could trap its visitors or overhear them.
_RESERVED = frozenset(
    {"build", "connect", "go", "goto", "grant", "help", "look", "macro", "password", "quit"}
    | {"revoke", "say", "set", "tell", "timelock", "token"}
)


def reserved_in(room: "Room | None") -> set[str]:
    """The built-in verbs that a room hides, and that only the world file may."""
    return {name.partition(" ")[0] for name in room.verbs} & _RESERVED if room else set()


def authorise(entity: Entity, old: "Layout", new: "Layout", rooms: Collection[str]) -> None:
    """Raises Denied."""
    if entity.may("admin"):
        return
    ways_changed = False
    for name in rooms:
        before, after = (layout.spec.rooms.get(name, _NO_ROOM) for layout in (old, new))
        if before is after:
            continue
        if name in old.rooms and not old.open_to(entity.role, old.rooms[name]):
            raise Denied(f"{name} is closed to a {entity.role}, so you cannot change it.")
        if not entity.may(after.role) or _closed(entity, before) != _closed(entity, after):
            raise Denied("Only an admin can make, change or remove what is locked to admins.")
        if _trusted(before) != _trusted(after):
            raise Denied(
                f"That changes the connectors, macros, agents or Python kits of {name}, "
                "which needs the admin role."
            )
        if _scripts(before) != _scripts(after) and not entity.may(CODE_GATE):
            raise Denied(f"That changes the scripts of {name}, which needs the {CODE_GATE} gate.")
        ways_changed |= before.exits != after.exits
    if ways_changed:
        for name in old.rooms.keys() - old.reachable(entity.role):
            closed = not old.open_to(entity.role, old.rooms[name])
            if closed and name in new.rooms and new.open_to(entity.role, new.rooms[name]):
                raise Denied(f"That would open {name}, which is closed to a {entity.role}.")


def _closed(entity: Entity, room: RoomSpec) -> object:
    exits = {way: leads for way, leads in room.exits.items() if not entity.may(leads.role)}
    return exits, {name: each for name, each in room.commands.items() if not entity.may(each.role)}


def _trusted(room: RoomSpec) -> tuple[Any, ...]:
    kits = [kit for kit in room.tools if ":" in kit.use or "connector" in kit.options]
    return kits, room.connectors, room.macros, room.agents


def _scripts(room: RoomSpec) -> tuple[Any, ...]:
    return room.commands, room.on_enter, room.on_say
