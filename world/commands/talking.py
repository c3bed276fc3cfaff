"""Speaking to the room, and to one person, and choosing not to listen."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, model_validator

from toolrooms.engine.failures import Denied, NotFound, TooLarge, Usage
from toolrooms.engine.text import one_line, shorten
from toolrooms.world.call import Call
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.reply import Event
from toolrooms.world.scripts.hooks import run_hook
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.mail import told
from toolrooms.world.verb import Args, Number, Text, Word, verb
from toolrooms.world.view import Line, Result, Said

MAX_IGNORED = 100
MAIL_PAGE = 20
_ADDRESSED = re.compile(r"(\S+?)\s*=(.*)", re.DOTALL)

# One line, so that nobody can forge a second line from someone else.
Speech = Annotated[Text, Field(max_length=2000), AfterValidator(one_line)]


class SayArgs(Args):
    message: Speech


@verb("say", reserved=True, anytime=True)
async def say(call: Call, args: SayArgs) -> Said:
    """Speak to the room. A line that begins with ' or " does the same."""
    name = call.entity.name
    event = Event("say", f'{name} says, "{args.message}"', {"name": name, "message": args.message})
    call.world.speak(call.entity, event)
    if call.world.residents:
        await call.world.residents.overheard(call, args.message)
    await run_hook(call, "on_say", message=args.message)
    return Said(text=f'You say, "{args.message}"')


class EmoteArgs(Args):
    action: Speech


@verb("emote", anytime=True)
async def emote(call: Call, args: EmoteArgs) -> Said:
    """Show the room what you do: `emote waves`, or `:waves`."""
    name = call.entity.name
    gap = "" if args.action.startswith(("'s ", "’s ")) else " "
    event = Event("emote", f"{name}{gap}{args.action}", {"name": name, "action": args.action})
    call.world.speak(call.entity, event)
    return Said(text=event.text)


class TellArgs(Args):
    name: Word
    message: Speech


@verb("tell", private=True, changes=True, reserved=True, anytime=True)
async def tell(call: Call, args: TellArgs) -> Said:
    """Speak privately to someone, anywhere. It is kept until they have received it."""
    return await _send(call, call.world.entity(args.name), args.message)


async def _send(call: Call, other: Entity, message: str, *, whisper: bool = False) -> Said:
    if call.entity.id in other.ignoring:
        raise Denied(f"{other.name} is not taking your messages.")
    residents = call.world.residents
    if not (residents and await residents.told(call, other, message)):
        await call.world.mail.send(call.entity, other, message, whisper=whisper)
    said = f'You {"whisper to" if whisper else "tell"} {other.name}, "{message}"'
    return Said(text=said if other.sessions else f"{said} (kept until they connect)")


class AddressedArgs(TellArgs):
    """Also as on a MUSH: `Ada=hello`, or `Ada = hello`."""

    @model_validator(mode="before")
    @classmethod
    def _split_at_equals(cls, given: dict[str, Any]) -> dict[str, Any]:
        found = _ADDRESSED.fullmatch(f"{given.get('name', '')} {given.get('message', '')}")
        if found and found[2].strip():
            return given | {"name": found[1], "message": found[2].strip()}
        return {"name": found[1]} if found else given


@verb("page", private=True, changes=True, anytime=True)
async def page(call: Call, args: AddressedArgs) -> Said:
    """Send a tell: `page Ada hello`, or `page Ada=hello`."""
    return await _send(call, call.world.entity(args.name), args.message)


@verb("whisper", private=True, changes=True, anytime=True)
async def whisper(call: Call, args: AddressedArgs) -> Said:
    """Speak privately to someone in this room. Nobody else sees it."""
    call.world.check_use(call.entity, call.room)
    other = call.world.entity(args.name)
    if other not in call.world.present(call.room.id):
        raise NotFound(f"{other.name} is not here. A tell reaches anyone: tell {other.name} ...")
    return await _send(call, other, args.message, whisper=True)


@verb("reply", private=True, changes=True, anytime=True)
async def reply(call: Call, args: SayArgs) -> Said:
    """Answer the last tell or whisper that you got."""
    for letter in reversed(call.world.mail.recent(call.entity)):
        sender = letter["sender"]
        if sender != call.entity.name and " " not in sender:  # No account has a name like Watch 1.
            return await _send(call, call.world.entity(sender), args.message)
    raise NotFound("Nobody has told you anything yet. Begin with: tell NAME TEXT")


class MailArgs(Args):
    page: Annotated[Number, Field(ge=1, description="1 is the latest; 2 is the one before.")] = 1


class Message(BaseModel, defer_build=True):
    sender: str
    message: str
    sent: str
    new: bool
    whisper: bool = False

    def line(self) -> Line:
        text = told(self.sender, self.message, self.sent, self.whisper).text
        return Line(f"(new) {text}" if self.new else text)


class Messages(Result):
    messages: list[Message]
    """Oldest first."""
    page: int
    earlier: int

    def lines(self) -> Sequence[Line]:
        lines = [one.line() for one in self.messages]
        return lines or [Line("No messages." if self.page == 1 else "No earlier messages.")]

    def next_steps(self) -> Sequence[str]:
        return [f"mail {self.page + 1}"] if self.earlier else []


@verb("mail", private=True, anytime=True)
async def mail(call: Call, args: MailArgs) -> Messages:
    """Show your recent tells again, with every one that you have not yet received."""
    typed_directly(call)
    stored = [Message(**record) for record in call.world.mail.recent(call.entity)]
    end = max(0, len(stored) - MAIL_PAGE * (args.page - 1))
    start = max(0, end - MAIL_PAGE)
    shown = stored[start:end]
    if args.page == 1:
        shown = [*(one for one in stored[:start] if one.new), *shown]
        await call.world.mail.confirm_all(call.entity)
    return Messages(messages=shown, page=args.page, earlier=start)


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
    """Stop hearing all that someone says. With no name, list whom you ignore."""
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


VERBS = (say, emote, tell, page, whisper, reply, mail, ignore, unignore)
