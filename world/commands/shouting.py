"""The one channel that the whole world hears."""

from toolrooms.engine.failures import Denied
from toolrooms.world.call import Call
from toolrooms.world.commands.talking import SayArgs
from toolrooms.world.reply import Event
from toolrooms.world.scripts.hooks import run_hook
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Said


def _muted(entity: Entity) -> bool:
    return bool(entity.preferences.get("muted"))


@verb("shout", anytime=True)
async def shout(call: Call, args: SayArgs) -> Said:
    """Speak on the channel that everyone online hears.

    It misses those who have muted it, who ignore you, or whose time lock is before yours."""
    world, speaker = call.world, call.entity
    if _muted(speaker):
        raise Denied("You have muted the channel, and would hear no answer. Type unmute first.")
    data = {"name": speaker.name, "message": args.message}
    event = Event("shout", f'{speaker.name} shouts, "{args.message}"', data)
    spoken = world.time_lock(speaker, call.room)
    for other in world.online.values():
        lock = world.time_lock(other, world.layout.rooms[other.room])
        too_late = lock and (spoken is None or spoken > lock)
        if not (other is speaker or too_late or _muted(other) or speaker.id in other.ignoring):
            world.notify(other, event)
    await run_hook(call, "on_say", message=args.message)
    return Said(text=f'You shout, "{args.message}"')


async def _set_muted(call: Call, muted: bool) -> None:
    await call.world.change(call.entity, preferences=call.entity.preferences | {"muted": muted})


@verb("mute", changes=True)
async def mute(call: Call, args: Args) -> Said:
    """Stop hearing shouts. To stop hearing one person, use ignore."""
    await _set_muted(call, True)
    return Said(text="You no longer hear shouts. Type unmute to hear them again.")


@verb("unmute", changes=True)
async def unmute(call: Call, args: Args) -> Said:
    """Hear shouts again."""
    await _set_muted(call, False)
    return Said(text="You hear shouts.")


VERBS = (shout, mute, unmute)
