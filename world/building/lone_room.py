"""One room with all that it needs from its world, so that another world can include it."""

import re
from collections.abc import Iterator
from os.path import isabs, isfile
from typing import Any

from toolrooms.engine.access import Judge, Mountable
from toolrooms.engine.bounds import earliest
from toolrooms.engine.text import one_line
from toolrooms.world.layout import Layout
from toolrooms.world.mounts import CONNECT_CALL, mounted_in
from toolrooms.world.plugin import Table
from toolrooms.world.problems import Problem
from toolrooms.world.spec import RoomSpec, WorldSpec

_WORD = re.compile(r"[\w-]+")
# The first word of a macro's step, also after `let NAME =` or a keyword's colon.
_STEP = re.compile(r"(?:^|[;=]|:\s)\s*([\w-]+)", re.MULTILINE)
_RUN = re.compile(r"""\.run\(\s*f?["']+\s*([\w-]+)""")


def lone_room(
    layout: Layout, world: WorldSpec, name: str, may_use: Judge
) -> tuple[WorldSpec, list[str]]:
    """A world of that room alone, and notes for whoever includes it."""
    room = _with_what_it_runs(layout, world, name)
    leaving = {way: leads for way, leads in room.exits.items() if leads.to != name}
    exits = {way: leads for way, leads in room.exits.items() if way not in leaving}
    room = room.model_copy(update={"exits": exits, "asof": earliest(world.asof, room.asof)})
    needed = mounted_in(room)
    for macro in room.macros.values():
        needed.update(map(Mountable.connector, CONNECT_CALL.findall(macro.body)))
    connectors = {
        key: spec
        for key, spec in world.connectors.items()
        if Mountable.connector(key) in needed and may_use(Mountable.connector(key))
    }
    alone = WorldSpec(start=name, connectors=connectors, rooms={name: room})
    notes = [f"Name this file under `include:` in another world, and give {name} a way in."]
    if leaving:
        ways = ", ".join(f"{way} to {leads.to}" for way, leads in leaving.items())
        notes.append(f"Its exits were left out: {ways}.")
    missing = [
        f"the {one.kind} {one.name}"
        for one in sorted(needed)
        if one.kind == "corpus" or (one.kind == "connector" and one.name not in connectors)
    ]
    missing += _files(layout, alone)
    if missing:
        notes.append(one_line(f"It also needs: {', '.join(dict.fromkeys(missing))}."))
    return alone, notes


def _with_what_it_runs(layout: Layout, world: WorldSpec, name: str) -> RoomSpec:
    """The room with the world-level commands, macros and kits that it uses copied into it."""
    table = Table(world, layout.file, ())
    kits = {
        found[1].word: world.everywhere[int(found[0][1])]
        for plugin in (layout.plugins if world.everywhere else ())
        for found in plugin.verbs(table)
        if not isinstance(found, Problem) and found[0][:-1] == ("everywhere",)
    }
    room, seen = world.rooms[name], {verb.word for verb in layout.rooms[name].verbs.values()}
    while words := sorted(set(_typed(room)) - seen):
        seen.update(words)
        commands = {word: world.commands[word] for word in words if word in world.commands}
        # A script of the whole world may use any connector, and a room's only those it is granted.
        named = _WORD.findall(" ".join(one.code or "" for one in commands.values()))
        granted = [*room.connectors, *(word for word in named if word in world.connectors)]
        tools = list(room.tools)
        tools += (kits[word] for word in words if word in kits and kits[word] not in tools)
        more: dict[str, Any] = {
            "commands": room.commands | commands,
            "macros": room.macros | {w: world.macros[w] for w in words if w in world.macros},
            "connectors": list(dict.fromkeys(granted)),
            "tools": tools,
        }
        room = room.model_copy(update=more)
    return room


def _typed(room: RoomSpec) -> Iterator[str]:
    """The first words of the lines that its macros, scripts and tests type."""
    for text in [*(one.body for one in room.macros.values()), *(one.type for one in room.tests)]:
        yield from _STEP.findall(text.lower())
    for code in [room.on_enter, room.on_say, *(one.code for one in room.commands.values())]:
        yield from _RUN.findall((code or "").lower())


def _files(layout: Layout, world: WorldSpec) -> Iterator[str]:
    """The local files and Python kits that the room needs."""
    kits = world.rooms[world.start].tools
    yield from (f"the Python kit {kit.use}" for kit in kits if ":" in kit.use)
    names = [kit.options.get("spec") for kit in kits]
    for connector in world.connectors.values():
        names += [*(connector.command or ()), connector.env_file]
    for name in names:
        if isinstance(name, str) and not isabs(name) and isfile(layout.folder / name):
            yield f"the file {name}"
