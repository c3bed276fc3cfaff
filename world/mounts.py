"""Which rooms mount which corpora, connectors and boards. `World.may_use_mounted` judges by it."""

import re
from collections.abc import Iterator, Sequence

from toolrooms.engine.access import Mountable
from toolrooms.engine.search.registry import is_corpus
from toolrooms.world.spec import Mount, RoomSpec, WorldSpec, listed_engines

EVERYWHERE = ""
"""In place of a room's id, for what the world mounts in every room."""
_CONNECT_CALL = re.compile(r"\bconnect\s+call\s+([\w-]+)", re.IGNORECASE)


def mounted_in(room: RoomSpec) -> set[Mountable]:
    """Its kits', those that its scripts are granted, and those that its own verbs call."""
    return {*_of_kits(room.tools), *_of_verbs(room), *map(Mountable.connector, room.connectors)}


def rooms_that_mount(world: WorldSpec) -> dict[Mountable, set[str]]:
    found = {one: {EVERYWHERE} for one in (*_of_kits(world.everywhere), *_of_verbs(world))}
    for name, room in world.rooms.items():
        if room.tools or room.connectors or room.commands or room.macros:
            for mountable in mounted_in(room):
                found.setdefault(mountable, set()).add(name)
    return found


def _of_kits(kits: Sequence[Mount]) -> Iterator[Mountable]:
    for engine in filter(is_corpus, listed_engines(kits)):
        yield Mountable.corpus(engine.partition(":")[2])
    for kit in kits:
        if connector := kit.options.get("connector"):
            yield Mountable.connector(str(connector))
        if kit.use == "board" and (name := kit.options.get("name")):
            yield Mountable("board", str(name).strip().lower())


def _of_verbs(place: RoomSpec | WorldSpec) -> Iterator[Mountable]:
    """A macro that a builder published is not among these: it mounts nothing."""
    for command in place.commands.values():
        if command.request:
            yield Mountable.connector(command.request.connector)
    for macro in place.macros.values():
        yield from map(Mountable.connector, _CONNECT_CALL.findall(macro.body))
