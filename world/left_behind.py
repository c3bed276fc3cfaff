"""Tells the operator when a renamed or removed room has left its board or its store behind."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from toolrooms.engine.observability.logs import log
from toolrooms.world.call import Call, CommandPath
from toolrooms.world.layout import Layout
from toolrooms.world.plugin import Plugin
from toolrooms.world.rooms.board.entries import board_sizes
from toolrooms.world.rooms.board.verbs import board_in
from toolrooms.world.scripts.room_store import store_sizes
from toolrooms.world.world import World


class LeftBehindPlugin(Plugin):
    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        for note in _left_behind(world):
            log.warning(note)
        yield []

    async def reloaded(self, call: Call, old: Layout) -> list[str]:
        return list(_left_behind(call.world))


def _left_behind(world: World) -> Iterator[str]:
    rooms, sizes = world.layout.rooms, board_sizes(world.store)
    mounted = {board_in(world.layout, room) for room in rooms.values()} if sizes else set()
    for board, entries in sizes.items():
        if board.private or board in mounted:
            continue
        if board.kind == "named":
            cause, fix = "no room mounts it", f"mount {{use: board, name: {board.name}}}"
        elif board.name in rooms:
            cause, fix = "that room no longer mounts it", "mount a board with no name there"
        else:
            cause, fix = "there is no such room now", f"give the room its old id, {board.name}"
        yield (
            f"The board of {board.name} is left behind (entries: {entries:,}): {cause}. "
            f"To get it back, {fix}."
        )
    for room, keys in store_sizes(world.store).items():
        if keys and room not in rooms:
            yield (
                f"What the scripts of {room} stored is left behind (keys: {keys:,}): there is no "
                f"such room now. To get it back, give the room its old id, {room}."
            )
