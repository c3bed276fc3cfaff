"""Who may make an edit. Its effect is what is checked, so a revert needs the same rights."""

from collections.abc import Callable, Collection
from typing import Any

from toolrooms.engine.failures import Denied
from toolrooms.engine.search.registry import corpus_names
from toolrooms.world.call import Call
from toolrooms.world.layout import Layout
from toolrooms.world.mounts import mounted_in
from toolrooms.world.spec import RoomSpec
from toolrooms.world.spec.commands import CommandSpec
from toolrooms.world.spec.kits import Mount
from toolrooms.world.state.entity import CODE_GATE


def authorise(
    call: Call,
    old: Layout,
    new: Layout,
    rooms: Collection[str],
    was_closed: Callable[[str, int], bool],
) -> None:
    """Raises Denied. `was_closed` judges a room that is gone, by its id and generation."""
    if call.may("admin"):
        return
    ways_changed, makers, no_room = False, call.makers, RoomSpec(title="None")
    barred, barred_after = (
        frozenset().union(*(call.world.barred(one, layout) for one in makers))
        for layout in (old, new)
    )
    for name in rooms:
        before, after = (layout.spec.rooms.get(name, no_room) for layout in (old, new))
        if before is after:
            continue
        if name in old.rooms and not old.open_to(call.role, old.rooms[name], barred):
            raise Denied(f"{name} is closed to {_whom(call, old, name)}, so you cannot change it.")
        returns = after is not no_room and (
            before is no_room or before.generation != after.generation
        )
        if returns and was_closed(name, after.generation):
            raise Denied(f"{name} was for its members, so only they or an admin can bring it back.")
        for mountable in sorted(mounted_in(after) - mounted_in(before)):
            its_own = returns and mountable not in old.mounted  # Withheld when it was destroyed.
            if not (its_own or call.may_use(mountable)):
                raise mountable.refusal()
        if before.members != after.members:
            named = after.members if before.members is None else before.members
            if name in barred_after or not all(one.id in (named or ()) for one in makers):
                raise Denied(
                    f"Only an admin, or one named as a member, can change who is in {name}."
                )
        if not call.may(after.role) or _closed(call, before) != _closed(call, after):
            raise Denied("Only an admin can make, change or remove what is locked to admins.")
        if _trusted(before) != _trusted(after):
            raise Denied(
                f"That changes the connectors, macros, agents or Python kits of {name}, "
                "which needs the admin role."
            )
        if _kept_corpora(call, before) != _kept_corpora(call, after):
            raise Denied("Only an admin can mount or unmount a corpus that is kept to its rooms.")
        if _scripts(before) != _scripts(after) and not call.may(CODE_GATE):
            raise Denied(f"That changes the scripts of {name}, which needs the {CODE_GATE} gate.")
        ways_changed |= before.exits != after.exits
    if ways_changed:
        for name in old.rooms.keys() - old.reachable(call.role, barred):
            closed = not old.open_to(call.role, old.rooms[name], barred)
            if (
                closed
                and name in new.rooms
                and new.open_to(call.role, new.rooms[name], barred_after)
            ):
                raise Denied(
                    f"That would open {name}, which is closed to {_whom(call, old, name)}."
                )


def _whom(call: Call, layout: Layout, name: str) -> str:
    return "all but members" if layout.is_private(layout.rooms[name]) else f"a {call.role}"


def _closed(call: Call, room: RoomSpec) -> object:
    exits = {way: leads for way, leads in room.exits.items() if not call.may(leads.role)}

    def is_closed(one: Mount | CommandSpec) -> bool:
        return not call.may(one.role) or one.approve in ("admin", "none")

    commands = {name: each for name, each in room.commands.items() if is_closed(each)}
    return exits, list(filter(is_closed, room.tools)), commands


def _trusted(room: RoomSpec) -> tuple[Any, ...]:
    kits = [kit for kit in room.tools if ":" in kit.use or "connector" in kit.options]
    requests = {name: each for name, each in room.commands.items() if each.request}
    return kits, requests, room.connectors, room.macros, room.agents


def _kept_corpora(call: Call, room: RoomSpec) -> set[str]:
    names = corpus_names(room.search_engines)
    return set(filter(call.world.tools.corpora.directory.is_restricted, names))


def _scripts(room: RoomSpec) -> tuple[Any, ...]:
    return room.commands, room.on_enter, room.on_say
