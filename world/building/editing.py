"""What the `build` verbs share: the room that is meant, and the reply to an edit."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from toolrooms.engine.failures import Denied
from toolrooms.world.building.history import Change, Version
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.call import Call
from toolrooms.world.layout import Room
from toolrooms.world.spec import checked_id
from toolrooms.world.verb import Word
from toolrooms.world.view import Line, Result

Name = Annotated[Word, AfterValidator(checked_id)]
Where = Annotated[str, Field(description="The room's id; this room by default.")]


class Edited(Result):
    version: int | None
    """None if the world was so already."""
    summary: str
    notes: Sequence[str] = ()
    """What else came of it."""

    def lines(self) -> Sequence[Line]:
        notes = [Line(note, "warn") for note in self.notes]
        if self.version is None:
            return notes or [Line("It is so already; nothing was changed.")]
        return [Line(f"Edit {self.version}: {self.summary}."), *notes]


def room_meant(call: Call, name: str) -> Room:
    room = call.world.layout.room(name or call.room.id, " Make it with build room.")
    if not call.may_see(room):
        raise Denied(f"{room.spec.title} is for members only.")
    return room


async def edit(
    edits: LiveEdits, call: Call, summary: str, *changes: Change, reverts: Sequence[Version] = ()
) -> Edited:
    unlocks = any(change.path in (("members",), ("role",)) for change in changes)
    kept = () if unlocks else call.world.layout.closed_mountables  # Its summary says as much.
    version = await edits.edit(call, summary, changes, reverts)
    notes = [
        f"The {one.kind} {one.name} is now open to everyone."
        for one in sorted(kept)
        if call.world.may_use_mounted(None, one)
    ]
    return Edited(version=version and version.number, summary=summary, notes=notes)
