"""What the `build` verbs share: the room that is meant, and the reply to an edit."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from engine.failures import Denied
from world.building.history import Change, Version
from world.building.live_edits import LiveEdits
from world.call import Call
from world.layout import Room
from world.spec import checked_id
from world.verb import Word
from world.view import Line, Result

Name = Annotated[Word, AfterValidator(checked_id)]
Where = Annotated[str, Field(description="The room's id; this room by default.")]


class Built(Result):
    version: int | None
    """None if the world was so already."""
    summary: str

    def lines(self) -> Sequence[Line]:
        if self.version is None:
            return [Line("It is so already; nothing was changed.")]
        return [Line(f"Edit {self.version}: {self.summary}.")]


def room_meant(call: Call, name: str) -> Room:
    room = call.world.layout.room(name or call.room.id, " Make it with build room.")
    if not call.may_see(room):
        raise Denied(f"{room.spec.title} is for members only.")
    return room


async def edit(
    edits: LiveEdits, call: Call, summary: str, *changes: Change, reverts: Sequence[Version] = ()
) -> Built:
    version = await edits.edit(call, summary, changes, reverts)
    return Built(version=version and version.number, summary=summary)
