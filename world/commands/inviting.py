"""Letting people into a room that has members, and putting them out."""

from collections.abc import Sequence

from pydantic import Field

from toolrooms.engine.failures import Denied, NotFound, TooLarge, Usage
from toolrooms.engine.text import shorten
from toolrooms.world.building.editing import Where, room_meant
from toolrooms.world.building.membership import show_out
from toolrooms.world.call import Call
from toolrooms.world.layout import Room
from toolrooms.world.reply import Event
from toolrooms.world.spec import MAX_MEMBERS
from toolrooms.world.verb import Args, Word, verb
from toolrooms.world.view import Line, Result


class MemberList(Result):
    room: str
    members: list[str]
    done: str = Field(default="", exclude=True)

    def lines(self) -> Sequence[Line]:
        listed = f"Members of {self.room}: {', '.join(self.members) or 'none'}. Admins may enter."
        return [Line(text) for text in (self.done, listed) if text]


def _room(call: Call, name: str) -> Room:
    room = room_meant(call, name)
    if room.spec.members is None:
        fix = f"A builder gives it some with: build lock members:NAME room:{room.id}"
        raise Usage(f"{room.spec.title} has no list of members. {fix}")
    return room


def _listed(call: Call, room: Room, done: str = "") -> MemberList:
    known = call.world.entities
    names = [known[n].name if n in known else n for n in call.world.members.of(room.id, room.spec)]
    return MemberList(room=room.id, members=names, done=done)


class InviteArgs(Args):
    name: Word = Field("", description="Leave it out to see the members.")
    room: Where = ""


@verb("invite", changes=True)
async def invite(call: Call, args: InviteArgs) -> MemberList:
    """Make someone a member of a room that you are a member of."""
    world, room = call.world, _room(call, args.room)
    if not args.name:
        return _listed(call, room)
    guest, members = world.entity(args.name), world.members.of(room.id, room.spec)
    if not call.is_admin_or_among(members):
        raise Denied(f"Only a member of {room.spec.title}, or an admin, may invite.")
    if guest.id in members:
        return _listed(call, room, f"{guest.name} is a member already.")
    if len(members) >= MAX_MEMBERS:
        raise TooLarge(f"A room may have {MAX_MEMBERS:,} members.")
    await world.members.add(room.id, room.spec, guest.id, call.entity.id)
    if call.entity.id not in guest.ignoring:
        text = f"{call.entity.name} invited you to {room.spec.title}. Type: goto {room.id}"
        world.notify(guest, Event("invite", text, {"room": room.id, "name": call.entity.name}))
    away = "" if guest.sessions else " They are offline: let them know with tell."
    return _listed(call, room, f"{guest.name} is now a member.{away}")


class UninviteArgs(Args):
    name: Word
    room: Where = ""


@verb("uninvite", changes=True)
async def uninvite(call: Call, args: UninviteArgs) -> MemberList:
    """End a membership: your own, or that of someone you invited.

    Those named in the room's members: may put out any guest, and an admin anyone."""
    world, room, name = call.world, _room(call, args.room), args.name.lower()
    if not world.members.has(room.id, room.spec, name):
        raise NotFound(f"{shorten(args.name, 40)} is no member of {room.spec.title}.")
    named = room.spec.members or []
    allowed = (
        {name}
        if name in named
        else {name, world.members.invited_by(room.id, room.spec, name), *named}
    )
    if not call.is_admin_or_among(allowed):
        who = "an admin" if name in named else "whoever invited them, a named member or an admin"
        raise Denied(f"Only {who} may put {args.name} out.")
    await world.members.remove(room.id, room.spec, name)
    if other := world.entities.get(name):
        await show_out(call, other, room)
    return _listed(call, room, f"{other.name if other else name} is no longer a member.")


VERBS = (invite, uninvite)
