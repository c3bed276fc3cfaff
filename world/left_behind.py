"""Warns the operator when renaming or removing a room has orphaned its board or script data."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from toolrooms.engine.observability.logs import log
from toolrooms.world.building.history import History
from toolrooms.world.building.live_edits import LiveEdits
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
        for note in _left_behind(world, dispatcher.part(LiveEdits).history):
            log.warning(note)
        yield []

    async def reloaded(self, call: Call, old: Layout) -> list[str]:
        notes = _left_behind(call.world, call.dispatcher.part(LiveEdits).history)
        return await asyncio.to_thread(list, notes)  # It looks at every room and every entry.


def _left_behind(world: World, history: History) -> Iterator[str]:
    rooms, sizes = world.layout.rooms.values(), board_sizes(world.store)
    standing = {room.stored_as for room in rooms}
    mounted = {board_in(world.layout, room) for room in rooms} if sizes else set()
    for board, entries in sizes.items():
        if board.private or board in mounted:
            continue
        what = f"The board of {board.title} is left behind (entries: {entries:,})"
        if board.kind == "named":
            yield f"{what}. To get it back, mount {{use: board, name: {board.name}}}."
        elif board.name in standing:
            yield f"{what}. To get it back, mount a board with no name there."
        elif not _destroyed(history, board.title):
            yield f"{what}. {_way_back(board.name)}"
    for stored_as, keys in store_sizes(world.store).items():
        room = stored_as.partition("#")[0]
        if keys and stored_as not in standing and not _destroyed(history, room):
            what = f"What the scripts of {room} stored is left behind (keys: {keys:,})"
            yield f"{what}. {_way_back(stored_as)}"


def _way_back(stored_as: str) -> str:
    room, _, generation = stored_as.partition("#")
    also = f", and `generation: {generation}`" if generation else ""
    return f"To get it back, give the room its old id, {room}{also}."


def _destroyed(history: History, room: str) -> bool:
    """Whether a builder removed the room on purpose, so that `build revert` can restore it."""
    return any(
        change.value is None or version.number in history.undone
        for version in history.by_room.get(room, ())
        for change in version.changes
        if change.room == room and not change.path
    )
