"""Which rooms mount each corpus, connector and board, for `World.may_use_mounted`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from toolrooms.engine.access import Mountable
from toolrooms.engine.search.registry import corpus_names
from toolrooms.world.spec import RoomSpec, WorldSpec
from toolrooms.world.spec.kits import Mount, listed_engines
from toolrooms.world.state.entity import RANK, Approver, Role

EVERYWHERE = ""
"""In place of a room's id, for what the world mounts in every room."""
CONNECT_CALL = re.compile(r"\bconnect\s+call\s+([\w-]+)", re.IGNORECASE)

_Offer = tuple[Mountable, Role]
HeldTools = dict[tuple[str, str], Approver]
"""Who must approve, by connector and tool. The tool "" means all tools, and API writes."""


def mounted_in(room: RoomSpec) -> set[Mountable]:
    """What a room mounts: through its kits, its `connectors:` and its own verbs."""
    return {mountable for mountable, _ in _of_room(room)}


def rooms_that_mount(world: WorldSpec) -> dict[Mountable, dict[str, Role]]:
    """For each resource, the rooms that mount it, with the lowest role that may use it there."""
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


def held_tools(world: WorldSpec) -> HeldTools:
    """The `approve` of each connector tool, so that `connect call` and scripts obey it too."""
    found: HeldTools = {}

    def add(connector: str, tools: Iterable[str], role: Approver | None) -> None:
        for tool in tools:
            key = connector.lower(), tool.strip()
            if role and role != "none" and found.get(key) != "admin":
                found[key] = role

    places = [(world.everywhere, world.commands)]
    places += [(room.tools, room.commands) for room in world.rooms.values()]
    for kits, commands in places:
        for kit in kits:
            if connector := kit.options.get("connector"):
                only = kit.options.get("only") if kit.use == "mcp" else None
                named = only.split(",") if isinstance(only, str) else only
                add(str(connector), map(str, [*named, *kit.verbs] if named else [""]), kit.approve)
        for command in commands.values():
            if command.request:
                add(command.request.connector, [""], command.approve)
    return found


def _of_room(room: RoomSpec) -> Iterator[_Offer]:
    yield from _of_kits(room.tools)
    yield from _of_verbs(room)
    yield from ((Mountable.connector(name), "player") for name in room.connectors)


def _of_kits(kits: Sequence[Mount]) -> Iterator[_Offer]:
    for kit in kits:
        for corpus in corpus_names(listed_engines([kit])):
            yield Mountable.corpus(corpus), kit.role
        if connector := kit.options.get("connector"):
            yield Mountable.connector(str(connector)), kit.role
        if kit.use == "board" and (name := kit.options.get("name")):
            yield Mountable("board", str(name).strip().lower()), kit.role


def _of_verbs(place: RoomSpec | WorldSpec) -> Iterator[_Offer]:
    """What commands and macros mount. Macros with `rights`, as exports have, mount nothing."""
    for command in place.commands.values():
        if command.request:
            yield Mountable.connector(command.request.connector), command.role
    for macro in place.macros.values():
        for name in () if macro.rights else CONNECT_CALL.findall(macro.body):
            yield Mountable.connector(name), "player"
