"""`macro create|list|show|delete|publish|unpublish`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field

from engine.failures import Denied, NotFound, TooLarge, Usage
from engine.text import shorten
from macros.body import Body
from macros.connectors.connectors import Connectors
from macros.connectors.verbs import CONNECT_CALL, typed_directly
from macros.macro import Macro, check_name, finder, written_call
from macros.personal import PersonalMacros
from macros.published import MAX_PUBLISHED, Published
from world.call import Call
from world.dispatch.resolver import resolve
from world.layout import Room
from world.spec import MacroSpec, Prose
from world.verb import Args, Text, Word, verb
from world.view import Line, Result, Said, table


class CreateArgs(Args):
    name: Word
    body: Annotated[Text, Field(description="Commands, with ; between them.")]


@verb("macro create", changes=True, private=True, reserved=True)
async def create(call: Call, args: CreateArgs, personal: PersonalMacros) -> Said:
    """Make a verb of your own from other commands, or replace one.

    ; separates steps. $1 to $9 are its words, $* is the rest of the line, ${name} or
    ${name:-default} is a name:value option, and $$ is a dollar sign. For example:
    macro create greet say Hello, $1!; look $1
    """
    typed_directly(call)
    layout, name = call.world.layout, args.name.lower()
    check_name(name, layout.words)
    macro = Macro(name, Body(args.body))
    own = personal.verbs(call.entity)
    macro.check_plan(finder(layout, call.room, {**own, name: macro.verb}))
    await personal.put(call.entity, macro)
    hidden = f" In this room, the room's own {name} wins." * (name in call.room.verbs)
    return Said(text=f"{'Replaced' if name in own else 'Made'} {macro.verb.usage}.{hidden}")


class Entry(BaseModel, defer_build=True):
    name: str
    usage: str
    room: str | None
    """Where it is published; None for the caller's own."""
    body: str | None
    """None for a room's macro, unless the caller is a builder."""


def _entries(call: Call, personal: PersonalMacros) -> list[Entry]:
    here = [verb.handler for verb in call.room.verbs.values() if isinstance(verb.handler, Macro)]
    return [
        Entry(
            name=macro.name,
            usage=macro.verb.usage,
            room=call.room.id if macro.published else None,
            body=macro.body.text if not macro.published or call.may("builder") else None,
        )
        for macro in (*personal.of(call.entity).values(), *here)
    ]


class MacroList(Result):
    macros: list[Entry]

    def lines(self) -> Sequence[Line]:
        if not self.macros:
            return [Line("You have no macros. Make one with: macro create NAME BODY")]
        rows = [
            (m.usage, m.room or "yours", shorten(" ".join((m.body or "").split()), 60))
            for m in self.macros
        ]
        return table(("Macro", "Whose", "Body"), rows)


@verb("macro list")
async def list_(call: Call, args: Args, personal: PersonalMacros) -> MacroList:
    """List your macros and this room's."""
    return MacroList(macros=_entries(call, personal))


class Shown(Entry, Result):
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


@verb("macro delete", changes=True)
async def delete(call: Call, args: NameArgs, personal: PersonalMacros) -> Said:
    """Delete one of your macros. A published copy stays."""
    typed_directly(call)
    await personal.delete(call.entity, name := args.name.lower())
    return Said(text=f"Deleted {name}.")


class RoomArgs(Args):
    name: Word
    room: Annotated[Text, Field(description="A room's id or title; this room by default.")] = ""


class PublishArgs(RoomArgs):
    help: Annotated[Prose, Field(description="What help and agents are told that it does.")] = ""


def _room(call: Call, typed: str) -> Room:
    room = call.world.layout.named(typed) if typed else call.room
    if room is None:
        raise NotFound(f"There is no room {shorten(typed, 40)}.")
    if not call.world.layout.open_to(call.role, room):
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

    It may call the connector tools written in its body. It lends no other right.
    """
    typed_directly(call)
    room = _room(call, args.room)
    own = personal.get(call.entity, args.name.lower())
    macro, there = replace(own, published=True), published.rooms.get(room.id, {})
    in_use = {name.partition(" ")[0] for name in room.verbs} - there.keys()
    if macro.name in {*in_use, *room.spec.macros, *room.spec.exits}:
        raise Usage(f"{room.id} already has a verb or an exit {macro.name}. Pick another name.")
    if macro.name not in there and len(there) >= MAX_PUBLISHED:
        raise TooLarge(f"A room may have {MAX_PUBLISHED} published macros.")
    _vet(call, connectors, macro, replace(room, verbs=room.verbs | {macro.name: macro.verb}))
    spec = MacroSpec(body=macro.body.text, help=args.help)

    async def commit() -> None:
        await published.put(room.id, macro.name, spec, call.entity.id)
        await call.world.relayout(room.id)

    await asyncio.shield(commit())
    return Said(text=f"Everyone in {room.id} can now type: {macro.verb.usage}")


def _vet(call: Call, connectors: Connectors, macro: Macro, room: Room) -> None:
    """Whoever types it lends it their rights, so it may do only what its author could."""
    layout, own = call.world.layout, call.world.layout.own_verbs(call.entity)
    macro.check_plan(finder(layout, room, {}))
    for step in macro.body.steps:
        found = [resolve(layout, place, step.outline) for place in (room, replace(room, verbs={}))]
        verbs = [verb for verb, _ in filter(None, found)]
        if not verbs and (first := step.outline.split()[0].lower()) in own:
            raise Usage(f"{macro.name} runs your macro {first}. Publish that one first.")
        for used in verbs:
            if not call.may(used.needs):
                raise Denied(f"{macro.name} runs {used.name}, which needs {used.needs}.")
        if tool := written_call(step):
            connectors.target(tool[0])
        elif CONNECT_CALL in verbs:
            raise Usage("Write the connector and the tool in the body: only those are lent.")


@verb("macro unpublish", needs="builder", changes=True)
async def unpublish(call: Call, args: RoomArgs, published: Published) -> Said:
    """Take a published macro away from a room."""
    typed_directly(call)
    room, name = _room(call, args.room), args.name.lower()
    if name not in published.rooms.get(room.id, {}):
        filed = " It is in the world file: remove it there." * (name in room.spec.macros)
        raise NotFound(f"Nobody has published {shorten(name, 40)} to {room.id}.{filed}")

    async def commit() -> None:
        await published.delete(room.id, name)
        await call.world.relayout(room.id)

    await asyncio.shield(commit())
    return Said(text=f"{name} is no longer a verb in {room.id}.")


VERBS = (create, list_, show, delete, publish, unpublish)
