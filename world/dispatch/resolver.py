"""Which verb a line means, from where its speaker stands."""

from typing import TYPE_CHECKING

from engine.failures import Failure, NotHere, UnknownCommand, Usage
from engine.text import shorten, suggestion
from world.verb import Verb

if TYPE_CHECKING:
    from world.layout import Layout, Room

DIRECTIONS = {"n": "north", "s": "south", "e": "east", "w": "west", "u": "up", "d": "down"}
DIRECTIONS |= {"ne": "northeast", "nw": "northwest", "se": "southeast", "sw": "southwest"}
SHORT = {"l": "look", "i": "inventory", "inv": "inventory", "take": "get", "?": "help"}
MAX_HOMES = 5


def lookup(layout: "Layout", room: "Room", name: str) -> Verb | None:
    """A room's own verb wins over a global one."""
    return room.verbs.get(name) or layout.everywhere.get(name)


def resolve(layout: "Layout", room: "Room", line: str) -> tuple[Verb, str] | None:
    """The verb and the rest of the line."""
    if line.startswith("'"):
        line = f"say {line[1:]}"
    words = line.split(None, 2)
    if not words:
        return None
    first = words[0].lower()
    if len(words) > 1:
        pair = f"{first} {words[1].lower()}"
        verb = room.verbs.get(pair) or (
            None if first in room.verbs else layout.everywhere.get(pair)
        )
        if verb:
            return verb, words[2] if len(words) > 2 else ""
    rest = line.lstrip()[len(words[0]) :].lstrip()
    if verb := lookup(layout, room, first):
        return verb, rest
    if not rest and (
        first in room.spec.exits or first in DIRECTIONS or first in DIRECTIONS.values()
    ):
        return layout.everywhere["go"], first
    verb = lookup(layout, room, SHORT.get(first, ""))
    return (verb, rest) if verb else None


def unresolved(layout: "Layout", room: "Room", line: str) -> Failure:
    """Why a line is no command here, and what to do about it."""
    words = line.lower().split(None, 2)
    if not words:
        return Usage("Type a command; help lists them.")
    first, here = words[0], [*room.verbs, *layout.everywhere]
    if family := [name for name in here if name.startswith(f"{first} ")]:
        members = [name.partition(" ")[2] for name in dict.fromkeys(family)]
        near = suggestion(words[1], members) if len(words) > 1 else ""
        return Usage(f"Usage: {first} {'|'.join(members)} ...{near}")
    homes = {
        home.id: home.spec.title
        for name, rooms in layout.homes.items()
        if name.partition(" ")[0] == first
        for home in rooms[:MAX_HOMES]
    }
    if homes:
        places = ", ".join(f"{title} (goto {name})" for name, title in homes.items())
        return NotHere(f"{first} works only in: {places}.", data={"rooms": list(homes)})
    known = {name.partition(" ")[0] for name in (*here, *layout.homes)} | room.spec.exits.keys()
    advice = suggestion(first, known) or " Type help for a list."
    return UnknownCommand(f"There is no command {shorten(first, 40)}.{advice}")
