"""A world's rooms, exits and verbs, worked out from its spec. It holds nothing that moves."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from engine.text import suggestion
from world.commands import BUILT_IN
from world.entity import RANK
from world.problems import BadWorld, Place, Problem
from world.rooms.kits import mount
from world.spec import Mount, RoomSpec, WorldSpec
from world.verb import Verb


@dataclass(frozen=True, slots=True)
class Room:
    id: str
    spec: RoomSpec
    verbs: dict[str, Verb]


class Layout:
    def __init__(self, spec: WorldSpec) -> None:
        """Raises BadWorld, with every problem found."""
        self.spec = spec
        self._problems: list[Problem] = []
        self._reach: dict[str, set[str]] = {}
        self.everywhere = self._table(
            [(("everywhere",), verb) for verb in BUILT_IN],
            self._mounted(("everywhere",), spec.everywhere),
        )
        self.rooms = {name: self._room(name, room) for name, room in spec.rooms.items()}
        self._check_room(("start",), spec.start)
        if self._problems:
            raise BadWorld(self._problems)

    def _room(self, name: str, spec: RoomSpec) -> Room:
        for way, leads in spec.exits.items():
            self._check_room(("rooms", name, "exits", way), leads.to)
        return Room(name, spec, self._table(self._mounted(("rooms", name, "tools"), spec.tools)))

    def _check_room(self, place: Place, name: str) -> None:
        if name not in self.spec.rooms:
            near = suggestion(name, self.spec.rooms).strip() if len(self._problems) < 20 else ""
            fix = near or "Add it under `rooms:`, or name a room that is there."
            self._problems.append(Problem(place, f"There is no room {name}.", fix))

    def _mounted(self, place: Place, mounts: list[Mount]) -> Iterator[tuple[Place, Verb]]:
        for n, kit in enumerate(mounts):
            try:
                yield from (((*place, n), verb) for verb in mount(kit))
            except ValueError as error:
                cause = f"The kit {kit.use} cannot be mounted: {error}."
                self._problems.append(Problem((*place, n), cause, "Correct or remove the entry."))

    def _table(self, *sources: Iterable[tuple[Place, Verb]]) -> dict[str, Verb]:
        table: dict[str, Verb] = {}
        for place, verb in (pair for source in sources for pair in source):
            if verb.name in table:
                fix = f"Rename one, as in `verbs: {{{verb.name}: another_name}}`."
                self._problems.append(Problem(place, f"There are two verbs {verb.name}.", fix))
            table.setdefault(verb.name, verb)
        return table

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
            found = self._reach[role] = {self.spec.start}
            queue = deque(found)
            while queue:
                for way in self.rooms[queue.popleft()].spec.exits.values():
                    needed = max(RANK[way.role], RANK[self.rooms[way.to].spec.role])
                    if way.to not in found and RANK[role] >= needed:
                        found.add(way.to)
                        queue.append(way.to)
        return self._reach[role]
