"""Which verb a line means, from where its speaker stands."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from itertools import filterfalse, islice

from toolrooms.engine.failures import Denied, Failure, NotHere, UnknownCommand, Usage
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.layout import DIRECTIONS, SHORT, Layout, Room
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Verb

MAX_HOMES = 5
OTHER_NAMES = SHORT | {
    "x": "look",
    "exa": "look",
    "examine": "look",
    "pose": "emote",
    "chat": "shout",
    "ooc": "shout",
    "yell": "shout",
    "unalias": "macro delete",
    "logout": "quit",
}
"""Fallback names, used only if no other verb has them. The names in `SHORT` are also reserved."""
MARKS = {"'": "say", '"': "say", ":": "emote"}
"""A line's first character that stands for a verb."""


OwnVerbs = Callable[[], Mapping[str, Verb]]
"""Gives the speaker's own verbs. Most lines never need them."""


def lookup(layout: Layout, room: Room, name: str, own: OwnVerbs = dict) -> Verb | None:
    """A room's verb wins over a global one. One's own macro wins only over a built-in."""
    verb = room.verbs.get(name) or layout.everywhere.get(name)
    return (own().get(name) or verb) if verb is None or verb.overridable else verb


def inside_macro(
    name: str, layout: Layout, room: Room, own: Mapping[str, Verb]
) -> Mapping[str, Verb]:
    """The caller's macros as seen inside macro `name`, where `name` means the verb it shadows."""
    return {n: verb for n, verb in own.items() if n != name} if lookup(layout, room, name) else own


def verbs_for(layout: Layout, room: Room, entity: Entity) -> dict[str, Verb]:
    """What each name means to an entity in a room."""
    own = layout.own_verbs(entity)
    here = layout.everywhere | room.verbs
    return own | {
        name: verb for name, verb in here.items() if not (verb.overridable and name in own)
    }


def resolve(layout: Layout, room: Room, line: str, own: OwnVerbs = dict) -> tuple[Verb, str] | None:
    """The verb and the rest of the line."""
    if (mark := line[:1]) in MARKS:
        closed = mark == '"' and line.find(mark, 1) == len(line) - 1
        line = f"{MARKS[mark]} {line[1:-1] if closed else line[1:]}"
    words = line.split(None, 2)
    if not words:
        return None
    first, rest = words[0].lower(), ""
    verb = room.verbs.get(first) or layout.everywhere.get(first)
    if len(words) > 1:
        rest = line.split(None, 1)[1]
        pair = f"{first} {words[1].lower()}"
        member = room.verbs.get(pair) or (
            None if first in room.verbs else layout.everywhere.get(pair)
        )
        theirs = (
            member and member.overridable and (first in own() or (verb and not verb.overridable))
        )
        if member and not theirs:
            return member, words[2] if len(words) > 2 else ""
    if verb and not verb.overridable:
        return verb, rest
    way = not rest and (
        first in room.spec.exits or first in DIRECTIONS or first in DIRECTIONS.values()
    )
    # A run that is kept to one room has no `go`.
    if way and (go := layout.everywhere.get("go")):
        return go, first
    verb = own().get(first) or verb or lookup(layout, room, OTHER_NAMES.get(first, ""))
    return (verb, rest) if verb else None


def closed_to_visitor(name: str) -> Denied:
    return Denied(f"{name} is closed to a run's visitor. Type help for what works here.")


def unresolved(layout: Layout, room: Room, line: str) -> Failure:
    """Why a line is no command here, and what to do about it."""
    words = line.lower().split(None, 2)
    if not words:
        return Usage("Type a command; help lists them.")
    first, here = words[0], [*room.verbs, *layout.everywhere]
    meant = {OTHER_NAMES.get(first, first), " ".join(words[:2]), MARKS.get(first[0], first)}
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
    known |= {name for name in OTHER_NAMES if len(name) > 3}
    advice = mistyped(first, known) or " Type help for a list."
    return UnknownCommand(f"There is no command {shorten(first, 40)}.{advice}")


def mistyped(word: str, names: set[str]) -> str:
    """A "Did you mean" phrase, stricter than `suggestion`: only for a likely typo or a prefix."""
    near = get_close_matches(word[:64], names, n=1, cutoff=0.75)
    near += sorted(
        name for name in names if len(name) == len(word) and sorted(name) == sorted(word)
    )
    near += sorted(name for name in names if len(word) > 2 and name.startswith(word))
    return f" Did you mean {near[0]}?" if near else ""
