"""`build code`: writing a room's scripts from inside."""

import re
from typing import Annotated, Any

from pydantic import Field

from toolrooms.engine.failures import Denied, NotFound, Usage
from toolrooms.world.building.editing import Edited, Name, Where, edit, room_meant
from toolrooms.world.building.history import Change
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.call import Call
from toolrooms.world.multiline import Multiline
from toolrooms.world.spec import HOOKS, MAX_CODE_CHARS
from toolrooms.world.state.entity import CODE_GATE, Role
from toolrooms.world.verb import Args, Text, verb

_ARGUMENT = re.compile(r"(\w+)(?::(\w+))?(?:=(.*))?")
_CODE = Multiline("code", MAX_CODE_CHARS)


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

    async def save(code: str) -> Edited:
        if hook and fields:
            raise Usage(f"{args.name} takes only code.")
        value = fields | ({"code": code} if code else {})
        if args.every.lower() == "off":
            value["every"] = None
        if args.args:
            value["args"] = declared_arguments(args.args)
        change = Change(here.id, path, code if hook else value)
        return await edit(edits, call, f"scripted {args.name} in {here.id}", change)

    if args.code or (exists and fields and not hook):
        return await save(args.code)
    if not call.session.has_editor:
        return await save(await _CODE.typed(call.session))
    stored = getattr(here.spec, args.name) if hook else here.spec.commands.get(args.name)
    text = str((stored if hook else getattr(stored, "code", None)) or "")
    if call.world.settings.redact(text) != text:  # It holds one of the server's secrets.
        text = ""
    return await _CODE.edited(call.session, f"{args.name} in {here.id}", text, save)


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
