"""The verbs that make rooms and ways, furnish them, lock them and remove them."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from toolrooms.engine.bounds import iso, parse_instant, show
from toolrooms.engine.failures import Denied, NotFound, Usage
from toolrooms.engine.tasks import shielded
from toolrooms.engine.text import shorten
from toolrooms.world.building.destroyed import next_generation
from toolrooms.world.building.editing import Edited, Name, Where, edit, room_meant
from toolrooms.world.building.history import Change
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.building.membership import check_named, keep_to_list
from toolrooms.world.call import Call
from toolrooms.world.layout import DIRECTIONS, Room
from toolrooms.world.spec import RoomSpec
from toolrooms.world.spec.fields import checked_id
from toolrooms.world.state.entity import Approver, Role
from toolrooms.world.verb import Args, Positional, Text, Word, verb

AnyRole = Annotated[Role | None, BeforeValidator(lambda role: str(role).lower())]


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "")}


def _way(room: RoomSpec, name: str) -> str:
    """An exit's name. `n` is north, unless the room has an exit called n."""
    try:
        name = checked_id(name)
    except ValueError as error:
        raise Usage(f"exit: {error}.") from None
    return name if name in room.exits else DIRECTIONS.get(name, name)


def _exit(room: RoomSpec, name: str) -> str:
    if (way := _way(room, name)) not in room.exits:
        raise NotFound(f"There is no exit {way}. Exits: {', '.join(room.exits) or 'none'}")
    return way


class RoomArgs(Args):
    id: Name
    title: Text = ""


@verb("build room", needs="builder", changes=True, reserved=True)
async def room(call: Call, args: RoomArgs, edits: LiveEdits) -> Edited:
    """Make a room, or give one a new title."""
    if args.id not in call.world.layout.rooms:
        title = args.title or args.id.replace("-", " ").replace("_", " ").title().strip()
        made: dict[str, Any] = {"title": title}
        if generation := next_generation(call.world.store, edits.written, edits.history, args.id):
            made["generation"] = generation
            # Or `(cached)` would reveal what was asked in the old room.
            await call.world.cache(args.id).clear()
        return await edit(edits, call, f"made {args.id}", Change(args.id, (), made))
    if not args.title:
        raise Usage(f"There is a room {args.id} already. Add a title to change that.")
    return await edit(edits, call, f"retitled {args.id}", Change(args.id, ("title",), args.title))


class RoomDescriptionArgs(Args):
    text: Text
    room: Where = ""


@verb("build describe", needs="builder", changes=True)
async def describe(call: Call, args: RoomDescriptionArgs, edits: LiveEdits) -> Edited:
    """Set a room's description."""
    name = room_meant(call, args.room).id
    return await edit(edits, call, f"described {name}", Change(name, ("description",), args.text))


def _replacing(room: RoomSpec, way: str, to: str) -> str:
    old = room.exits.get(way)
    return f" (it replaced the exit to {old.to})" if old and old.to != to else ""


class LinkArgs(Args):
    exit: Word
    to: Word
    back: str = Field("", description="An exit to make in the other room, leading here.")
    role: AnyRole = Field(None, description="The role that the exit needs.")
    room: Where = ""


@verb("build link", needs="builder", changes=True)
async def link(call: Call, args: LinkArgs, edits: LiveEdits) -> Edited:
    """Make an exit to another room, or point one elsewhere."""
    here, there = room_meant(call, args.room), room_meant(call, args.to)
    way = _way(here.spec, args.exit)
    summary = f"linked {here.id} {way} to {there.id}"
    summary += _replacing(here.spec, way, there.id)
    changes = [Change(here.id, ("exits", way), _given(to=there.id, role=args.role))]
    if args.back:
        back = _way(there.spec, args.back)
        summary += f", and {back} back{_replacing(there.spec, back, here.id)}"
        changes.append(Change(there.id, ("exits", back), {"to": here.id}))
    return await edit(edits, call, summary, *changes)


class UnlinkArgs(Args):
    exit: Word
    room: Where = ""


@verb("build unlink", needs="builder", changes=True)
async def unlink(call: Call, args: UnlinkArgs, edits: LiveEdits) -> Edited:
    """Remove an exit."""
    here = room_meant(call, args.room)
    way = _exit(here.spec, args.exit)
    return await edit(
        edits, call, f"unlinked {here.id} {way}", Change(here.id, ("exits", way), None)
    )


class NewItemArgs(Args):
    id: Name
    description: Text = ""
    name: str = Field("", description="What it is called, if not by its id.")
    fixed: bool | None = Field(None, description="true if nobody may take it.")
    remove: bool = False
    room: Where = ""


@verb("build item", needs="builder", changes=True)
async def item(call: Call, args: NewItemArgs, edits: LiveEdits) -> Edited:
    """Make an item, change one, or remove one."""
    here, path = room_meant(call, args.room), ("items", args.id)
    if not args.remove:
        fields = _given(description=args.description, name=args.name, fixed=args.fixed)
        return await edit(
            edits, call, f"set the item {args.id} in {here.id}", Change(here.id, path, fields)
        )
    if args.id not in here.spec.items:
        raise NotFound(f"The items of {here.id} are: {', '.join(here.spec.items) or 'none'}.")
    return await edit(
        edits, call, f"removed the item {args.id} from {here.id}", Change(here.id, path, None)
    )


class MountArgs(Args):
    kit: Word
    verbs: Annotated[Text, Field(description="New names, as in search=find fetch=archive.")] = ""
    engines: str = Field("", description="For search: all it asks, as in corpus:news,gdelt.")
    connector: str = Field("", description="For mcp and openapi; it needs the admin role.")
    spec: str = Field("", description="For openapi: the file or address of the specification.")
    only: str = Field("", description="For a connector: the tools to mount, with commas.")
    fixed: str = Field("", description="For a connector: arguments to fix, as in a=1,b=2.")
    cache: float | None = Field(None, ge=0, description="For a connector: seconds to keep answers.")
    role: Role | None = Field(None, description="The least role that may use its verbs.")
    approve: Approver | None = Field(None, description="Who must agree to an agent's call.")
    room: Where = ""


@verb("build mount", needs="builder", changes=True)
async def mount(call: Call, args: MountArgs, edits: LiveEdits) -> Edited:
    """Mount a kit of tools in a room, or mount it again with other names."""
    name, kit, connector = room_meant(call, args.room).id, args.kit.lower(), args.connector.lower()
    # Refused before anything is laid out, since to lay out a Python kit is to import it.
    if ":" in kit:
        raise Denied("A kit written in Python can be mounted only from the world file.")
    if connector and not call.may("admin"):
        raise Denied("Mounting a connector's tools needs the admin role.")
    pairs = [pair.partition("=") for pair in args.verbs.replace(",", " ").split()]
    if not all(old and new for old, _, new in pairs):
        raise Usage(f"Give each new name as old=new. Usage: {call.verb.usage}")
    cache = None if args.cache is None else f"{args.cache:.15g}"
    entry = _given(
        use=kit, verbs={old: new for old, _, new in pairs}, connector=connector, cache=cache
    )
    entry |= _given(engines=args.engines, only=args.only, spec=args.spec, fixed=args.fixed)
    entry |= _given(role=args.role, approve=args.approve)
    summary = f"mounted {shorten(kit, 40)} in {name}"
    return await edit(edits, call, summary, Change(name, ("tools", kit, connector), entry))


class UnmountArgs(Args):
    kit: Word
    connector: str = Field("", description="Which one, if the mcp kit is mounted for several.")
    room: Where = ""


@verb("build unmount", needs="builder", changes=True)
async def unmount(call: Call, args: UnmountArgs, edits: LiveEdits) -> Edited:
    """Take a kit out of a room."""
    here = room_meant(call, args.room)
    changes = [
        Change(here.id, ("tools", kit.use, kit.options.get("connector", "")), None)
        for kit in here.spec.tools
        if kit.use.lower() == args.kit.lower()
        if args.connector.lower() in ("", str(kit.options.get("connector")).lower())
    ]
    if not changes:
        mounted = ", ".join(kit.use for kit in here.spec.tools) or "none"
        raise NotFound(f"That is not mounted in {here.id}. Its kits: {mounted}.")
    return await edit(edits, call, f"unmounted {args.kit} from {here.id}", *changes)


class LockArgs(Args):
    role: Annotated[AnyRole, Positional(rest=False), Field(description="player unlocks.")] = None
    exit: str = Field("", description="Lock this exit, and not the room.")
    asof: str = Field("", description="A time lock for the room's tools, or off.")
    members: str = Field("", description="Only these may enter, as in Ada,Bob; or off.")
    room: Where = ""


@verb("build lock", needs="builder", changes=True)
async def lock(call: Call, args: LockArgs, edits: LiveEdits) -> Edited:
    """Make a room or an exit need a role, or give a room a time lock or members."""
    here = room_meant(call, args.room)
    if not (args.role or args.asof or args.members) or (args.exit and not args.role):
        raise Usage(f"Give a role or a date, or members. Usage: {call.verb.usage}")
    done: dict[str, Change] = {}
    if args.exit:
        way = _exit(here.spec, args.exit)
        change = Change(here.id, ("exits", way), {"role": args.role})
        done[f"the exit {way} of {here.id} needs the {args.role} role"] = change
    elif args.role:
        done[f"{here.id} needs the {args.role} role"] = Change(here.id, ("role",), args.role)
    if args.members.lower() == "off":
        done[f"{here.id} is not only for members"] = Change(here.id, ("members",), None)
    elif args.members:
        names = [call.world.entity(name).id for name in args.members.replace(",", " ").split()]
        done[f"{here.id} is only for members"] = Change(here.id, ("members",), names)
    if args.asof.lower() == "off":
        done[f"{here.id} has no time lock of its own"] = Change(here.id, ("asof",), None)
    elif args.asof:
        try:
            moment = parse_instant(args.asof)
        except ValueError as error:
            raise Usage(f"asof: {error}.") from None
        done[f"{here.id} is time-locked to {show(moment)}"] = Change(
            here.id, ("asof",), iso(moment)
        )
    if not args.members:
        return await edit(edits, call, ", and ".join(done), *done.values())
    return await _set_members(edits, call, here, done)


@shielded  # Once the edit is stored, the old guests must be removed.
async def _set_members(edits: LiveEdits, call: Call, here: Room, done: dict[str, Change]) -> Edited:
    check_named(call, here)
    edited = await edit(edits, call, ", and ".join(done), *done.values())
    return edited.model_copy(update={"notes": [*edited.notes, *await keep_to_list(call, here)]})


class DestroyArgs(Args):
    room: Word


@verb("build destroy", needs="builder", changes=True, destructive=True)
async def destroy(call: Call, args: DestroyArgs, edits: LiveEdits) -> Edited:
    """Remove a room and the exits to it. Only build revert brings back what it stored."""
    name, spec = room_meant(call, args.room).id, call.world.layout.spec
    if name == spec.start:
        raise Usage(f"{name} is the start, so it cannot be destroyed.")
    ways = [
        Change(other, ("exits", way), None)
        for other, room in spec.rooms.items()
        for way, leads in room.exits.items()
        if leads.to == name != other
    ]
    return await edit(edits, call, f"destroyed {name}", *ways, Change(name, (), None))


VERBS = (room, describe, link, unlink, item, mount, unmount, lock, destroy)
