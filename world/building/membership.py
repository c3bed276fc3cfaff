"""Setting a room's members, and showing out those who no longer are."""

from toolrooms.engine.failures import Denied
from toolrooms.world.call import Call
from toolrooms.world.layout import Room
from toolrooms.world.reply import Event
from toolrooms.world.state.entity import Entity


def check_named(call: Call, room: Room) -> None:
    """Check who may set members.

    `authorise` misses an unchanged list, which still evicts guests.
    """
    named = room.spec.members
    if named is not None and not call.is_admin_or_among(named):
        raise Denied(f"Only an admin, or one named as a member, can change who is in {room.id}.")


async def keep_to_list(call: Call, before: Room) -> list[str]:
    """After `members:` was set, make the members exactly those. Returns what that changed."""
    world, room = call.world, call.world.layout.room(before.id)
    earlier = set(world.members.of(before.id, before.spec))
    await world.members.reset(room.id, room.spec)
    if room.spec.members is None:
        return []
    out = earlier - set(room.spec.members)
    back = set(room.spec.members) & set(before.spec.members or ()) - earlier
    for other in [world.entities[name] for name in sorted(out) if name in world.entities]:
        await show_out(call, other, room)
    return [
        f"{what}: {', '.join(world.entities[n].name if n in world.entities else n for n in names)}."
        for what, names in (("No longer members", sorted(out)), ("Members again", sorted(back)))
        if names
    ]


async def show_out(call: Call, other: Entity, room: Room) -> None:
    world, text = call.world, f"You are no longer a member of {room.spec.title}."
    if not world.may_see(other, world.layout.rooms[other.room]):
        await world.change(other, room=world.start_room)
        text += f" You are now in {world.layout.rooms[other.room].spec.title}."
        world.notify(other, Event("moved", text, {"room": other.room}))
    elif other is not call.entity:
        world.notify(other, Event("uninvite", text, {"room": room.id}))
