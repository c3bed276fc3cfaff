"""`build store`: what a room's scripts have kept."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from toolrooms.engine.bounds import earliest, show
from toolrooms.engine.failures import Denied, NotFound
from toolrooms.engine.text import shorten
from toolrooms.world.building.editing import Where, room_meant
from toolrooms.world.call import Call
from toolrooms.world.scripts.room_store import MAX_BYTES, MAX_KEYS, Draft
from toolrooms.world.verb import Args, Bound, Text, verb
from toolrooms.world.view import Line, Result, table

PAGE_KEYS = 50


class StoreArgs(Args):
    key: Annotated[Text, Field(description="A key, or how keys begin; all by default.")] = ""
    room: Where = ""
    asof: Annotated[Bound, Field(description="The part that scripts see under this bound.")] = None
    offset: int = Field(0, ge=0)


class Stored(Result):
    room: str
    part: str
    values: dict[str, Any]
    matching: int
    """How many keys match. Beyond `values`, the rest come with `offset`."""
    used_keys: int
    used_bytes: int

    def lines(self) -> Sequence[Line]:
        texts = {key: json.dumps(value, ensure_ascii=False) for key, value in self.values.items()}
        if self.matching == len(texts) == 1:
            lines = [Line(f"{key}: {text}") for key, text in texts.items()]
        elif texts:
            lines = table(("Key", "Value"), [(k, shorten(text, 80)) for k, text in texts.items()])
        else:
            lines = [Line(f"No keys in the store of {self.room} ({self.part}).")]
        if self.matching > len(texts):
            lines.append(Line(f"{len(texts)} of {self.matching:,}; offset:N skips N.", "dim"))
        used = (
            f"{self.used_keys:,} of {MAX_KEYS:,} keys, {self.used_bytes:,} of {MAX_BYTES:,} bytes"
        )
        return [*lines, Line(f"The room uses {used}.", "dim")]


@verb("build store", needs="builder")
async def inspect_store(call: Call, args: StoreArgs) -> Stored:
    """Show what a room's scripts have stored. A whole key shows all of its value."""
    room, world = room_meant(call, args.room), call.world
    if not call.may_enter(room):
        raise Denied(f"{room.id} is closed to a {call.role}.")
    for name, command in room.spec.commands.items():
        if not call.may(command.role):
            raise Denied(
                f"The command {name} shares that store, and needs the {command.role} role."
            )
    bound = earliest(call.bound, world.time_lock(call.entity, room))
    draft = Draft(world.store, room.stored_as, bound)
    keys = draft.keys(args.key)
    if args.key and not keys:
        raise NotFound(f"No key in the store of {room.id} begins with {shorten(args.key, 40)}.")
    keys = [args.key] if args.key in keys else keys
    used_keys, used_bytes = draft.used()
    return Stored(
        room=room.id,
        part=f"as of {show(bound)}" if bound else "now",
        values={
            key: json.loads(draft.get(key) or "null") for key in keys[args.offset :][:PAGE_KEYS]
        },
        matching=len(keys),
        used_keys=used_keys,
        used_bytes=used_bytes,
    )
