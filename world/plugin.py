"""How a package above `world` adds verbs, kits and checks to it. `server.py` passes these in."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from world.problems import Place, Problem
from world.spec import Mount, RoomSpec, WorldSpec
from world.verb import Verb

if TYPE_CHECKING:
    from world.call import Call
    from world.dispatch.dispatcher import Dispatcher
    from world.layout import Layout

Kit = Callable[[Mount, WorldSpec], Iterable[Verb]]
"""Makes an entry's verbs, already renamed as its `verbs` asks, or raises ValueError."""


class Plugin:
    """Override what you need.

    `verbs`, `kits`, `room_verbs` and `problems` lay a world out. They are called before `start`,
    perhaps in a thread, and also for layouts that are then refused: they must change nothing.
    """

    def verbs(self) -> Iterable[Verb]:
        """Verbs that work everywhere."""
        return ()

    def kits(self) -> Mapping[str, Kit]:
        """Kits for `use:`, by name."""
        return {}

    def room_verbs(
        self, name: str, room: RoomSpec, world: WorldSpec
    ) -> Iterable[tuple[Place, Verb] | Problem]:
        """One room's further verbs and problems, with places such as ("rooms", name, "macros").

        It is asked again only when that room changes, or on `World.relayout`.
        """
        return ()

    def problems(self, world: WorldSpec) -> Iterable[Problem]:
        """What is wrong with the world as a whole. Asked on every edit, so keep it cheap."""
        return ()

    def exported(self, world: WorldSpec) -> WorldSpec:
        """For `build export`: the world with whatever this extension has added to it."""
        return world

    async def start(self, dispatcher: "Dispatcher") -> None:
        """The world is open, and its doors are not yet."""

    def changed(self, old: "Layout", new: "Layout") -> None:
        """The live world has a new layout. A room that did not change is the same object."""

    async def close(self) -> None:
        """The server is stopping. Also called if `start` failed."""

    async def call_connector(
        self, call: "Call", connector: str, tool: str, arguments: dict[str, Any]
    ) -> Any:
        """Serve a script's `ctx.call` with text or JSON data, or raise a Failure.

        The room's grant and the time bound are already checked, and the call's scope is open.
        """
        return NotImplemented
