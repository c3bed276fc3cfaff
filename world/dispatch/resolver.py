"""Which verb a line means, from where its speaker stands."""

from collections.abc import Callable, Mapping
from itertools import filterfalse, islice

from engine.failures import Denied, Failure, NotHere, UnknownCommand, Usage
from engine.text import shorten, suggestion
from world.layout import DIRECTIONS, SHORT, Layout, Room
from world.state.entity import Entity
from world.verb import Verb

MAX_HOMES = 5


OwnVerbs = Callable[[], Mapping[str, Verb]]
"""Gives the speaker's own verbs. Most lines never need them."""


def lookup(layout: Layout, room: Room, name: str, own: OwnVerbs = dict) -> Verb | None:
    """A room's verb wins over a global one, and that over one's own, unless it yields."""
    verb = room.verbs.get(name) or layout.everywhere.get(name)
    return (own().get(name) or verb) if verb is None or verb.yields else verb


def verbs_for(layout: Layout, room: Room, entity: Entity) -> dict[str, Verb]:
    """What each name means to an entity in a room."""
    own = layout.own_verbs(entity)
    here = layout.everywhere | room.verbs
    return own | {name: verb for name, verb in here.items() if not (verb.yields and name in own)}


def resolve(layout: Layout, room: Room, line: str, own: OwnVerbs = dict) -> tuple[Verb, str] | None:
    """The verb and the rest of the line."""
    if line.startswith("'"):
        line = f"say {line[1:]}"
    words = line.split(None, 2)
    if not words:
        return None
    first = words[0].lower()
    rest = line.lstrip()[len(words[0]) :].lstrip()
    verb = room.verbs.get(first) or layout.everywhere.get(first)
    if len(words) > 1:
        pair = f"{first} {words[1].lower()}"
        member = room.verbs.get(pair) or (
            None if first in room.verbs else layout.everywhere.get(pair)
        )
        theirs = member and member.yields and (first in own() or (verb and not verb.yields))
        if member and not theirs:
            return member, words[2] if len(words) > 2 else ""
    if verb and not verb.yields:
        return verb, rest
    if not rest and (
        first in room.spec.exits or first in DIRECTIONS or first in DIRECTIONS.values()
    ):
        return layout.everywhere["go"], first
    verb = lookup(layout, room, SHORT.get(first, "")) or own().get(first) or verb
    return (verb, rest) if verb else None


def closed_to_visitor(name: str) -> Denied:
    return Denied(f"{name} is closed to a run's visitor. Type help for what works here.")


def unresolved(layout: Layout, room: Room, line: str) -> Failure:
    """Why a line is no command here, and what to do about it."""
    words = line.lower().split(None, 2)
    if not words:
        return Usage("Type a command; help lists them.")
    first, here = words[0], [*room.verbs, *layout.everywhere]
    meant = {SHORT.get(first, first), " ".join(words[:2]), "say" if first[0] == "'" else first}
    if closed := meant & layout.closed:
        return closed_to_visitor(min(closed))
    if family := [name for name in here if name.startswith(f"{first} ")]:
        members = [name.partition(" ")[2] for name in dict.fromkeys(family)]
        near = suggestion(words[1], members) if len(words) > 1 else ""
        return Usage(f"Usage: {first} {'|'.join(members)} ...{near}")
    homes = {
        home.id: home.spec.title
        for name, rooms in layout.homes.items()
        if name.partition(" ")[0] == first
        for home in islice(filterfalse(layout.is_private, rooms), MAX_HOMES)
    }
    if homes:
        places = ", ".join(f"{title} (goto {name})" for name, title in homes.items())
        return NotHere(f"{first} works only in: {places}.", data={"rooms": list(homes)})
    public = (n for n, rooms in layout.homes.items() if not all(map(layout.is_private, rooms)))
    known = {name.partition(" ")[0] for name in (*here, *public)} | room.spec.exits.keys()
    advice = suggestion(first, known) or " Type help for a list."
    return UnknownCommand(f"There is no command {shorten(first, 40)}.{advice}")
