"""What the `build` verbs share: the room that is meant, and the reply to an edit."""

from collections.abc import Callable, Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from toolrooms.engine.failures import Denied
from toolrooms.world.building.history import Change, Version
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.call import Call
from toolrooms.world.dispatch.resolver import lookup
from toolrooms.world.layout import DIRECTIONS, Layout, Room
from toolrooms.world.spec.fields import checked_id
from toolrooms.world.verb import Word
from toolrooms.world.view import Line, Result

Name = Annotated[Word, AfterValidator(checked_id)]
Where = Annotated[str, Field(description="The room's id; this room by default.")]


class Edited(Result):
    version: int | None
    """The edit's number; None if nothing changed."""
    summary: str
    notes: Sequence[str] = ()
    """Side effects to warn about."""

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
    edits: LiveEdits,
    call: Call,
    summary: str,
    *changes: Change,
    reverts: Sequence[Version] = (),
    precondition: Callable[[], None] | None = None,
) -> Edited:
    unlocks = any(change.path in (("members",), ("role",)) for change in changes)
    # An unlock's summary already says that it opens things.
    kept = () if unlocks else call.world.layout.closed_mountables
    old = call.world.layout
    version = await edits.edit(call, summary, changes, reverts, precondition)
    notes = [
        f"The {one.kind} {one.name} is now open to everyone."
        for one in sorted(kept)
        if call.world.may_use_mounted(None, one)
    ]
    for name in version.rooms if version else ():
        notes += [
            f"In {name}, {word} is a verb and hides the exit {way}, which now takes: go {way}"
            for word, way in sorted(
                _hidden_exits(call.world.layout, name) - _hidden_exits(old, name)
            )
        ]
    return Edited(version=version and version.number, summary=summary, notes=notes)


def _hidden_exits(layout: Layout, name: str) -> set[tuple[str, str]]:
    """The (word, exit) pairs for which a verb of that name hides the room's exit."""
    room = layout.rooms.get(name)
    if room is None:
        return set()
    ways = {word: way for word, way in DIRECTIONS.items() if way in room.spec.exits}
    ways |= {way: way for way in room.spec.exits}
    return {
        (word, way)
        for word, way in ways.items()
        if (verb := lookup(layout, room, word)) and not verb.overridable
    }
