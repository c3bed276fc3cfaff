"""For `check` and start-up: MCP mounts whose `cache` does less than it seems to."""

from collections.abc import Iterator

from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.mounting import Mounting, options
from toolrooms.world.layout import Layout
from toolrooms.world.plugin import Table
from toolrooms.world.problems import Place, Problem
from toolrooms.world.spec.kits import Mount


def cached_mounts(layout: Layout) -> Iterator[tuple[Place, Mount]]:
    for name, room in [("", None), *layout.spec.rooms.items()]:
        for place, entry in Table(layout.spec, layout.file, (), name, room).mounts():
            if entry.use == "mcp" and entry.options.get("cache"):
                yield place, entry


def unused_caches(layout: Layout, connectors: Connectors) -> Iterator[Problem]:
    """Of the servers that have listed their tools."""
    for place, entry in cached_mounts(layout):
        try:
            name = options(entry).connector
        except ValueError:  # The layout reports that.
            continue
        if target := connectors.targets.get(name):
            mounting = Mounting(entry, target.spec, connectors.last_listed(name))
            if cause := mounting.unused_cache():
                fix = "List those that only read in the connector's `read_only`."
                yield Problem(place, f"Warning: {cause}", fix)
