"""A world's rooms, exits and verbs, derived from its spec. Entities and items are not here."""

from collections import ChainMap, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from pathlib import Path

from toolrooms.engine.access import Mountable
from toolrooms.engine.failures import NotFound
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.mounts import EVERYWHERE, HeldTools, held_tools, rooms_that_mount
from toolrooms.world.plugin import Found, Plugin, Table, unmountable
from toolrooms.world.problems import BadWorld, Place, Problem
from toolrooms.world.spec import RoomSpec, WorldSpec
from toolrooms.world.spec.kits import listed_engines
from toolrooms.world.state.entity import RANK, Entity, Role
from toolrooms.world.verb import Verb

MAX_SUGGESTIONS = 20  # Each one reads every room's name.
MAX_REACHES_KEPT = 256
DIRECTIONS = {"n": "north", "s": "south", "e": "east", "w": "west", "u": "up", "d": "down"}
DIRECTIONS |= {"ne": "northeast", "nw": "northwest", "se": "southeast", "sw": "southwest"}
SHORT = {"l": "look", "i": "inventory", "inv": "inventory", "take": "get", "?": "help"}


@dataclass(frozen=True, slots=True)
class Room:
    id: str
    spec: RoomSpec
    verbs: dict[str, Verb]
    problems: tuple[Problem, ...] = ()
    engines: tuple[str, ...] = ()
    """The engines that it is limited to: its search kit's, or the world's. Empty allows all."""

    @property
    def stored_as(self) -> str:
        return self.spec.stored_as(self.id)


class Layout:
    def __init__(
        self,
        spec: WorldSpec,
        plugins: Sequence[Plugin],
        file: Path | None = None,
        *,
        strict: bool = True,
        known: Mapping[str, Room] | None = None,
    ) -> None:
        """Raises BadWorld with every problem found; unless `strict`, it only lists them.

        A room in `known` whose spec is the very same object is not worked out again.
        """
        self.spec, self.plugins, self.file = spec, plugins, file
        self._kits = [name for plugin in plugins for name in plugin.kits]
        self._reach: dict[tuple[str, frozenset[str]], set[str]] = {}
        self.words = {*SHORT, *DIRECTIONS, *DIRECTIONS.values()}
        """The first words that no macro may take: reserved ones, and the world file's own."""
        self._global_words = set(self.words)
        self.closed: set[str] = set()
        """In a sealed run, the names of the verbs that were removed as unsafe."""
        self.for_members = frozenset(n for n, one in spec.rooms.items() if one.members is not None)
        self._engines = listed_engines(spec.everywhere)
        self.everywhere: dict[str, Verb]
        self.everywhere, self.problems = self._fill(Table(spec, file, self.words))
        self.rooms: dict[str, Room] = {}
        for name, room in spec.rooms.items():
            old = known.get(name) if known else None
            new = self.rooms[name] = old if old and old.spec is room else self._room(name, room)
            self.problems += new.problems
            for way, leads in room.exits.items():
                if leads.to not in spec.rooms:
                    self._no_room(("rooms", name, "exits", way), leads.to)
        if spec.start not in spec.rooms:
            self._no_room(("start",), spec.start)
        if spec.start in self.for_members:
            cause = f"Everyone begins in {spec.start}, so it cannot have members."
            place = ("rooms", spec.start, "members")
            self.problems.append(Problem(place, cause, "Give them to another room."))
        if strict and self.problems:
            raise BadWorld(self.problems)

    @property
    def folder(self) -> Path:
        """What a relative path in the world file starts from."""
        return self.file.absolute().parent if self.file else Path.cwd()

    def revised(self, spec: WorldSpec, afresh: Collection[str] = ()) -> "Layout":
        """A layout for a new spec that reuses unchanged rooms. Errors go into its `problems`."""
        known = {n: room for n, room in self.rooms.items() if n not in afresh}
        new = Layout(spec, self.plugins, self.file, strict=False, known=known)
        before = self.spec.rooms
        if (spec.start, len(spec.rooms)) == (self.spec.start, len(before)) and all(
            (old := before.get(name)) is room
            or (old and (old.exits, old.role) == (room.exits, room.role))
            for name, room in spec.rooms.items()
        ):
            new._reach = self._reach
        if known and new.closed_mountables != self.closed_mountables:
            # A macro in any room shows a connector's descriptions only while that is open to all.
            return Layout(spec, self.plugins, self.file, strict=False)
        return new

    def _room(self, name: str, spec: RoomSpec) -> Room:
        verbs, problems = self._fill(
            Table(self.spec, self.file, self.words, name, spec, {*self._global_words})
        )
        for verb in [verb for verb in verbs.values() if verb.overridable]:
            if (theirs := self.everywhere.get(verb.word)) and not theirs.built_in:
                del verbs[verb.name]
        known = self.spec.connectors
        for n, connector in enumerate(spec.connectors):
            if connector not in known:
                fix = suggestion(connector, known).strip() or "Add it to the top `connectors:`."
                place = ("rooms", name, "connectors", n)
                problems.append(Problem(place, f"There is no connector {connector}.", fix))
        return Room(name, spec, verbs, tuple(problems), spec.search_engines or self._engines)

    def _no_room(self, place: Place, name: str) -> None:
        near = suggestion(name, self.spec.rooms) if len(self.problems) < MAX_SUGGESTIONS else ""
        fix = near.strip() or "Add it under `rooms:`, or name a room that is there."
        self.problems.append(Problem(place, f"There is no room {name}.", fix))

    def _fill(self, table: Table) -> tuple[dict[str, Verb], list[Problem]]:
        table.is_open = self.is_open
        found: list[Found] = list(self._unknown_kits(table))
        for plugin in self.plugins:
            if given := list(plugin.verbs(table)):
                found += given
                ours = [entry[1] for entry in given if not isinstance(entry, Problem)]
                table.taken.update(verb.name for verb in ours)
                if table.room is None:
                    self._global_words.update(verb.word for verb in ours)
                    self.words.update(verb.word for verb in ours if not verb.overridable)
        verbs, problems = _by_name(_with_roles(table, found))
        if verbs:
            usable = ChainMap(verbs, self.everywhere) if table.room else verbs
            for plugin in self.plugins:
                for verb in list(plugin.refined(table, usable)):
                    verbs[verb.name] = verb
        return verbs, problems

    def _unknown_kits(self, table: Table) -> Iterator[Problem]:
        for place, entry in table.mounts():
            if entry.use not in self._kits and ":" not in entry.use:
                near = suggestion(entry.use, self._kits).lower().rstrip("?")
                known = f"the kits are {', '.join(self._kits)}{near and ';' + near}"
                yield unmountable(place, entry, known)

    def own_verbs(self, entity: Entity) -> dict[str, Verb]:
        return {n: verb for plugin in self.plugins for n, verb in plugin.own_verbs(entity).items()}

    def reserved_in(self, room: Room | None) -> set[str]:
        """The reserved verbs that a room overrides. Only the world file is allowed to do that."""
        return {verb.word for verb in room.verbs.values()} & self._reserved if room else set()

    @cached_property
    def _reserved(self) -> set[str]:
        return {verb.word for verb in self.everywhere.values() if verb.reserved}

    @cached_property
    def homes(self) -> dict[str, list[Room]]:
        """For each room verb, the rooms that have it."""
        homes: dict[str, list[Room]] = {}
        for room in self.rooms.values():
            for name in room.verbs:
                homes.setdefault(name, []).append(room)
        return homes

    def named(self, name: str) -> Room | None:
        """A room by its id or its title."""
        return self.rooms.get(name.lower()) or self._titles.get(name.casefold())

    def room(self, name: str, advice: str = "") -> Room:
        """Like `named`, but raises NotFound with the closest id, or else with the `advice`."""
        if room := self.named(name):
            return room
        near = suggestion(name, list(self.rooms)[:1000])
        raise NotFound(f"There is no room {shorten(name, 40)}.{near or advice}")

    @cached_property
    def _titles(self) -> dict[str, Room]:
        return {room.spec.title.casefold(): room for room in reversed(self.rooms.values())}

    def open_to(self, role: str, room: Room, barred: frozenset[str] = frozenset()) -> bool:
        """False if the room, or every path to it, needs a higher role or is in `barred`."""
        return self.admits(role, room.id, barred)

    def admits(self, role: str, name: str, barred: frozenset[str]) -> bool:
        """As `open_to`, by id. It reads only the spec, so it works while rooms are laid out."""
        if RANK[role] < RANK[self.spec.rooms[name].role] or name in barred:
            return False
        if name in self.reachable("admin"):
            return name in self.reachable(role, barred)
        behind, entrances = self._behind_unlinked
        return name not in behind or name in self._walk(entrances - barred, behind)

    @cached_property
    def _behind_unlinked(self) -> tuple[set[str], set[str]]:
        """Rooms behind a members-only room that has no path from the start, and other entrances."""
        rooms, linked = self.spec.rooms, self.reachable("admin")
        if not (unlinked := self.for_members - linked):
            return set(), set()
        behind = self._walk(unlinked, rooms.keys() - linked - unlinked)
        return behind, {
            name
            for name in rooms.keys() - linked - behind
            if any(way.to in behind for way in rooms[name].exits.values())
        }

    def _walk(self, starts: Collection[str], within: Collection[str]) -> set[str]:
        """The rooms of `within` that can be reached from `starts` by exits."""
        found, queue = set[str](), deque(starts)
        while queue:
            ways = self.spec.rooms[queue.popleft()].exits.values()
            fresh = {way.to for way in ways if way.to in within} - found
            found |= fresh
            queue += fresh
        return found

    @cached_property
    def mounted(self) -> dict[Mountable, dict[str, Role]]:
        """For each corpus, connector and named board, the rooms that mount it, and for whom."""
        return rooms_that_mount(self.spec)

    @cached_property
    def held_tools(self) -> HeldTools:
        return held_tools(self.spec)

    def is_open(self, mountable: Mountable) -> bool:
        """Whether anyone may use it: no room mounts it, or a room that is open to all does."""
        return mountable not in self.closed_mountables

    @cached_property
    def closed_mountables(self) -> set[Mountable]:
        return {
            mountable
            for mountable, rooms in self.mounted.items()
            if not any(
                name in (EVERYWHERE, self.spec.start)
                or self.admits("player", name, self.for_members)
                for name, role in rooms.items()
                if role == "player"
            )
        }

    def is_private(self, room: Room) -> bool:
        """Whether it has members, or every way to it leads through a room that has."""
        return bool(self.for_members) and not self.open_to("admin", room, self.for_members)

    def reachable(self, role: str, barred: frozenset[str] = frozenset()) -> set[str]:
        found = self._reach.get((role, barred))
        if found is None:
            rooms = self.spec.rooms
            found = {self.spec.start} if self.spec.start in rooms else set()
            queue = deque(found)
            while queue:
                for way in rooms[queue.popleft()].exits.values():
                    # `check` also lays out worlds whose exits lead to no room.
                    if way.to in barred or way.to not in rooms:
                        continue
                    needed = max(RANK[way.role], RANK[rooms[way.to].role])
                    if way.to not in found and RANK[role] >= needed:
                        found.add(way.to)
                        queue.append(way.to)
            if len(self._reach) >= MAX_REACHES_KEPT:
                self._reach.clear()
            # Cache it only when complete, since edits call this from another thread.
            self._reach[role, barred] = found
        return found


def _with_roles(table: Table, found: list[Found]) -> list[Found]:
    """The verbs of a mount take its `role:` and `approve:`, whichever plugin gave them."""
    mounts = {place: one for place, one in table.mounts() if one.role != "player" or one.approve}

    def raised(entry: Found) -> Found:
        if isinstance(entry, Problem) or entry[0] not in mounts:
            return entry
        place, verb = entry
        verb, role = replace(verb, approve=mounts[place].approve), mounts[place].role
        if role == "player":
            return place, verb
        if verb.needs not in RANK:
            cause = f"{verb.name} needs the {verb.needs} gate, so it cannot take a role."
            return Problem(place, cause, "Remove `role`.")
        return place, replace(verb, needs=max(verb.needs, role, key=RANK.__getitem__))

    return [raised(entry) for entry in found] if mounts else found


def _by_name(found: list[Found]) -> tuple[dict[str, Verb], list[Problem]]:
    """Of two verbs with one name, a user's wins over a kit's, and that over a built-in's."""
    verbs: dict[str, Verb] = {}
    ranks: dict[str, int] = {}
    problems = [entry for entry in found if isinstance(entry, Problem)]
    placed = [entry for entry in found if not isinstance(entry, Problem)]
    for place, verb in sorted(placed, key=lambda entry: _order(entry[0])):
        earlier, mounted = verbs.get(verb.name), isinstance(place[-1], int)
        rank = int(mounted) if verb.overridable else 2
        if earlier and (earlier.reserved or ranks[verb.name] == rank):
            fix = f"Rename one; a kit's with `verbs: {{{verb.name}: another_name}}`."
            problems.append(Problem(place, f"There are two verbs {verb.name}.", fix))
        elif rank > ranks.get(verb.name, -1):
            verbs[verb.name], ranks[verb.name] = verb, rank
    return verbs, problems


def _order(place: Place) -> float:
    if isinstance(place[-1], int):
        return place[-1]
    return inf if place[1:] else -1
