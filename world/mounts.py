"""Which rooms mount which corpora, connectors and boards. `World.may_use_mounted` judges by it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from toolrooms.engine.access import Mountable
from toolrooms.engine.search.registry import is_corpus
from toolrooms.world.spec import Mount, RoomSpec, WorldSpec, listed_engines
from toolrooms.world.state.entity import RANK, Role

EVERYWHERE = ""
"""In place of a room's id, for what the world mounts in every room."""
_CONNECT_CALL = re.compile(r"\bconnect\s+call\s+([\w-]+)", re.IGNORECASE)

_Offer = tuple[Mountable, Role]


def mounted_in(room: RoomSpec) -> set[Mountable]:
    """Its kits', those that its scripts are granted, and those that its own verbs call."""
    return {mountable for mountable, _ in _of_room(room)}


def rooms_that_mount(world: WorldSpec) -> dict[Mountable, dict[str, Role]]:
    """Each room comes with the least role to which it offers the thing."""
    found: dict[Mountable, dict[str, Role]] = {}

    def add(room: str, offers: Iterable[_Offer]) -> None:
        for mountable, role in offers:
            roles = found.setdefault(mountable, {})
            roles[room] = min(role, roles.get(room, role), key=RANK.__getitem__)

    add(EVERYWHERE, (*_of_kits(world.everywhere), *_of_verbs(world)))
    for name, room in world.rooms.items():
        if room.tools or room.connectors or room.commands or room.macros:
            add(name, _of_room(room))
    return found


def _of_room(room: RoomSpec) -> Iterator[_Offer]:
    yield from _of_kits(room.tools)
    yield from _of_verbs(room)
    yield from ((Mountable.connector(name), "player") for name in room.connectors)


def _of_kits(kits: Sequence[Mount]) -> Iterator[_Offer]:
    for kit in kits:
        for engine in filter(is_corpus, listed_engines([kit])):
            yield Mountable.corpus(engine.partition(":")[2]), kit.role
        if connector := kit.options.get("connector"):
            yield Mountable.connector(str(connector)), kit.role
        if kit.use == "board" and (name := kit.options.get("name")):
            yield Mountable("board", str(name).strip().lower()), kit.role


def _of_verbs(place: RoomSpec | WorldSpec) -> Iterator[_Offer]:
    """A macro that a builder published is not among these: it mounts nothing."""
    for command in place.commands.values():
        if command.request:
            yield Mountable.connector(command.request.connector), command.role
    for macro in place.macros.values():
        for name in _CONNECT_CALL.findall(macro.body):
            yield Mountable.connector(name), "player"
