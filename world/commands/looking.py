"""Seeing the room, the things in it, and who is about."""

from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from toolrooms.engine.bounds import show
from toolrooms.engine.failures import NotFound
from toolrooms.engine.text import shorten
from toolrooms.world.call import Call
from toolrooms.world.commands.carrying import pick
from toolrooms.world.dispatch.limits import is_offered
from toolrooms.world.layout import DIRECTIONS
from toolrooms.world.state.credential import Credential
from toolrooms.world.state.entity import Entity, hands
from toolrooms.world.verb import Args, Text, verb
from toolrooms.world.view import Line, Prose, Result, View, table
from toolrooms.world.world import World

MAX_NAMES_SHOWN = 60
MAX_VERBS_SHOWN = 30
VERBS_OF_A_LONGER_LIST = 12


class Sight(Result):
    """The room, or one thing in it."""

    room: str
    title: str
    description: str

    def lines(self) -> Sequence[Line]:
        return [Line(self.title, "title"), Line(self.description or "You see nothing special.")]

    def as_views(self) -> Sequence[View]:
        return [Prose(one.text) if one.text == self.description else one for one in self.lines()]


class RoomView(Sight):
    exits: dict[str, str]
    verbs: list[str]
    """All of them, though the text names only the first few of a long list."""
    present: list[str]
    items: list[str]
    asof: datetime | None

    def lines(self) -> Sequence[Line]:
        lines = [Line(self.title, "title")]
        if self.description:
            lines.append(Line(self.description))
        if self.asof:
            lines.append(Line(f"Time lock: tools see nothing after {show(self.asof)}.", "warn"))
        if self.present:
            others = len(self.present) - MAX_NAMES_SHOWN
            names = ", ".join(self.present[:MAX_NAMES_SHOWN])
            lines.append(
                Line(f"Here: {names} and {others} more" if others > 0 else f"Here: {names}")
            )
        if self.items:
            lines.append(Line(f"Items: {', '.join(self.items)}"))
        if len(self.verbs) > MAX_VERBS_SHOWN:
            first = ", ".join(self.verbs[:VERBS_OF_A_LONGER_LIST])
            others = len(self.verbs) - VERBS_OF_A_LONGER_LIST
            lines.append(Line(f"Verbs: {first} and {others:,} more. Find one with: help WORDS"))
        elif self.verbs:
            lines.append(Line(f"Verbs: {', '.join(self.verbs)}"))
        lines.append(Line(f"Exits: {', '.join(self.exits) or 'none'}"))
        return lines

    def as_views(self) -> Sequence[View]:
        return super().as_views()  # Result would replace an inherited one.


def room_view(world: World, entity: Entity, credential: Credential | None = None) -> RoomView:
    room = world.layout.rooms[entity.room]
    lock = world.time_lock(entity, room)
    if not world.may_see(entity, room):
        shut = f"It is for members only. Type: goto {world.start_room}"
        nothing: dict[str, Any] = {"exits": {}, "verbs": [], "present": [], "items": []}
        return RoomView(room=room.id, title=room.spec.title, description=shut, asof=lock, **nothing)
    return RoomView(
        room=room.id,
        title=room.spec.title,
        description=room.spec.description.strip(),
        exits={way: leads.to for way, leads in room.spec.exits.items()},
        verbs=[
            name
            for name, one in room.verbs.items()
            if is_offered(world.layout, room, one, entity, credential)
        ],
        present=[other.name for other in world.present(room.id) if other is not entity],
        items=[item.name for item in world.items.at(room.id)],
        asof=lock,
    )


def _room_state(call: Call, rest: str) -> Hashable:
    world = call.world
    if rest not in ("", "{}"):
        return None
    entity = call.entity
    rights = entity.role, tuple(entity.gates), call.session.limits.readonly
    return (
        world.comings[call.room.id],
        world.items.version,
        world.may_see(entity, call.room),
        rights,
    )


class LookArgs(Args):
    thing: Text = ""


@verb("look", reuse=_room_state, reserved=True, anytime=True, safe=True)
async def look(call: Call, args: LookArgs) -> Sight:
    """See the room, or a person, item or exit in it."""
    name = args.thing.casefold().removeprefix("at ").strip()
    if name in ("", "here") or not call.may_see(call.room):
        return room_view(call.world, call.entity, call.session.credential)
    world, room = call.world, call.room
    other = call.entity if name in ("me", "self") else world.entities.get(name)
    if other and other.room == room.id:
        title = f"{other.name} (an agent)" if other.kind == "agent" else other.name
        if other.id not in world.online:
            title += " (offline)"
        return Sight(room=room.id, title=title, description=other.description)
    if way := room.spec.exits.get(name) or room.spec.exits.get(DIRECTIONS.get(name, "")):
        beyond = world.layout.rooms[way.to].spec.title
        return Sight(room=room.id, title=name, description=f"That way lies {beyond}.")
    if item := pick(name, [*world.items.at(room.id), *world.items.at(hands(call.entity))]):
        return Sight(room=room.id, title=item.name, description=item.description.strip())
    raise NotFound(f"You see no {shorten(args.thing, 40)} here.")


class Occupant(BaseModel, defer_build=True):
    name: str
    kind: str
    role: str
    room: str


class Who(Result):
    online: list[Occupant]

    def lines(self) -> Sequence[Line]:
        rows = [(one.name, one.kind, one.role, one.room) for one in self.online]
        return [*table(("Name", "Kind", "Role", "Room"), rows), Line(f"{len(rows)} online.")]


@verb("who", anytime=True)
async def who(call: Call, args: Args) -> Who:
    """List everyone who is online."""
    everyone = (call.world.online[name] for name in sorted(call.world.online))
    return Who(
        online=[
            Occupant(name=e.name, kind=e.kind, role=e.role, room=call.whereabouts(e.room))
            for e in everyone
        ]
    )


VERBS = (look, who)
