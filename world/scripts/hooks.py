"""`on_enter` and `on_say`: a room's scripts that run as a step of someone's command."""

import asyncio
from typing import cast

from toolrooms.engine.scope import SCOPE
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.call import Call
from toolrooms.world.reply import Event
from toolrooms.world.scripts.runner import Scripted, Scripts
from toolrooms.world.scripts.script import Script
from toolrooms.world.spec.commands import HookName
from toolrooms.world.verb import Args, Text, verb


class Heard(Args):
    message: Text = ""


@verb("on_enter", tool=True)
async def _hook(call: Call, args: Heard, scripts: Scripts, edits: LiveEdits) -> Scripted:
    """The room's script of this name. It is mounted nowhere."""
    hook, room = cast(HookName, call.verb.name), call.room
    call.more = call.entity.more
    authors = edits.history.script_authors(room.id, (hook,))
    code, rights = getattr(room.spec, hook) or "", room.spec.hook_rights.get(hook)
    script = Script(f"{hook} of {room.id}", code, authors, rights=rights)
    return await scripts.run(call, script, args.model_dump(exclude_unset=True))


async def run_hook(call: Call, hook: HookName, **given: str) -> None:
    """Run a room's hook. It cannot fail the command: its reply or error arrives as an event."""
    room = call.world.layout.rooms[call.entity.room]
    code = getattr(room.spec, hook)
    if not code or call.world.sealed or not call.world.may_use(call.entity, room):
        return
    # Leave behind the previous room's time lock, but keep that of an enclosing macro.
    token = SCOPE.set(SCOPE.get() if call.parent else None)
    try:
        reply = await call.dispatcher.run(call.session, _hook.renamed(hook), given, parent=call)
    finally:
        SCOPE.reset(token)
    if isinstance(reply.result, Scripted) and not reply.result.texts():
        return
    data = {"room": room.id, "hook": hook, "error": reply.failure and reply.failure.code}
    event = Event("script", reply.text, data)
    if call.session.json:
        call.world.notify(call.entity, event)
    else:  # A person should read it after the room, or after their own words.
        asyncio.get_running_loop().call_soon(call.world.notify, call.entity, event)
