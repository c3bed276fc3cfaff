"""Room scripts as a source of verbs."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager

from toolrooms.world.building.history import History, disown_edits
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.call import CommandPath
from toolrooms.world.dispatch.steps import exported_rights, would_gain_rights
from toolrooms.world.plugin import Additions, Found, Plugin, Table
from toolrooms.world.scripts.inspecting import inspect_store
from toolrooms.world.scripts.outside import ScriptConnectors
from toolrooms.world.scripts.runner import Scripts
from toolrooms.world.scripts.verbs import scripted_verbs
from toolrooms.world.spec import RoomSpec, WorldSpec
from toolrooms.world.spec.commands import HOOKS
from toolrooms.world.state.entity import CODE_GATE, Role
from toolrooms.world.world import World


class ScriptPlugin(Plugin):
    _world: World
    _history: History

    def __init__(self, connectors: ScriptConnectors) -> None:
        self._connectors = connectors

    def verbs(self, table: Table) -> Iterable[Found]:
        if table.room is None:
            yield table.place, inspect_store
        yield from scripted_verbs(table)

    async def account_removed(self, entity_id: str) -> None:
        await disown_edits(self._world.store, entity_id)

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        self._world, self._history = world, dispatcher.part(LiveEdits).history
        async with aclosing(Scripts(self._connectors)) as scripts:
            yield [scripts]

    def exported(self, world: WorldSpec) -> WorldSpec:
        edited = world.rooms.keys() & self._history.by_room
        rooms = {name: self._with_rights(name, world.rooms[name]) for name in edited}
        return world.model_copy(update={"rooms": world.rooms | rooms})

    def to_save(self, world: WorldSpec) -> Additions:
        obstacles = []
        for name in sorted(world.rooms.keys() & self._history.by_room):
            room = world.rooms[name]
            needs: dict[tuple[str, ...], str] = {(hook,): "player" for hook in HOOKS}
            for word, command in room.commands.items():
                needs["commands", word] = CODE_GATE if command.every else "player"
            obstacles += [
                f"Whoever wrote {path[-1]} in {name} has lost the right to run it there, and the "
                "file would give that back. Remove it, or write it again with build code."
                for path, need in needs.items()
                if would_gain_rights(
                    self._world, self._history.script_authors(name, path), name, need
                )
            ]
        return Additions(self.exported(world), obstacles=obstacles)

    def _with_rights(self, name: str, room: RoomSpec) -> RoomSpec:
        def rights(path: tuple[str, ...], written: Role | None) -> Role | None:
            return exported_rights(self._world, self._history.script_authors(name, path), written)

        commands = {
            word: command.model_copy(update={"rights": rights(("commands", word), command.rights)})
            for word, command in room.commands.items()
            if command.code
        }
        hooks = {
            hook: role for hook in HOOKS if (role := rights((hook,), room.hook_rights.get(hook)))
        }
        return room.model_copy(update={"commands": room.commands | commands, "hook_rights": hooks})
