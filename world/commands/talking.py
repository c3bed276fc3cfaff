"""Speaking to the room, and to one person, and choosing not to listen."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from engine.failures import Denied, NotFound, TooLarge, Usage
from engine.text import one_line, shorten
from world.call import Call
from world.reply import Event
from world.scripts.hooks import run_hook
from world.state.mail import told
from world.verb import Args, Text, Word, verb
from world.view import Line, Result, Said

MAX_IGNORED = 100

# One line, so that nobody can forge a second line from someone else.
Speech = Annotated[Text, Field(max_length=2000), AfterValidator(one_line)]


class SayArgs(Args):
    message: Speech


@verb("say", reserved=True, anytime=True)
async def say(call: Call, args: SayArgs) -> Said:
    """Speak to the room. A line that begins with ' does the same."""
    name = call.entity.name
    event = Event("say", f'{name} says, "{args.message}"', {"name": name, "message": args.message})
    call.world.speak(call.entity, event)
    await run_hook(call, "on_say", message=args.message)
    return Said(text=f'You say, "{args.message}"')


class EmoteArgs(Args):
    action: Speech


@verb("emote", anytime=True)
async def emote(call: Call, args: EmoteArgs) -> Said:
    """Show the room what you do: `emote waves`."""
    name = call.entity.name
    event = Event("emote", f"{name} {args.action}", {"name": name, "action": args.action})
    call.world.speak(call.entity, event)
    return Said(text=event.text)


class TellArgs(Args):
    name: Word
    message: Speech


@verb("tell", private=True, changes=True, reserved=True, anytime=True)
async def tell(call: Call, args: TellArgs) -> Said:
    """Speak privately to someone, anywhere. It is kept if they are offline."""
    other = call.world.entity(args.name)
    if call.entity.id in other.ignoring:
        raise Denied(f"{other.name} is not taking your messages.")
    said = f'You tell {other.name}, "{args.message}"'
    if other.sessions:
        call.world.notify(other, told(call.entity.name, args.message))
        return Said(text=said)
    await call.world.mail.keep(call.entity, other, args.message)
    return Said(text=f"{said} (kept until they connect)")


class IgnoreArgs(Args):
    name: Word = ""


class Ignoring(Result):
    ignoring: list[str]

    def lines(self) -> Sequence[Line]:
        return [Line(f"You ignore {', '.join(self.ignoring) or 'nobody'}.")]


def _ignoring(call: Call) -> Ignoring:
    known = call.world.entities
    return Ignoring(ignoring=[known[n].name if n in known else n for n in call.entity.ignoring])


@verb("ignore", private=True, changes=True)
async def ignore(call: Call, args: IgnoreArgs) -> Ignoring:
    """Stop hearing someone's says, emotes and tells. With no name, list whom you ignore."""
    if args.name:
        other = call.world.entity(args.name)
        if other is call.entity:
            raise Usage("You cannot ignore yourself.")
        names = sorted({*call.entity.ignoring, other.id})
        if len(names) > MAX_IGNORED:
            raise TooLarge(f"You can ignore at most {MAX_IGNORED}. Use unignore on one first.")
        await call.world.change(call.entity, ignoring=names)
    return _ignoring(call)


class UnignoreArgs(Args):
    name: Word


@verb("unignore", private=True, changes=True)
async def unignore(call: Call, args: UnignoreArgs) -> Ignoring:
    """Hear someone again."""
    names = [name for name in call.entity.ignoring if name != args.name.lower()]
    if names == call.entity.ignoring:
        raise NotFound(f"You are not ignoring {shorten(args.name, 40)}.")
    await call.world.change(call.entity, ignoring=names)
    return _ignoring(call)


VERBS = (say, emote, tell, ignore, unignore)
