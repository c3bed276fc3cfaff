"""`macro create|list|show|delete|publish|unpublish`, and `alias`."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.results import tool_named
from toolrooms.connectors.verbs import CONNECT_CALL
from toolrooms.engine.access import Mountable
from toolrooms.engine.failures import Denied, NotFound, TooLarge, Usage
from toolrooms.engine.text import one_line, shorten, suggestion
from toolrooms.engine.validation import explain
from toolrooms.macros.body import MAX_BODY_CHARS, body_among
from toolrooms.macros.declared import Declared
from toolrooms.macros.macro import Macro, check_name, finder
from toolrooms.macros.personal import PersonalMacros
from toolrooms.macros.published import MAX_PUBLISHED, Publication, Published, shared_macro
from toolrooms.macros.running import gist, not_understood, written_call
from toolrooms.world.building.code import declared_arguments
from toolrooms.world.building.editing import room_meant
from toolrooms.world.call import Call
from toolrooms.world.dispatch.resolver import resolve
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.layout import Room
from toolrooms.world.mounts import mounted_in
from toolrooms.world.multiline import Multiline
from toolrooms.world.spec.commands import MacroSpec
from toolrooms.world.spec.fields import Prose
from toolrooms.world.verb import Args, Text, Word, verb
from toolrooms.world.view import Line, Result, Said, table

MAX_OPTIONS = 40
_DEFINITION = re.compile(r"([^\s=]*)\s*=?\s*(.*)", re.DOTALL)
_STEPS = Multiline("steps", MAX_BODY_CHARS)


class CreateArgs(Args):
    name: Word
    body: Annotated[Text, Field(description="Commands, with ; between them.")] = ""


@verb("macro create", changes=True, private=True, reserved=True)
async def create(call: Call, args: CreateArgs, personal: PersonalMacros) -> Said:
    """Make a verb of your own from other commands, or replace one.

    ; separates steps. With no body, type them line by line and end with a lone full stop.
    $1 to $9 are its words, $* is the rest of the line, ${name} or ${name:-default} is a
    name:value option, and $$ is a dollar sign. For example:
    macro create greet say Hello, $1!; look $1
    let NAME = COMMAND keeps a reply's data, ${NAME.path} uses it, and each X in PATH: STEP
    repeats a step:
    macro create links let hits = find $*; each hit in hits.results: say ${hit.url}
    if PATH: STEP runs when the path is true, and try: STEP goes on after a failure. After either,
    else: STEP runs otherwise, with ${error.message}. fail: MESSAGE ends the macro as a failure:
    macro create peek try: look $1; else: fail: No luck. ${error.message}
    """
    typed_directly(call)
    name = args.name.lower()

    async def save(body: str) -> Said:
        return await _make(call, name, body.strip(), personal)

    if args.body:
        return await save(args.body)
    if not call.session.has_editor:
        return await save(await _STEPS.typed(call.session))
    check_name(name, call.world.layout.words)  # The editor could not mend it.
    old = personal.of(call.entity).get(name)
    return await _STEPS.edited(call.session, f"macro {name}", old.text if old else "", save)


async def _make(
    call: Call, name: str, body: str, personal: PersonalMacros, *, alias: bool = False
) -> Said:
    typed_directly(call)
    layout, name = call.world.layout, name.lower()
    check_name(name, layout.words)
    own = personal.verbs(call.entity)
    verbs = {*own, *layout.words, *call.room.verbs, *call.room.spec.exits}
    macro = Macro.of(name, body_among(body, verbs))
    for step in macro.body.steps:
        if step.word in ("if", "try", "else") and step.word not in verbs:
            raise Usage(not_understood(macro.body, step))
    macro = replace(macro, signature=macro.signature._replace(alias=alias))
    if len(macro.signature.options) > MAX_OPTIONS:
        raise TooLarge(f"A macro may have at most {MAX_OPTIONS} options.")
    macro.check_plan(finder(layout, call.room, {**own, name: macro.verb}))
    await personal.put(call.entity, macro)
    loses = name in call.room.verbs and not call.room.verbs[name].overridable
    hidden = f" In this room, the room's own {name} wins." if loses else ""
    return Said(text=f"{'Replaced' if name in own else 'Made'} {macro.verb.usage}.{hidden}")


class ListedMacro(BaseModel, defer_build=True):
    name: str
    usage: str
    room: str | None
    """Where it is published, or `everywhere`; None for the caller's own."""
    body: str | None
    """None for a room's macro, unless the caller is a builder."""


def _entries(call: Call, personal: PersonalMacros) -> list[ListedMacro]:
    homes: list[tuple[Macro, str | None]] = [(m, None) for m in personal.of(call.entity).values()]
    here = call.room.verbs if call.may_see(call.room) else {}
    for name, one in (call.world.layout.everywhere | here).items():
        if isinstance(one.handler, Macro):
            homes.append((one.handler, call.room.id if name in here else "everywhere"))
    return [
        ListedMacro(
            name=macro.name,
            usage=macro.verb.usage,
            room=room,
            body=macro.text if not macro.published or call.may("builder") else None,
        )
        for macro, room in homes
    ]


class MacroList(Result):
    macros: list[ListedMacro]

    def lines(self) -> Sequence[Line]:
        if not self.macros:
            return [Line("You have no macros. Make one with: macro create NAME BODY")]
        rows = [
            (shorten(m.usage, 80), m.room or "yours", shorten(one_line((m.body or "")[:400]), 60))
            for m in self.macros
        ]
        return table(("Macro", "Whose", "Body"), rows)


@verb("macro list")
async def list_(call: Call, args: Args, personal: PersonalMacros) -> MacroList:
    """List your macros and this room's."""
    return MacroList(macros=_entries(call, personal))


class Shown(ListedMacro, Result):
    def lines(self) -> Sequence[Line]:
        return [Line(self.usage, "title"), Line(self.body or "Only builders see a room's macro.")]


class NameArgs(Args):
    name: Word


@verb("macro show")
async def show(call: Call, args: NameArgs, personal: PersonalMacros) -> Shown:
    """Show a macro's body: one of yours, or for a builder one of this room's."""
    for entry in _entries(call, personal):
        if entry.name == args.name.lower():
            return Shown(**dict(entry))
    raise NotFound(f"There is no macro {shorten(args.name, 40)}. Type macro list.")


@verb("macro delete", changes=True, destructive=True)
async def delete(call: Call, args: NameArgs, personal: PersonalMacros) -> Said:
    """Delete one of your macros. A published copy stays."""
    typed_directly(call)
    await personal.delete(call.entity, name := args.name.lower())
    return Said(text=f"Deleted {name}.")


class AliasArgs(Args):
    definition: Text = ""


@verb("alias", changes=True, private=True)
async def alias(call: Call, args: AliasArgs, personal: PersonalMacros) -> Result:
    """Give a command a short name: `alias f find`.

    What you type after the name is added, options too, unless the command has its own $1 or $*.
    `alias` lists yours, `alias NAME` shows one, and `unalias NAME` deletes it. An alias is a macro.
    """
    name, command = _DEFINITION.findall(args.definition)[0]
    if not name:
        return await list_.handler(call, Args(), personal)
    if not command:
        return await show.handler(call, NameArgs(name=name), personal)
    if "$" in command or command.endswith(";"):
        return await _make(call, name, command, personal)
    return await _make(call, name, f"{command} $*", personal, alias=True)


class MacroRoomArgs(Args):
    name: Word
    room: Annotated[Text, Field(description="A room's id or title; this room by default.")] = ""


class PublishArgs(MacroRoomArgs):
    help: Annotated[Prose, Field(description="What help and agents are told that it does.")] = ""
    args: str = Field("", description='Types for its parameters, as in "city days:int=3".')


def _room(call: Call, typed: str) -> Room:
    room = room_meant(call, typed)
    if not call.may_enter(room):
        raise Denied(f"{room.id} is closed to a {call.role}, so you cannot change it.")
    return room


@verb("macro publish", needs="builder", changes=True)
async def publish(
    call: Call,
    args: PublishArgs,
    personal: PersonalMacros,
    published: Published,
    connectors: Connectors,
) -> Said:
    """Copy one of your macros to a room, as a verb for everyone there.

    Each step needs your rights as well as its caller's. It may call the connector tools written
    in its body, and lends no other right. Publishing again keeps the help and args;
    give either as none to clear it.
    """
    typed_directly(call)
    room = _room(call, args.room)
    own = personal.get(call.entity, args.name.lower())
    old = published.rooms.get(room.stored_as, {}).get(own.name)
    spec = _published_spec(own, args, old.spec if old else None)
    macro = shared_macro(own.name, spec, own.body, call.entity.id)
    await _check_tools(connectors, macro)
    there = published.rooms.get(room.stored_as, {})
    in_use = {one.word for one in room.verbs.values() if not one.overridable} - there.keys()
    if macro.name in {*in_use, *room.spec.macros, *room.spec.exits}:
        raise Usage(f"{room.id} already has a verb or an exit {macro.name}. Pick another name.")
    if macro.name in call.world.layout.words:
        raise Usage(f"{macro.name} is a verb in every room. Pick another name.")
    if macro.name not in there and len(there) >= MAX_PUBLISHED:
        raise TooLarge(f"A room may have {MAX_PUBLISHED} published macros.")
    notes = _vet(call, macro, replace(room, verbs=room.verbs | {macro.name: macro.verb}))
    notes += _kept_connectors(call, macro, room)
    if old := there.get(macro.name):
        by = call.world.entities.get(old.author)
        whose = f"{by.name}'s" if by else "an earlier"
        notes.insert(0, f"It replaced {whose} {macro.name}: {shorten(old.spec.body, 200)}")
        if old.spec.args and not (spec.args or args.args):
            notes.insert(1, "Its args no longer fit the body, so they were dropped.")

    async def commit() -> None:
        await published.put(
            room.stored_as, macro.name, Publication(spec, call.entity.id, own.keywords)
        )
        await call.world.relayout(room.id)

    await asyncio.shield(commit())
    return Said(text="\n".join([f"Everyone in {room.id} can now type: {macro.verb.usage}", *notes]))


def _published_spec(own: Macro, args: PublishArgs, old: MacroSpec | None) -> MacroSpec:
    """Help and args that are not given again are kept, the args while they fit the body."""
    help = "" if args.help.lower() == "none" else args.help or (old.help if old else "")
    try:
        spec = MacroSpec(body=own.text, help=help, args=declared_arguments(args.args))
    except ValidationError as error:
        raise Usage(f"{explain(error)}.") from None
    if old and old.args and not args.args:
        with suppress(Usage):
            if Declared(old.args, own.signature).uses_all:
                return spec.model_copy(update={"args": old.args})
    return spec


async def _check_tools(connectors: Connectors, macro: Macro) -> None:
    for server, tool in dict.fromkeys(filter(None, map(written_call, macro.signature.heads))):
        connectors.target(server)
        if tool not in (connectors.last_listed(server) or {}):
            tool_named(tool, await connectors.tools(server), server)


def _kept_connectors(call: Call, macro: Macro, room: Room) -> list[str]:
    """Notes on those that it calls and that some in the room may not use."""
    called = {Mountable.connector(t[0]) for t in map(written_call, macro.signature.heads) if t}
    return [
        f"It works only for those who may use a room that mounts {one.name}."
        for one in sorted(called - mounted_in(room.spec))
        if not call.world.may_use_mounted(None, one)
    ]


def _vet(call: Call, macro: Macro, room: Room) -> list[str]:
    """Refuse what could never run for anyone. Returns notes on what may not run."""
    layout, own = call.world.layout, call.world.layout.own_verbs(call.entity)
    macro.check_plan(finder(layout, room, {}))
    notes = []
    for head in macro.signature.heads:
        found = [resolve(layout, place, head) for place in (room, replace(room, verbs={}))]
        verbs, first = [verb for verb, _ in filter(None, found)], gist(head)
        if not verbs and first in own:
            raise Usage(f"{macro.name} runs your macro {first}. Publish that one first.")
        if not verbs:
            # Not refused: it may be published or mounted next, or a step may lead to its room.
            near = suggestion(first, {*room.verbs, *layout.everywhere})
            notes.append(f"There is no verb {first} in {room.id}, so that step fails there.{near}")
        for used in verbs:
            if not call.may(used.needs):
                raise Denied(f"{macro.name} runs {used.name}, which needs {used.needs}.")
        if CONNECT_CALL in verbs and not written_call(head):
            raise Usage("Write the connector and the tool in the body: only those are lent.")
    return list(dict.fromkeys(notes))


@verb("macro unpublish", needs="builder", changes=True, destructive=True)
async def unpublish(call: Call, args: MacroRoomArgs, published: Published) -> Said:
    """Take a published macro away from a room."""
    typed_directly(call)
    room, name = _room(call, args.room), args.name.lower()
    if name not in published.rooms.get(room.stored_as, {}):
        filed = " It is in the world file: remove it there." if name in room.spec.macros else ""
        raise NotFound(f"Nobody has published {shorten(name, 40)} to {room.id}.{filed}")

    async def commit() -> None:
        await published.delete(room.stored_as, name)
        await call.world.relayout(room.id)

    await asyncio.shield(commit())
    return Said(text=f"{name} is no longer a verb in {room.id}.")


VERBS = (create, list_, show, delete, publish, unpublish, alias)
