"""Walking, jumping to a room, and the map."""

from collections import deque
from collections.abc import Sequence

from pydantic import BaseModel

from toolrooms.engine.failures import Denied, NotFound
from toolrooms.engine.text import shorten
from toolrooms.world.call import Call
from toolrooms.world.commands.looking import RoomView, room_view
from toolrooms.world.dispatch.limits import only_in
from toolrooms.world.layout import DIRECTIONS, Room
from toolrooms.world.scripts.hooks import run_hook
from toolrooms.world.verb import Args, Text, Word, verb
from toolrooms.world.view import Line, Result, table

MAP_ROOMS = 40


class GoArgs(Args):
    exit: Word


@verb("go", changes=True, reserved=True, safe=True)
async def go(call: Call, args: GoArgs) -> RoomView:
    """Walk through an exit. Its name alone does the same, as do n, s, e, w, u and d."""
    exits, name = call.room.spec.exits, args.exit.lower()
    name = name if name in exits else DIRECTIONS.get(name, name)
    if name not in exits:
        raise NotFound(f"There is no exit {shorten(name, 40)}. Exits: {', '.join(exits) or 'none'}")
    target = call.world.layout.rooms[exits[name].to]
    for role in (exits[name].role, target.spec.role):
        if not call.may(role):
            raise Denied(f"The way {name} needs the {role} role.")
    _check_membership(call, target)
    await _move(call, target.id, name)
    return room_view(call.world, call.entity, call.session.credential)


def _check_membership(call: Call, target: Room) -> None:
    if (room := call.session.limits.room) and room != target.id:
        raise Denied(only_in(room))
    if not call.may_see(target):
        raise Denied(f"{target.spec.title} is for members only. One of them can invite you.")


class GotoArgs(Args):
    room: Text


@verb("goto", changes=True, reserved=True, safe=True)
async def goto(call: Call, args: GotoArgs) -> RoomView:
    """Go straight to a room, by its id or title."""
    return await _jump(call, call.world.layout.room(args.room, " Try map, or search."))


async def _jump(call: Call, target: Room) -> RoomView:
    if target.id != call.entity.room:
        _check_membership(call, target)
        if not call.may_enter(target):
            raise Denied(f"{target.spec.title} is closed to a {call.role}.")
        await _move(call, target.id)
    return room_view(call.world, call.entity, call.session.credential)


async def _move(call: Call, room: str, way: str = "") -> None:
    left = call.entity.room
    await call.world.change(call.entity, room=room, way=way)
    call.entity.came_from = left
    await run_hook(call, "on_enter")


@verb("home", changes=True, safe=True)
async def home(call: Call, args: Args) -> RoomView:
    """Go straight to the room where everyone starts."""
    return await _jump(call, call.world.layout.rooms[call.world.start_room])


@verb("back", changes=True, safe=True)
async def back(call: Call, args: Args) -> RoomView:
    """Return to the room that you were in before this one."""
    if target := call.world.layout.rooms.get(call.entity.came_from):
        return await _jump(call, target)
    raise NotFound("There is no room to go back to. Try exits, or home.")


class Way(BaseModel, defer_build=True):
    exit: str
    room: str
    title: str


class Exits(Result):
    exits: list[Way]

    def lines(self) -> Sequence[Line]:
        rows = [(way.exit, way.title) for way in self.exits]
        return table(("Exit", "Leads to"), rows) if rows else [Line("There are no exits.")]


@verb("exits", anytime=True, safe=True)
async def exits_(call: Call, args: Args) -> Exits:
    """List the ways out of this room, and where each leads."""
    rooms, ways = call.world.layout.spec.rooms, room_view(call.world, call.entity).exits
    return Exits(exits=[Way(exit=way, room=to, title=rooms[to].title) for way, to in ways.items()])


class MapRoom(BaseModel, defer_build=True):
    id: str
    title: str
    exits: dict[str, str]
    verbs: list[str]


class Map(Result):
    room: str
    rooms: list[MapRoom]
    """Nearest first, beginning with this one."""
    total: int

    def lines(self) -> Sequence[Line]:
        rooms = {room.id: room for room in self.rooms}
        branches: dict[str, list[tuple[str, MapRoom]]] = {name: [] for name in rooms}
        placed = {self.room}
        for room in self.rooms:
            for way, to in room.exits.items():
                if to in rooms and to not in placed:
                    placed.add(to)
                    branches[room.id].append((way, rooms[to]))
        lines = [Line(f"{self.rooms[0].title} ({self.room}), where you are", "title")]

        def draw(room: MapRoom, margin: str) -> None:
            for n, (way, beyond) in enumerate(branches[room.id], 1):
                last = n == len(branches[room.id])
                label = f"{way}: {beyond.title} ({beyond.id})"
                spoken = f"From {room.title}, {label}"
                lines.append(Line(f"{margin}{'`-' if last else '|-'} {label}", spoken=spoken))
                draw(beyond, margin + ("   " if last else "|  "))

        draw(self.rooms[0], "")
        if self.total > len(rooms):
            lines.append(Line(f"{len(rooms)} of {self.total} rooms; search finds the rest.", "dim"))
        return lines


@verb("map", anytime=True, safe=True)
async def map_(call: Call, args: Args) -> Map:
    """Draw the nearest rooms and the ways to them."""
    rooms = call.world.layout.rooms
    near: dict[str, MapRoom] = {}
    queue = deque([call.room.id])
    while queue and len(near) < MAP_ROOMS:
        room = rooms[queue.popleft()]
        if room.id not in near:
            exits = {way: leads.to for way, leads in room.spec.exits.items()}
            exits, verbs = (exits, [*room.verbs]) if call.may_see(room) else ({}, [])
            near[room.id] = MapRoom(id=room.id, title=room.spec.title, exits=exits, verbs=verbs)
            queue.extend(exits.values())
    return Map(room=call.room.id, rooms=list(near.values()), total=len(rooms))


VERBS = (go, goto, home, back, exits_, map_)
