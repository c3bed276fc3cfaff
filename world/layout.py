"""A world's rooms, exits and verbs, worked out from its spec. It holds nothing that moves."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from engine.text import suggestion
from world.building import code, rooms, versions
from world.commands import BUILT_IN
from world.plugin import Plugin
from world.problems import BadWorld, Place, Problem
from world.rooms.kits import mount
from world.scripts.verbs import scripted_verbs
from world.spec import Mount, RoomSpec, WorldSpec
from world.state.entity import RANK
from world.verb import Verb

MAX_SUGGESTIONS = 20  # Each one reads every room's name.

_BUILD = (*rooms.VERBS, *code.VERBS, *versions.VERBS)

Found = tuple[Place, Verb] | Problem


@dataclass(frozen=True, slots=True)
class Room:
    id: str
    spec: RoomSpec
    verbs: dict[str, Verb]
    problems: tuple[Problem, ...] = ()


class Layout:
    def __init__(
        self,
        spec: WorldSpec,
        plugins: Sequence[Plugin] = (),
        file: Path | None = None,
        *,
        strict: bool = True,
        known: Mapping[str, Room] | None = None,
    ) -> None:
        """Raises BadWorld with every problem found; unless `strict`, it only lists them.

        A room in `known` whose spec is the very same object is not worked out again.
        """
        self.spec, self.plugins, self.file = spec, plugins, file
        self._kits = {name: kit for each in plugins for name, kit in each.kits().items()}
        self._reach: dict[str, set[str]] = {}
        place = ("everywhere",)
        own = chain(BUILT_IN, _BUILD, *(each.verbs() for each in plugins))
        self.everywhere, self.problems = _table(
            ((place, verb) for verb in own), self._mounted(place, spec.everywhere)
        )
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
        self.problems += [problem for each in plugins for problem in each.problems(spec)]
        if strict and self.problems:
            raise BadWorld(self.problems)

    @property
    def folder(self) -> Path:
        """What a relative path in the world file starts from."""
        return self.file.absolute().parent if self.file else Path.cwd()

    def revised(self, spec: WorldSpec, afresh: Collection[str] = ()) -> "Layout":
        """A layout that shares this one's unchanged rooms. See its `problems`."""
        known = {n: room for n, room in self.rooms.items() if n not in afresh}
        new = Layout(spec, self.plugins, self.file, strict=False, known=known)
        before = self.spec.rooms
        if (spec.start, len(spec.rooms)) == (self.spec.start, len(before)) and all(
            (old := before.get(name)) is room
            or (old and (old.exits, old.role) == (room.exits, room.role))
            for name, room in spec.rooms.items()
        ):
            new._reach = self._reach
        return new

    def _room(self, name: str, spec: RoomSpec) -> Room:
        verbs, problems = _table(
            self._mounted(("rooms", name, "tools"), spec.tools),
            scripted_verbs(name, spec),
            *(each.room_verbs(name, spec, self.spec) for each in self.plugins),
        )
        known = self.spec.connectors
        for n, connector in enumerate(spec.connectors):
            if connector not in known:
                fix = suggestion(connector, known).strip() or "Add it to the top `connectors:`."
                place = ("rooms", name, "connectors", n)
                problems.append(Problem(place, f"There is no connector {connector}.", fix))
        return Room(name, spec, verbs, tuple(problems))

    def _no_room(self, place: Place, name: str) -> None:
        near = suggestion(name, self.spec.rooms) if len(self.problems) < MAX_SUGGESTIONS else ""
        fix = near.strip() or "Add it under `rooms:`, or name a room that is there."
        self.problems.append(Problem(place, f"There is no room {name}.", fix))

    def _mounted(self, place: Place, mounts: list[Mount]) -> Iterator[Found]:
        for n, kit in enumerate(mounts):
            try:
                yield from (
                    ((*place, n), verb) for verb in mount(kit, self.spec, self._kits, self.file)
                )
            except ValueError as error:
                cause = f"The kit {kit.use} cannot be mounted: {error}."
                yield Problem((*place, n), cause, "Correct or remove the entry.")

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

    @cached_property
    def _titles(self) -> dict[str, Room]:
        return {room.spec.title.casefold(): room for room in reversed(self.rooms.values())}

    def open_to(self, role: str, room: Room) -> bool:
        """False if the room needs a higher role, or if every way to it does."""
        if RANK[role] < RANK[room.spec.role]:
            return False
        return room.id in self.reachable(role) or room.id not in self.reachable("admin")

    def reachable(self, role: str) -> set[str]:
        if role not in self._reach:
            found = {self.spec.start}
            queue = deque(found)
            while queue:
                for way in self.rooms[queue.popleft()].spec.exits.values():
                    if way.to not in self.rooms:  # Only in a layout with problems.
                        continue
                    needed = max(RANK[way.role], RANK[self.rooms[way.to].spec.role])
                    if way.to not in found and RANK[role] >= needed:
                        found.add(way.to)
                        queue.append(way.to)
            self._reach[role] = found  # Only when whole: an edit asks from another thread.
        return self._reach[role]


def _table(*sources: Iterable[Found]) -> tuple[dict[str, Verb], list[Problem]]:
    """Of two verbs with one name, the first stays."""
    table: dict[str, Verb] = {}
    problems = []
    for found in chain(*sources):
        if isinstance(found, Problem):
            problems.append(found)
            continue
        place, verb = found
        if verb.name in table:
            fix = f"Rename one; a kit's with `verbs: {{{verb.name}: another_name}}`."
            problems.append(Problem(place, f"There are two verbs {verb.name}.", fix))
        table.setdefault(verb.name, verb)
    return table, problems
