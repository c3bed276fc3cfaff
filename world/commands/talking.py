"""Speaking to the room, and to one person."""

from typing import Annotated

from pydantic import AfterValidator, Field

from engine.text import one_line
from world.call import Call
from world.mail import told
from world.reply import Event
from world.scripts.hooks import run_hook
from world.verb import Args, Text, Word, verb
from world.view import Said

# One line, so that nobody can forge a second line from someone else.
Speech = Annotated[Text, Field(max_length=2000), AfterValidator(one_line)]


class SayArgs(Args):
    message: Speech


@verb("say")
async def say(call: Call, args: SayArgs) -> Said:
    """Speak to the room. A line that begins with ' does the same."""
    name = call.entity.name
    event = Event("say", f'{name} says, "{args.message}"', {"name": name, "message": args.message})
    call.world.announce(call.room.id, event, but=(call.entity,))
    await run_hook(call, "on_say", message=args.message)
    return Said(text=f'You say, "{args.message}"')


class EmoteArgs(Args):
    action: Speech


@verb("emote")
async def emote(call: Call, args: EmoteArgs) -> Said:
    """Show the room what you do: `emote waves`."""
    name = call.entity.name
    event = Event("emote", f"{name} {args.action}", {"name": name, "action": args.action})
    call.world.announce(call.room.id, event, but=(call.entity,))
    return Said(text=event.text)


class TellArgs(Args):
    name: Word
    message: Speech


@verb("tell", private=True, changes=True)
async def tell(call: Call, args: TellArgs) -> Said:
    """Speak privately to someone, anywhere. It is kept if they are offline."""
    other = call.world.entity(args.name)
    said = f'You tell {other.name}, "{args.message}"'
    if other.sessions:
        call.world.notify(other, told(call.entity.name, args.message))
        return Said(text=said)
    await call.world.mail.keep(call.entity, other, args.message)
    return Said(text=f"{said} (kept until they connect)")


VERBS = (say, emote, tell)
