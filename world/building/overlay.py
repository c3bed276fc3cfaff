"""The world file's rooms with the edits laid over them.

An edit holds only what it names, and a revert only stops an edit from counting. So whatever came
from the file is read from the file each time, and goes when the operator removes it.
"""

from collections.abc import Collection, Iterable
from copy import deepcopy
from typing import Any, NamedTuple

from toolrooms.world.building.history import Change, Version
from toolrooms.world.spec import RoomSpec, WorldSpec


class Overlaid(NamedTuple):
    spec: WorldSpec
    misfits: dict[str, list[str]]
    """For each room, what had to be left out because the file and the edits disagree."""


def overlay(
    base: WorldSpec,
    before: Overlaid,
    names: Collection[str],
    changes: Iterable[tuple[Version, Change]],
) -> Overlaid:
    """`before` with the named rooms rebuilt. `names` must include every room in its `misfits`."""
    drafts = {n: base.rooms[n].model_dump() if n in base.rooms else None for n in names}
    misfits: dict[str, list[str]] = {}
    for version, change in changes:
        try:
            drafts[change.room] = _applied(drafts[change.room], change, base.start)
        except LookupError as error:
            note = f"Edit {version.number} ({version.summary}) does not apply: {error.args[0]}."
            misfits.setdefault(change.room, []).append(note)
    old, rooms = before.spec.rooms, dict(before.spec.rooms)
    for name, draft in drafts.items():
        if draft is None:
            rooms.pop(name, None)
        else:
            rooms[name] = RoomSpec.model_validate(draft)
    removed = any(name in old and name not in rooms for name in names)
    for name in list(rooms) if removed else [name for name in names if name in rooms]:
        exits = rooms[name].exits
        if lost := [way for way, leads in exits.items() if leads.to not in rooms]:
            misfits.setdefault(name, []).extend(
                f"The exit {way} of {name} leads to {exits[way].to}, which is gone." for way in lost
            )
            kept = {way: leads for way, leads in exits.items() if way not in lost}
            rooms[name] = rooms[name].model_copy(update={"exits": kept})
        if name in drafts and rooms[name] == old.get(name):
            rooms[name] = old[name]  # The same object, so that it is not laid out again.
    return Overlaid(base.model_copy(update={"rooms": rooms}), misfits)


def _applied(room: dict[str, Any] | None, change: Change, start: str) -> dict[str, Any] | None:
    path, value = change.path, deepcopy(change.value)
    if not path and value is None:
        if change.room == start:
            raise LookupError(f"{start} is the start")
        return None
    if not path:
        is_same = room and room.get("generation", 0) == value.get("generation", 0)
        return {**room, **value} if room and is_same else dict(value)
    if room is None:
        raise LookupError(f"there is no room {change.room}")
    if path[0] == "tools":
        others = [
            kit
            for kit in room.get("tools", ())
            if (kit["use"], kit.get("connector", "")) != path[1:]
        ]
        room["tools"] = [*others, value] if value else others
    elif len(path) == 1:
        room[path[0]] = value
        room.get("hook_rights", {}).pop(path[0], None)  # A new hook has its writer's rights.
    elif value is None:
        room.get(path[0], {}).pop(path[1], None)
    else:
        # An exit, item or command. What the edit does not name stays as it was.
        entries = room.setdefault(path[0], {})
        entry = entries.get(path[1], {}) | value
        if path[0] == "commands" and value.get("code"):
            # New code takes the place of a request, and has its writer's rights.
            entry |= {"request": None, "reply": "", "rights": None}
        if {"exits": "to", "commands": "code"}.get(path[0], "") not in (*entry, ""):
            raise LookupError(f"{change.room} has no {path[1]}")
        entries[path[1]] = entry
    return room
