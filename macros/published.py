"""A room's macros: those in the world file, and those that builders have published."""

from collections.abc import Iterator, Mapping

from engine.failures import Failure, Usage
from engine.storage.store import Store
from engine.text import suggestion
from macros.body import Body, Step
from macros.macro import Macro, check_name, written_call
from world.plugin import Found, Table
from world.problems import Problem
from world.spec import MacroSpec, RoomSpec

MAX_PUBLISHED = 50


class Published:
    """What `macro publish` has stored, by room and name."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.rooms: dict[str, dict[str, MacroSpec]] = {}
        for (_, room, name), record in store.items(("room-macro",)):
            self.rooms.setdefault(room, {})[name] = MacroSpec(**record["spec"])

    async def put(self, room: str, name: str, spec: MacroSpec, author: str) -> None:
        record = {"spec": spec.model_dump(), "author": author}
        await self._store.put(("room-macro", room, name), record)
        self.rooms[room] = self.rooms.get(room, {}) | {name: spec}

    async def delete(self, room: str, name: str) -> None:
        await self._store.delete(("room-macro", room, name))
        self.rooms[room] = {n: spec for n, spec in self.rooms[room].items() if n != name}


def with_published(room: RoomSpec, published: Mapping[str, MacroSpec]) -> dict[str, MacroSpec]:
    """A macro, command or exit of the room's own wins over one that was published."""
    own = {*room.commands, *room.exits}
    return {name: spec for name, spec in published.items() if name not in own} | room.macros


def room_macros(
    table: Table, room: RoomSpec, published: Mapping[str, MacroSpec]
) -> Iterator[Found]:
    room_id, world, specs = table.room_id, table.world, with_published(room, published)
    # Format 1 lets a room's macro be called agent, so such a world opens, and `check` warns.
    reserved = {*table.reserved} - {"agent"} if specs else set()
    macros: dict[str, Macro] = {}
    for name, spec in specs.items():
        try:
            check_name(name, reserved)
            if name in room.exits:
                raise Usage(f"A macro cannot be called {name}, which is an exit here.")
            macros[name] = Macro(name, Body(spec.body), published=True, help=spec.help)
        except Failure as wrong:
            yield Problem(("rooms", room_id, "macros", name), wrong.message, "Correct the macro.")

    def find(_: Macro, step: Step) -> Macro | None:
        return macros.get(step.outline.split()[0].lower())

    for name, macro in macros.items():
        place = ("rooms", room_id, "macros", name)
        try:
            macro.check_plan(find)
        except Failure as wrong:
            yield Problem(place, wrong.message, "Remove one of those steps.")
        for server, _ in filter(None, map(written_call, macro.body.steps)):
            if name in room.macros and server not in world.connectors:
                near = suggestion(server, world.connectors).strip()
                fix = near or "Add it to the top `connectors:`."
                yield Problem(place, f"There is no connector {server}.", fix)
        yield place, macro.verb
