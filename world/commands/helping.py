"""Finding out what there is: help on verbs, and a search of the world itself."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from pydantic import BaseModel

from toolrooms.engine.failures import NotFound, TooLarge
from toolrooms.engine.tasks import with_pauses
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.words import has_all
from toolrooms.world.call import Call
from toolrooms.world.commands.help_topics import FIRST_VERBS, TOPIC_VERBS, TOPICS
from toolrooms.world.dispatch.limits import is_offered
from toolrooms.world.dispatch.resolver import (
    MARKS,
    OTHER_NAMES,
    closed_to_visitor,
    mistyped,
    verbs_for,
)
from toolrooms.world.dispatch.schema_arguments import described, outline, properties
from toolrooms.world.verb import Args, Text, Verb, verb
from toolrooms.world.view import Line, Result, table

MAX_MATCHES = 50
MAX_SEARCH_WORDS = 50
MAX_VERBS_FOUND = 20
MAX_VERBS_LISTED = 30
SAMPLE_OF_VERBS = 12
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])|\n")


class VerbHelp(BaseModel, defer_build=True):
    name: str
    usage: str
    help: str
    arguments: dict[str, str]
    rooms: list[str]
    """Where it works; empty if everywhere."""
    other_names: list[str] = []


class Help(Result):
    verbs: list[VerbHelp]
    overview: bool
    topic: str = ""
    matching: int = 0
    """How many verbs have the words that were typed, where those name no verb or topic."""

    def lines(self) -> Sequence[Line]:
        if self.matching:
            return list(self._found())
        if self.topic:
            summary, _, text = TOPICS[self.topic].partition("\n")
            return [Line(summary, "title"), Line(text), *_listing("Verbs", self.verbs)]
        return list(self._overview() if self.overview else self._pages())

    def _found(self) -> Iterator[Line]:
        yield from _summaries(self.verbs)
        if self.matching > len(self.verbs):
            yield Line(f"{len(self.verbs)} of {self.matching:,}; add a word to narrow it.", "dim")
        yield Line("Type help VERB for its usage.", "dim")

    def _overview(self) -> Iterator[Line]:
        """The room's verbs and a dozen others. `verbs` has them all, for a program."""
        others = {entry.name: entry for entry in self.verbs if not entry.rooms}
        topics = {_topic_of(name) for name in others}
        first = [others.pop(name) for name in FIRST_VERBS if name in others]
        added = [entry for entry in others.values() if not _topic_of(entry.name)]
        yield Line("Type help VERB for its usage, or help WORDS to find a verb.")
        yield from _listing("In this room", [entry for entry in self.verbs if entry.rooms])
        yield from _listing("Everywhere", first)
        yield from _listing("Added everywhere", added, len(FIRST_VERBS))
        offered = [name for name in TOPICS if name in topics or name not in TOPIC_VERBS]
        yield Line("")
        yield Line(f"For the rest, help TOPIC: {', '.join(offered)}.")
        yield Line("Options are name:value words; -- ends them.", "dim")

    def _pages(self) -> Iterator[Line]:
        for entry in self.verbs:
            yield Line(entry.usage, "title")
            yield Line(entry.help)
            if len(self.verbs) == 1:
                yield from (Line(f"  {name}: {about}") for name, about in entry.arguments.items())
            if entry.other_names:
                yield Line(f"Also typed as: {' '.join(entry.other_names)}", "dim")
            if entry.rooms:
                yield Line(f"Works in: {', '.join(entry.rooms)}", "dim")


def _topic_of(verb_name: str) -> str:
    """The help topic that lists a verb; "" for one that a world or a player added."""
    word = verb_name.partition(" ")[0]
    return next((topic for topic, words in TOPIC_VERBS.items() if word in words.split()), "")


def _summaries(entries: Sequence[VerbHelp]) -> list[Line]:
    rows = [(entry.name, _SENTENCE_END.split(entry.help, maxsplit=1)[0]) for entry in entries]
    return table(("Verb", "Does"), rows)


def _listing(title: str, entries: Sequence[VerbHelp], limit: int = MAX_VERBS_LISTED) -> list[Line]:
    """A list that is longer than `limit` is of no use to read, so only a sample is shown."""
    if not entries:
        return []
    shown = entries if len(entries) <= limit else entries[:SAMPLE_OF_VERBS]
    lines = [Line(""), Line(title, "title"), *_summaries(shown)[1:]]
    if left := len(entries) - len(shown):
        lines.append(Line(f"And {left:,} more. help WORDS finds one; commands names all.", "dim"))
    return lines


def _arguments(found: Verb) -> dict[str, str]:
    if found.schema is None:
        about = {name: field.description for name, field in found.args.model_fields.items()}
    else:
        top = properties(found.schema)
        about = {
            name: (name in top and one.get("description")) or described(one, found.schema)
            for name, one in outline(found.schema)
        }
    about |= found.offered_switches
    return {name: str(text) for name, text in about.items() if text}


def _entry(call: Call, found: Verb) -> VerbHelp:
    layout = call.world.layout
    homes = [] if layout.everywhere.get(found.name) is found else layout.homes.get(found.name, [])
    return VerbHelp(
        name=found.name,
        usage=found.usage,
        help=found.help if found.needs == "player" else f"{found.help}\nNeeds: {found.needs}.",
        arguments=_arguments(found),
        rooms=[room.id for room in islice(filter(call.may_see, homes), 10)],
        other_names=[name for name, means in (OTHER_NAMES | MARKS).items() if means == found.name],
    )


def _verbs_here(call: Call) -> dict[str, Verb]:
    room = call.room if call.may_see(call.room) else replace(call.room, verbs={})
    return verbs_for(call.world.layout, room, call.entity)


def _is_listed(call: Call, found: Verb) -> bool:
    layout, credential = call.world.layout, call.session.credential
    return call.may(found.needs) and is_offered(layout, call.room, found, call.entity, credential)


async def _with_words(words: str, verbs: Sequence[Verb]) -> list[Verb]:
    """Those with the words in their name come first, then in their summary, then in their help."""
    if len(words.split()) > MAX_SEARCH_WORDS:
        raise TooLarge(f"Search for at most {MAX_SEARCH_WORDS} words.")
    ranked: list[tuple[int, int, Verb]] = []
    async for found in with_pauses(verbs):
        name = f"{found.name} {re.sub('[_-]', ' ', found.name)}"
        texts = (name, f"{name} {found.summary}", f"{name} {found.help[:1000]}")
        if has_all(words, texts[-1]):
            rank = next(rank for rank, text in enumerate(texts) if has_all(words, text))
            ranked.append((rank, len(found.name), found))
    return [found for *_, found in sorted(ranked, key=lambda entry: entry[:2])]


class HelpArgs(Args):
    verb: Text = ""


@verb("help", reserved=True, anytime=True, safe=True)
async def help_(call: Call, args: HelpArgs) -> Help:
    """List the verbs that work here, explain a verb or a topic, or find a verb by words."""
    layout = call.world.layout
    here = _verbs_here(call)
    name = one_line(args.verb.lower())
    if not name:
        entries = []
        for found in here.values():
            if _is_listed(call, found):
                entries.append(_entry(call, found))
                if found.schema:  # A macro's or a connector's, which may be large.
                    await asyncio.sleep(0)
        return Help(verbs=entries, overview=True)
    homes = {name: next(filter(call.may_see, rooms), None) for name, rooms in layout.homes.items()}
    known = {name: home.verbs[name] for name, home in homes.items() if home} | here
    name = name if name in known else (OTHER_NAMES | MARKS).get(name, name)
    if matches := [v for v in known.values() if name in (v.name, v.name.partition(" ")[0])]:
        return Help(verbs=[_entry(call, found) for found in matches], overview=False)
    if name in TOPICS:
        usable = [v for v in here.values() if _topic_of(v.name) == name and _is_listed(call, v)]
        return Help(verbs=[_entry(call, found) for found in usable], overview=False, topic=name)
    if name in layout.closed:
        raise closed_to_visitor(name)
    if matches := await _with_words(name, [v for v in here.values() if _is_listed(call, v)]):
        entries = [_entry(call, found) for found in matches[:MAX_VERBS_FOUND]]
        return Help(verbs=entries, overview=False, matching=len(matches))
    advice = mistyped(name, {*known, *TOPICS}) or f" The topics are {', '.join(TOPICS)}."
    fewer = " None here has all those words, so try fewer." if " " in name else ""
    raise NotFound(f"There is no verb {shorten(name, 40)}.{fewer}{advice}")


class Commands(Result):
    here: list[str]
    everywhere: list[str]

    def lines(self) -> Sequence[Line]:
        groups = (("In this room", self.here), ("Everywhere", self.everywhere))
        return [
            line
            for title, names in groups
            if names
            for line in (Line(title, "title"), Line(f"  {', '.join(names)}"))
        ]

    def next_steps(self) -> Sequence[str]:
        return ["help", "help VERB"]


@verb("commands", anytime=True, safe=True)
async def commands(call: Call, args: Args) -> Commands:
    """List just the names of the verbs that work here."""
    usable = [found for found in _verbs_here(call).values() if _is_listed(call, found)]
    return Commands(
        here=sorted({found.word for found in usable if found.name in call.room.verbs}),
        everywhere=sorted({found.word for found in usable if found.name not in call.room.verbs}),
    )


class HelpMatch(BaseModel, defer_build=True):
    kind: str
    name: str
    where: str
    about: str


class Matches(Result):
    matches: list[HelpMatch]
    complete: bool

    def lines(self) -> Sequence[Line]:
        if not self.matches:
            return [Line("Nothing in this world matches.")]
        rows = [(m.kind, m.name, m.where, shorten(m.about, 60)) for m in self.matches]
        lines = table(("Kind", "Name", "Where", "About"), rows)
        if not self.complete:
            lines.append(
                Line(f"These are the first {MAX_MATCHES}; add a word to narrow it.", "dim")
            )
        return lines


class HelpSearchArgs(Args):
    words: Text


@verb("search")
async def search(call: Call, args: HelpSearchArgs) -> Matches:
    """Look through this world's rooms, people, items and verbs."""
    matches = list[HelpMatch]()
    if len(args.words.split()) > MAX_SEARCH_WORDS:
        raise TooLarge(f"Search for at most {MAX_SEARCH_WORDS} words.")
    async for kind, name, where, about in with_pauses(_everything(call)):
        if has_all(args.words, f"{name} {where if kind == 'room' else ''} {about}"):
            matches.append(HelpMatch(kind=kind, name=name, where=where, about=one_line(about)))
            if len(matches) > MAX_MATCHES:
                break
    return Matches(matches=matches[:MAX_MATCHES], complete=len(matches) <= MAX_MATCHES)


def _everything(call: Call) -> Iterator[tuple[str, str, str, str]]:
    """What the caller could go and see. Each list is a copy, since the search pauses."""
    world, layout = call.world, call.world.layout

    def may_see(place: str) -> bool:
        carrier = world.entities.get(place[1:]) if place.startswith("@") else None
        room = layout.rooms.get(carrier.room if carrier else place)
        return room is not None and call.may_enter(room)

    for name, found in layout.everywhere.items():
        yield "verb", name, "everywhere", found.summary
    for name, homes in layout.homes.items():
        if homes := list(islice(filter(call.may_enter, homes), 3)):
            yield "verb", name, ", ".join(room.id for room in homes), homes[0].verbs[name].summary
    for room in filter(call.may_enter, layout.rooms.values()):
        yield "room", room.spec.title, room.id, room.spec.description
    for entity in list(world.entities.values()):
        where = call.whereabouts(entity.room) if entity.sessions else "offline"
        yield entity.kind, entity.name, where, entity.description
    for item in world.items.everything():
        if may_see(item.place):
            yield "item", item.name, item.place.replace("@", "carried by "), item.description


VERBS = (help_, commands, search)
