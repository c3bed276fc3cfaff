"""The verbs about the world as a whole: its history, going back in it, export and reload."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from toolrooms.engine.failures import Denied, NotFound, TooLarge, Usage
from toolrooms.engine.text import shorten
from toolrooms.world.building.destroyed import shown_to
from toolrooms.world.building.editing import Edited, Where, edit, room_meant
from toolrooms.world.building.export import exported
from toolrooms.world.building.history import Version
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.building.lone_room import lone_room
from toolrooms.world.call import Call
from toolrooms.world.verb import Args, Positional, Word, verb
from toolrooms.world.view import Download, Line, Result, Said, View, table


class Edit(BaseModel, defer_build=True):
    version: int
    author: str
    at: datetime
    summary: str
    rooms: list[str]
    reverted: bool


class Edits(Result):
    edits: list[Edit]
    """Newest first."""
    total: int

    def lines(self) -> Sequence[Line]:
        if not self.edits:
            return [Line("No edits.")]
        rows = [
            (
                str(e.version),
                f"{e.at:%Y-%m-%d %H:%M}",
                e.author,
                f"{e.summary} (reverted)" if e.reverted else e.summary,
            )
            for e in self.edits
        ]
        lines = table(("Edit", "When (UTC)", "Author", "What"), rows)
        if self.total > len(rows):
            lines.append(Line(f"{len(rows)} of {self.total}; offset:N skips the newest N.", "dim"))
        return lines


class HistoryArgs(Args):
    room: Annotated[Word, Field(description="A room's id, or here; all rooms by default.")] = ""
    limit: int = Field(20, ge=1, le=200)
    offset: int = Field(0, ge=0)


def _of_room(call: Call, edits: LiveEdits, name: str) -> list[Version]:
    """A room that was destroyed still has its history."""
    by_room, name = edits.history.by_room, name.lower()
    if name not in by_room:
        name = room_meant(call, "" if name == "here" else name).id
    return by_room.get(name, [])


@verb("build history", needs="builder")
async def history(call: Call, args: HistoryArgs, edits: LiveEdits) -> Edits:
    """List the edits that were made from inside, newest first."""
    kept = edits.history
    versions = _of_room(call, edits, args.room) if args.room else kept.versions
    if not call.may("admin"):
        versions = await asyncio.to_thread(shown_to, call, edits.written, kept, versions[:])
    shown = [
        Edit(
            version=each.number,
            author=each.author,
            at=each.at,
            summary=each.summary,
            rooms=each.rooms,
            reverted=each.number in kept.undone,
        )
        for each in versions[::-1][args.offset : args.offset + args.limit]
    ]
    return Edits(edits=shown, total=len(versions))


class RevertArgs(Args):
    edit: Annotated[
        int | None,
        Positional(rest=False),
        Field(ge=1, description="The room's last one by default."),
    ] = None
    to: int | None = Field(
        None, ge=0, description="Undo the room's edits after this one; 0 for all."
    )
    room: Where = ""


@verb("build revert", needs="builder", changes=True)
async def revert(call: Call, args: RevertArgs, edits: LiveEdits) -> Edited:
    """Undo one edit, or take a room back to an earlier one. A revert can be reverted too."""
    kept = edits.history
    if args.edit is not None and args.to is not None:
        raise Usage("Give an edit to undo, or to:N, and not both.")
    if max(args.edit or 0, args.to or 0) > len(kept.versions):
        raise NotFound("There is no such edit; build history lists them.")
    if args.edit:
        chosen = [kept.versions[args.edit - 1]]
        if args.edit in kept.undone:
            raise Usage(f"Edit {args.edit} is reverted already.")
    elif args.to is not None:
        chosen = [each for each in _of_room(call, edits, args.room) if each.number > args.to]
    else:
        versions = _of_room(call, edits, args.room)
        chosen = [each for each in versions if each.changes and each.number not in kept.undone][-1:]
    if not chosen:
        raise NotFound("That room has no such edit to undo; build history lists them all.")
    if shown_to(call, edits.written, kept, chosen) != chosen:
        raise Denied("That would undo an edit to a room that is, or was, for members only.")
    if chosen[0].number <= kept.last_saved:
        raise Usage(
            f"Edits up to {kept.last_saved} were saved, so they are part of the world's files. "
            "Make a new edit, or change the file and type build reload."
        )
    numbers = shorten(", ".join(str(each.number) for each in chosen), 80)
    built = await edit(edits, call, f"reverted {numbers}", reverts=chosen)
    if built.version is None and args.to is None:
        raise Usage(
            f"Undoing edit {numbers} would change nothing: a later edit or the file covers it. "
            f"To go back to how a room stood after it: build revert to:{numbers}"
        )
    return built


class Exported(Result):
    yaml: str
    room: str = Field(description="The one room that was exported, if it is not the whole world.")

    def lines(self) -> Sequence[Line]:
        return [Line(self.yaml.removesuffix("\n"), "verbatim")]

    def as_views(self) -> Sequence[View]:
        return [Download(f"{self.room or 'world'}.yaml", self.yaml)]

    def is_bulky(self) -> bool:
        return True


class ExportArgs(Args):
    room: Annotated[Word, Field(description="Only this room, or here, as a file to include.")] = ""


@verb("build export", needs="builder")
async def export(call: Call, args: ExportArgs) -> Exported:
    """Show the world, with every edit, as a world file. Secrets become ${VARIABLES}."""
    world = call.world
    only = args.room and room_meant(call, "" if args.room.lower() == "here" else args.room).id
    layout, spec = world.layout, world.layout.spec
    if not only and layout.for_members and not all(map(call.may_see, layout.rooms.values())):
        raise Denied(
            "Some rooms are for members only, and a world file without them would erase them. "
            "Export one room with build export ROOM, or ask an admin."
        )
    spec = world.members.written_into(spec)
    for plugin in world.layout.plugins:
        spec = plugin.exported(spec)
    notes: list[str] = []
    if only:
        spec, notes = lone_room(layout, spec, only, call.may_use)
    text = await asyncio.to_thread(exported, spec, world.settings.redact, notes, whole=not only)
    # A JSON reply holds it twice, and more unread output than this would end the connection.
    if call.session.door == "telnet" and len(text) > world.settings.unread_bytes // 3:
        raise TooLarge("That is too much for telnet. Name a room, or use HTTP or toolrooms run.")
    return Exported(yaml=text, room=only)


@verb("build reload", needs="admin", changes=True)
async def reload(call: Call, args: Args, edits: LiveEdits) -> Said:
    """Read the world file again. A bad file changes nothing, and edits from inside stay."""
    old = call.world.layout
    notes = await edits.reload(call.world)
    started = [line for plugin in old.plugins for line in await plugin.reloaded(call, old)]
    more = [f"There are {len(notes) - 20} more."] if len(notes) > 20 else []
    done = f"Reloaded. Rooms: {len(call.world.layout.rooms):,}."
    return Said(text="\n".join([done, *started, *notes[:20], *more]))


VERBS = (history, revert, export, reload)
