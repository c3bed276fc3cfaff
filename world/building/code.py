"""`build code`: writing a room's scripts from inside."""

import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from pydantic import Field

from toolrooms.engine.failures import Denied, NotFound, Usage
from toolrooms.world.building.editing import Edited, Name, Where, edit, room_meant
from toolrooms.world.building.history import Change
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.call import Call
from toolrooms.world.multiline import Multiline
from toolrooms.world.spec.commands import HOOKS, MAX_CODE_CHARS
from toolrooms.world.state.entity import CODE_GATE, Role
from toolrooms.world.verb import Args, Text, verb

_ARGUMENT = re.compile(r"(\w+)(?::(\w+))?(?:=(.*))?")
_CODE = Multiline("code", MAX_CODE_CHARS)
_Save = Callable[[str], Awaitable[Edited]]


class _Stale(Usage):
    """The script is no longer the one that its editor began with."""


class CodeArgs(Args):
    name: Annotated[Name, Field(description="The verb, or on_enter or on_say.")]
    code: Annotated[Text, Field(description="Leave it out to type several lines.")] = ""
    args: str = Field("", description='Its arguments, as in "city days:int=3"; or none.')
    help: str = Field("", description="What help says of it.")
    role: Role | None = Field(None, description="The role that it needs.")
    cache: float | None = Field(None, description="Seconds to keep an answer of ctx.http_get.")
    every: str = Field("", description="Run it by itself this often, as in 10m; or off.")
    remove: bool = False
    room: Where = ""


@verb("build code", needs=CODE_GATE, changes=True, private=True)
async def code(call: Call, args: CodeArgs, edits: LiveEdits) -> Edited:
    """Write a verb or a hook in sandboxed Python. The last expression is the reply.

    Put -- before code on the same line. With no code, type it line by line and end with a lone
    full stop; the page opens an editor. For a verb that is there, options with no code change
    only themselves."""
    if not call.may("builder"):
        raise Denied("build code needs the builder role.")
    here, hook = room_meant(call, args.room), args.name in HOOKS
    path = (args.name,) if hook else ("commands", args.name)
    exists = bool(getattr(here.spec, args.name)) if hook else args.name in here.spec.commands
    if args.remove:
        if not exists:
            raise NotFound(f"{here.id} has no script {args.name}.")
        return await edit(
            edits, call, f"removed {args.name} from {here.id}", Change(here.id, path, None)
        )
    fields = args.model_dump(
        include={"args", "help", "role", "cache", "every"}, exclude_defaults=True
    )

    seen = _stored(call, here.id, args.name)

    def unchanged() -> None:
        """Refuse a save over someone else's newer one, once. A second try replaces theirs."""
        nonlocal seen
        began_with, seen = seen, _stored(call, here.id, args.name)
        if seen != began_with:
            changes = edits.history.changes([here.id])
            names = [version.author for version, change in changes if change.path == path]
            who = f" It was last written by {names[-1]}." if names else ""
            raise _Stale(f"Not saved: {args.name} was changed while you were writing.{who}")

    async def save(code: str) -> Edited:
        if hook and fields:
            raise Usage(f"{args.name} takes only code.")
        value = fields | ({"code": code} if code else {})
        if args.every.lower() == "off":
            value["every"] = None
        if args.args:
            value["args"] = declared_arguments(args.args)
        change = Change(here.id, path, code if hook else value)
        return await edit(
            edits, call, f"scripted {args.name} in {here.id}", change, precondition=unchanged
        )

    if args.code or (exists and fields and not hook):
        return await save(args.code)
    if not call.session.has_editor:
        return await _typed(call, args.name, save)
    return await _edited(call, here.id, args.name, save)


async def _typed(call: Call, name: str, save: _Save) -> Edited:
    text = await _CODE.typed(call.session)
    try:
        return await save(text)
    except _Stale as stale:
        advice = f"To replace that, type build code {name} again. Your text:"
        raise Usage(f"{stale.message} {advice}\n{text}", data={"code": text}) from None


async def _edited(call: Call, room: str, name: str, save: _Save) -> Edited:
    def shown() -> str:
        """The stored script, or "" if it contains one of the server's secrets."""
        text = _stored(call, room, name)
        return text if call.world.settings.redact(text) == text else ""

    async def save_or_show_theirs(text: str) -> Edited:
        try:
            return await save(text)
        except _Stale as stale:
            advice = "Your text is kept here; save again to replace this:"
            raise Usage(f"{stale.message} {advice}\n{shown()}") from None

    return await _CODE.edited(call.session, f"{name} in {room}", shown(), save_or_show_theirs)


def _stored(call: Call, room: str, name: str) -> str:
    spec = room_meant(call, room).spec
    text = getattr(spec, name) if name in HOOKS else getattr(spec.commands.get(name), "code", None)
    return text or ""


def declared_arguments(text: str) -> dict[str, Any]:
    """From "city days:int=3" to `args:` as a world file has it."""
    arguments = {}
    for word in [] if text.lower() == "none" else text.replace(",", " ").split():
        found = _ARGUMENT.fullmatch(word)
        if not found or found[1] in arguments:
            raise Usage('Name each argument once, as in args:"city days:int=3".')
        arguments[found[1]] = {"type": found[2] or "str", "default": found[3]}
    return arguments


VERBS = (code,)
