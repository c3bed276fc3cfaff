"""Which rooms depend on which connectors."""

from collections.abc import Iterator

from toolrooms.world.layout import Layout
from toolrooms.world.spec.kits import Mount

OPENAPI = "openapi"
KITS = ("mcp", OPENAPI)


def mounts(layout: Layout) -> Iterator[tuple[str, str, Mount]]:
    """The connector, room and entry of each mount; the room is "" for everywhere."""
    spec = layout.spec
    for room, kits in [("", spec.everywhere), *((n, r.tools) for n, r in spec.rooms.items())]:
        for kit in kits:
            if kit.use in KITS:
                yield str(kit.options.get("connector")).lower(), room, kit


def users(layout: Layout) -> dict[str, set[str]]:
    """By connector, the rooms that mount it, or have a macro that is typed after its tools."""
    found: dict[str, set[str]] = {}
    for name, room, _ in mounts(layout):
        found.setdefault(name, set()).add(room)
    tables = [("", layout.everywhere), *((n, room.verbs) for n, room in layout.rooms.items())]
    for room, verbs in tables:
        for verb in verbs.values():
            for name in getattr(verb.handler, "wraps", ()):
                found.setdefault(name, set()).add(room)
    return found
