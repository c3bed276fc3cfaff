"""Joins connectors and macros to the world."""

import asyncio
import contextvars
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from engine.failures import Failure
from engine.text import suggestion
from macros import verbs as macro_verbs
from macros.connectors import verbs as connect_verbs
from macros.connectors.connectors import Connectors
from macros.connectors.mounting import KIT, mounted, mounts, options
from macros.connectors.target import spec_problems
from macros.naming import built_in
from macros.parts import Parts
from macros.personal import PersonalMacros
from macros.published import Published, room_macros, with_published
from world.call import Call
from world.dispatch.dispatcher import Dispatcher
from world.layout import Layout
from world.plugin import Kit
from world.problems import Place, Problem
from world.rooms.kits import mount
from world.spec import MacroSpec, Mount, RoomSpec, WorldSpec
from world.verb import Verb
from world.world import World

WAIT_SECONDS = 15.0
"""How long start-up waits for the tools of a server that is mounted for the first time."""
RETRY_SECONDS = (5, 15, 60, 300)


class Macros(Parts):
    def __init__(self) -> None:
        self._world: World | None = None
        self._discovering: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}

    def verbs(self) -> Iterable[Verb]:
        return (*connect_verbs.VERBS, *macro_verbs.VERBS)

    def kits(self) -> Mapping[str, Kit]:
        return {KIT: self._kit}

    def room_verbs(
        self, name: str, room: RoomSpec, world: WorldSpec
    ) -> Iterable[tuple[Place, Verb] | Problem]:
        return room_macros(name, room, world, self._published_to(name))

    def problems(self, world: WorldSpec) -> Iterable[Problem]:
        return [p for name, spec in world.connectors.items() for p in spec_problems(name, spec)]

    async def start(self, dispatcher: Dispatcher) -> None:
        world = dispatcher.world
        self.personal, self.published = PersonalMacros(world.store), Published(world.store)
        self.connectors = Connectors(world, self._remount)
        self._world = world
        dispatcher.personal = self.personal.verbs
        world.tools.checkers.append(self.connectors.checks)
        if rooms := {*self.published.rooms, *(room for _, room in mounts(world.layout))}:
            await world.relayout(*rooms)
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                for _, tried in list(self._discovering.values()):
                    await tried.wait()

    def changed(self, old: Layout, new: Layout) -> None:
        if self._world is None:
            return
        self.connectors.refresh()
        for name, _ in mounts(new):
            if name not in self._discovering and self._unlisted(name):
                tried = asyncio.Event()
                task = asyncio.create_task(
                    self._discover(name, tried), context=contextvars.Context()
                )
                self._discovering[name] = (task, tried)

    async def close(self) -> None:
        if self._world:
            self._world = None
            tasks = [task for task, _ in self._discovering.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self.connectors.close()

    def exported(self, world: WorldSpec) -> WorldSpec:
        connectors = {name: target.spec for name, target in self.connectors.targets.items()}
        rooms = {
            name: room.model_copy(update={"macros": with_published(room, added)})
            for name, room in world.rooms.items()
            if (added := self._published_to(name))
        }
        return world.model_copy(update={"connectors": connectors, "rooms": world.rooms | rooms})

    async def call_connector(
        self, call: Call, connector: str, tool: str, arguments: dict[str, Any]
    ) -> Any:
        answer = await self.connectors.call(connector, tool, arguments)
        data = answer.structured
        # The SDK wraps a tool's plain value as {"result": value}.
        plain = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
        return answer.text if data is None else plain

    def _published_to(self, room: str) -> Mapping[str, MacroSpec]:
        return self.published.rooms.get(room, {}) if self._world else {}

    def _kit(self, entry: Mount, world: WorldSpec) -> list[Verb]:
        name = options(entry).connector
        added = self._world and (target := self.connectors.targets.get(name)) and target.owner
        if name not in world.connectors and not added:
            near = suggestion(name, world.connectors).lower().rstrip("?")
            raise ValueError(f"there is no connector {name}{near and ';' + near}")
        tools = self.connectors.last_listed(name) if self._world else None
        reserved = {*built_in(world), *self._neighbours(entry, world)} if tools else ()
        return list(mounted(entry, tools, reserved))

    def _neighbours(self, entry: Mount, world: WorldSpec) -> Iterator[str]:
        """The other names in an entry's room. Of two servers' tools, the first keeps its name."""
        for name, room in world.rooms.items():
            place = next((n for n, kit in enumerate(room.tools) if kit is entry), None)
            if place is None:
                continue
            yield from (*room.macros, *room.commands, *room.exits, *self._published_to(name))
            for n, kit in enumerate(room.tools):
                yield from kit.verbs.values()
                if kit.use != KIT or n < place:
                    with suppress(ValueError):
                        yield from (verb.name for verb in mount(kit, world, self.kits()))

    def _unlisted(self, name: str) -> bool:
        world = self._world
        return bool(world and self.connectors.unlisted(name) and name in dict(mounts(world.layout)))

    async def _discover(self, name: str, tried: asyncio.Event) -> None:
        waits = iter(RETRY_SECONDS)
        try:
            while self._unlisted(name):
                try:
                    await self.connectors.tools(name)
                except Failure:  # `readiness` and `connect list` report it.
                    tried.set()
                    await asyncio.sleep(next(waits, RETRY_SECONDS[-1]))
        finally:
            tried.set()
            del self._discovering[name]

    async def _remount(self, name: str) -> None:
        world = self._world
        if world and (rooms := [room for used, room in mounts(world.layout) if used == name]):
            await asyncio.shield(world.relayout(*rooms))
