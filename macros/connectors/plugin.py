"""Connectors as a source of verbs. It comes last, since a server's tools give way to any name."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from engine.failures import Failure
from engine.text import suggestion
from macros.connectors.connectors import Connectors
from macros.connectors.mounting import KIT, mounted, mounts, options
from macros.connectors.results import Tool
from macros.connectors.target import spec_problems
from macros.connectors.verbs import VERBS
from world.call import CommandPath
from world.layout import Layout
from world.plugin import Found, Plugin, Table, unmountable
from world.spec import Mount, WorldSpec
from world.verb import Verb
from world.world import World

WAIT_SECONDS = 15.0
"""How long start-up waits for the tools of a server that is mounted for the first time."""
RETRY_SECONDS = (5, 15, 60, 300)


class ConnectorPlugin(Plugin):
    kits = (KIT,)
    _connectors: Connectors

    def __init__(self) -> None:
        self._world: World | None = None
        self._discovering: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}

    def verbs(self, table: Table) -> Iterator[Found]:
        if table.room is None:
            yield from ((table.place, verb) for verb in VERBS)
            for name, spec in table.world.connectors.items():
                yield from spec_problems(name, spec)
        entries = [(place, entry) for place, entry in table.mounts() if entry.use == KIT]
        if not entries:
            return
        taken = {*table.reserved, *table.taken, *(verb.word for verb in VERBS)}
        taken.update(table.room.exits if table.room else ())
        taken.update(name for _, entry in entries for name in entry.verbs.values())
        for place, entry in entries:  # Of two servers' tools, the first keeps its name.
            try:
                verbs = self._mounted(entry, table.world, taken)
            except ValueError as error:
                yield unmountable(place, entry, error)
            else:
                taken.update(verb.name for verb in verbs)
                yield from ((place, verb) for verb in verbs)

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        self._connectors, self._world = Connectors(world, self._remount), world
        world.tools.checkers.append(self._connectors.checks)
        try:
            if rooms := {room for _, room in mounts(world.layout)}:
                await world.relayout(*rooms)
            with suppress(TimeoutError):
                async with asyncio.timeout(WAIT_SECONDS):
                    for _, tried in list(self._discovering.values()):
                        await tried.wait()
            yield [self._connectors]
        finally:
            self._world = None
            tasks = [task for task, _ in self._discovering.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._connectors.close()

    def changed(self, old: Layout, new: Layout) -> None:
        if self._world is None:
            return
        self._connectors.refresh()
        for name, _ in mounts(new):
            if name not in self._discovering and self._unlisted(name):
                tried = asyncio.Event()
                task = asyncio.create_task(
                    self._discover(name, tried), context=contextvars.Context()
                )
                self._discovering[name] = (task, tried)

    def exported(self, world: WorldSpec) -> WorldSpec:
        connectors = {name: target.spec for name, target in self._connectors.targets.items()}
        return world.model_copy(update={"connectors": connectors})

    def listed(self, name: str) -> dict[str, Tool] | None:
        return self._connectors.last_listed(name) if self._world else None

    async def call_for_script(self, connector: str, tool: str, arguments: dict[str, Any]) -> Any:
        """Text or JSON data for `ctx.call`."""
        answer = await self._connectors.call(connector, tool, arguments)
        data = answer.structured
        # The SDK wraps a tool's plain value as {"result": value}.
        plain = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
        return answer.text if data is None else plain

    def _mounted(self, entry: Mount, world: WorldSpec, taken: set[str]) -> list[Verb]:
        name = options(entry).connector
        added = self._world and (target := self._connectors.targets.get(name)) and target.owner
        if name not in world.connectors and not added:
            near = suggestion(name, world.connectors).lower().rstrip("?")
            raise ValueError(f"there is no connector {name}{near and ';' + near}")
        tools = self._connectors.last_listed(name) if self._world else None
        return list(mounted(entry, tools, taken if tools else ()))

    def _unlisted(self, name: str) -> bool:
        world = self._world
        return bool(
            world and self._connectors.unlisted(name) and name in dict(mounts(world.layout))
        )

    async def _discover(self, name: str, tried: asyncio.Event) -> None:
        waits = iter(RETRY_SECONDS)
        try:
            while self._unlisted(name):
                try:
                    await self._connectors.tools(name)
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
